"""`segment inspect`."""

import polars as pl

from segment.base.page import Sheet
from segment.base.wording import counted, shortened
from segment.cli.arguments import Command, Given, Parser, add_levels, add_reading, with_orders
from segment.columns.inspection import inspect
from segment.io.reading import load_table, read_options
from segment.render.text import bullets, table_lines


def _declare(parser: Parser) -> None:
    parser.operand("file", "The data, or - for standard input.")
    add_levels(parser)
    add_reading(parser)


def _inspect(given: Given) -> None:
    table = load_table(given.pop("file"), read_options(given))
    columns = inspect(table, **with_orders(given))
    ranges = pl.Series("range", [shortened(text or "", 40) for text in columns["range"]], pl.String)
    shown = Sheet("", "", columns.drop("min", "max", "note").with_columns(ranges))
    print(f"{counted(table.frame.height, 'row')}, {counted(table.frame.width, 'column')}\n")
    print(*table_lines(shown, columns.height), sep="\n")
    notes = table.notes + [f"{name}: {note}." for name, note in columns.select("column", "note").rows() if note]
    if notes:
        print("\nWhat needs a look", *bullets(notes), sep="\n")


COMMANDS = [Command("inspect", "Show how a file is understood, and what needs a look.", _declare, _inspect)]
