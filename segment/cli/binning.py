"""`segment discretize`."""

from typing import Any

from segment.binning.record import BinningOptions
from segment.binning.verb import discretize
from segment.cli.arguments import Command, Given, Parser
from segment.cli.fitting import add_data, add_method, add_outcomes, add_target, fit_and_deliver


def _declare(parser: Parser) -> None:
    add_data(parser, "columns", "The columns to bin. Default: all numbers and dates.")
    add_target(parser, required=False)
    add_outcomes(parser, for_tree=False)
    parser.flag("weight", "A column of survey weights.", metavar="COLUMN")
    parser.names("cuts", "Cuts by hand: gpa=2,3 for one column, or 2,3 for all.", "CUTS")
    parser.names("special", "Codes that get bins of their own: days=999 for one column, or 999 for all.", "CODES")
    add_method(parser, "discretizer", "chaid, or quantile without a target", BinningOptions, also=("merger",))


def _points(entries: list[str]) -> Any:
    parts = [entry.rpartition("=") for entry in entries]
    if all(name for name, _, _ in parts):
        return {name: values.split(",") for name, _, values in parts}
    return [value for entry in entries for value in entry.split(",")]


def _discretize(given: Given) -> None:
    given |= {name: _points(given[name]) for name in ("cuts", "special") if name in given}
    fit_and_deliver(discretize, given)


COMMANDS = [Command("discretize", "Cut numbers into bins, and group categories.", _declare, _discretize)]
