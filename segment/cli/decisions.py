"""Commands that take a saved tree to a decision."""

from segment.base.files import check_destination
from segment.cli.arguments import Command, Given, Parser, add_reading
from segment.cli.fitting import add_scoring_roles
from segment.cli.output import Outputs, add_outputs
from segment.cli.trees import open_tree
from segment.io.reading import open_table, read_options
from segment.io.writing import write_rows
from segment.trees.model import Tree


def _open(given: Given) -> tuple[Tree, Outputs]:
    """What these commands save is no tree, so it must not replace the one that they read."""
    if "save" in given:
        check_destination(given["save"], given["model"])
    return open_tree(given)


def _declare_rows(parser: Parser, text: str) -> None:
    parser.operand("model", "A saved tree.")
    parser.operand("file", text)
    add_scoring_roles(parser)


def _declare_shortlist(parser: Parser) -> None:
    _declare_rows(parser, "The rows to choose from.")
    parser.flag("n", "How many to list.", "-n", type=int, required=True, metavar="N")
    parser.flag(
        "then_by", "Break ties by the highest of this column; --then-by=-COLUMN for the lowest.", metavar="COLUMN"
    )
    parser.flag("seed", "Fixes the draw that breaks other ties.", type=int, metavar="N")
    add_outputs(parser)
    add_reading(parser)


def _shortlist(given: Given) -> None:
    model, outputs = _open(given)
    table = open_table(given.pop("file"), read_options(given))
    listed = model.shortlist(table, **given)
    assert listed.summary is not None
    outputs.deliver(listed.summary, lambda path: write_rows(table.take(listed._chosen), listed._added, path))
    if "output" not in outputs.paths:
        print("\nTo write the rows themselves, add -o list.xlsx.")


def _declare_change(parser: Parser) -> None:
    parser.operand("model", "A saved tree.")
    parser.operand("before", "The earlier cohort, with its outcomes.")
    parser.operand("after", "The later one.")
    add_outputs(parser, scored=False)
    add_reading(parser)


def _change(given: Given) -> None:
    model, outputs = _open(given)
    outputs.deliver(model.change(**given))


def _declare_payoff(parser: Parser) -> None:
    _declare_rows(parser, "Those who could be made the offer.")
    parser.flag("value", "What each is worth: a column, or a number. Default: 1.", metavar="COLUMN")
    parser.flag("cost", "What the offer costs for each: a column, or a number. Default: 0.", metavar="AMOUNT")
    parser.flag("saved", "The share of leavers whom it keeps. A treatment tree knows this.", metavar="SHARE")
    add_outputs(parser, scored=False)
    add_reading(parser)


def _payoff(given: Given) -> None:
    model, outputs = _open(given)
    outputs.deliver(model.payoff(given.pop("file"), **given))


COMMANDS = [
    Command("shortlist", "List the rows most at risk, or most helped.", _declare_shortlist, _shortlist),
    Command("change", "Say why the rate moved between two cohorts.", _declare_change, _change),
    Command("payoff", "Say in which segments an offer pays.", _declare_payoff, _payoff),
]
