"""Commands about files: `inspect` and `example`."""

from pathlib import Path

import polars as pl

from segment.base.files import replacing
from segment.base.page import Sheet
from segment.base.wording import counted, shortened
from segment.cli.arguments import Command, Given, Parser, add_levels, add_reading, with_orders
from segment.cli.output import tell
from segment.columns.inspection import inspect
from segment.io.examples import example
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


def _declare_example(parser: Parser) -> None:
    parser.operand("names", "Such as retention, enrolment, outreach, cohort-2024 or codebook.", nargs="+")


def _example(given: Given) -> None:
    for name, frame in {name: example(name) for name in given["names"]}.items():
        if (path := Path(f"{name}.csv")).exists():
            tell(f"Left {path} as it is.")
            continue
        with replacing(path) as draft:
            frame.write_csv(draft)
        tell(f"Wrote {path}, which is synthetic.")


COMMANDS = [
    Command("example", "Write synthetic data to try things on.", _declare_example, _example),
    Command("inspect", "Show how a file is understood, and what needs a look.", _declare, _inspect),
]
