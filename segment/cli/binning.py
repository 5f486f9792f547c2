"""Commands that make and edit bins, and make a scorecard."""

from typing import Any

from segment.base.errors import SegmentError
from segment.binning.model import Binning
from segment.binning.record import BinningOptions
from segment.binning.scorecard.record import ScorecardSettings
from segment.binning.verb import discretize
from segment.cli.arguments import Command, Given, Parser, add_reading, add_settings, groups_of, take
from segment.cli.fitting import add_data, add_method, add_outcomes, add_target, fit_and_deliver
from segment.cli.output import add_outputs
from segment.cli.saved import open_as


def _declare(parser: Parser) -> None:
    add_data(parser, "columns", "The columns to bin. Default: all numbers and dates.")
    add_target(parser, required=False)
    add_outcomes(parser, for_tree=False)
    parser.flag("weight", "A column of survey weights.", metavar="COLUMN")
    parser.flag("categories", "Group the categories of every categorical column too.", action="store_true")
    parser.names("cuts", "Cuts by hand: gpa=2,3 for one column, or 2,3 for all.", "CUTS")
    text = "Codes that get bins of their own: days=999, days:never=998,999 as a named group, or 999 for all."
    parser.names("special", text, "CODES")
    text = "A column's own settings, such as age:method=mdlp, age:trend=peak or college:groups=Arts,Law/Health."
    parser.names("per_column", text, "COLUMN:SETTING=VALUE")
    add_method(parser, "discretizer", "chaid, or quantile without a target", BinningOptions, also=("merger",))


def _points(entries: list[str], flag: str) -> Any:
    parts = [entry.rpartition("=") for entry in entries]
    if not any(name for name, _, _ in parts):
        return [value for entry in entries for value in entry.split(",")]
    found: dict[str, Any] = {}
    for key, _, values in parts:
        name, _, group = key.rpartition(":") if flag == "special" and ":" in key else (key, "", "")
        if not name or not isinstance(found.setdefault(name, {} if group else []), dict if group else list):
            raise SegmentError(f"--{flag} {' '.join(entries)} mixes two forms. Write all of a column's in one way.")
        found[name] = found[name] | {group: values.split(",")} if group else found[name] + values.split(",")
    return found


def _per_column(entries: list[str]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for entry in entries:
        keys, sign, value = entry.partition("=")
        name, _, setting = keys.rpartition(":")
        if not (name and sign):
            raise SegmentError(
                f"--per-column {entry} names no setting. Write COLUMN:SETTING=VALUE, as in age:max_bins=3."
            )
        lists = {"cuts": value.split(","), "special": value.split(","), "groups": groups_of(value.split("/"))}
        found.setdefault(name, {})[setting.replace("-", "_")] = lists.get(setting, value)
    return found


def _discretize(given: Given) -> None:
    given |= {name: _points(given[name], name) for name in ("cuts", "special") if name in given}
    given |= {"per_column": _per_column(given["per_column"])} if "per_column" in given else {}
    fit_and_deliver(discretize, given)


def _declare_adjust(parser: Parser) -> None:
    parser.operand("model", "Saved bins.")
    parser.flag("data", "The file that they were fitted on.", metavar="FILE")
    parser.flag("column", "The column to change.", required=True)
    parser.names("cuts", "Where to cut it.", "VALUE")
    parser.names(
        "groups", "Groups of categories, such as Arts,Law Science. Part them with | if they hold commas.", "A,B"
    )
    add_outputs(parser, scored=False)


def _adjust(given: Given) -> None:
    model, outputs = open_as(given, "bins", Binning)
    given |= {"groups": groups_of(given["groups"])} if "groups" in given else {}
    given |= {"cuts": [cut for entry in given["cuts"] for cut in entry.split(",")]} if "cuts" in given else {}
    outputs.deliver(model.adjust(**given))


def _declare_scorecard(parser: Parser) -> None:
    parser.operand("model", "Saved bins, for an event.")
    parser.operand("file", "The rows to fit it on, usually those of the bins.")
    add_settings(parser, ScorecardSettings)
    parser.flag("folds", "Cross-validate, in this many folds. A report does so with 10.", type=int, metavar="K")
    parser.flag("test", "Validate on the rows of this file.", metavar="FILE")
    add_outputs(parser, scored=False)
    add_reading(parser)


def _scorecard(given: Given) -> None:
    model, outputs = open_as(given, "bins", Binning)
    asked = take(given, "folds", "test")
    card = model.scorecard(given.pop("file"), **given)
    if asked and (checked := card.validate(**asked)).page().cautions:
        outputs.deliver(card, more=[checked])
    else:
        outputs.deliver(card)


COMMANDS = [
    Command("discretize", "Cut numbers into bins, and group categories.", _declare, _discretize),
    Command("adjust", "Change one column's saved bins.", _declare_adjust, _adjust),
    Command("scorecard", "Turn saved bins into points.", _declare_scorecard, _scorecard),
]
