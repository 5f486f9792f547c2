"""Commands that grow, validate and steer trees."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from segment.base.errors import SegmentError
from segment.base.files import replacing
from segment.base.page import Sheet
from segment.base.wording import listed
from segment.binning.model import Binning
from segment.binning.scorecard.model import Scorecard
from segment.cli.arguments import (
    Command,
    Given,
    Parser,
    add_reading,
    groups_of,
    take,
)
from segment.cli.fitting import add_data, add_method, add_outcomes, add_target, fit_and_deliver
from segment.cli.output import Outputs, add_outputs
from segment.cli.saved import open_as, open_model
from segment.io.examples import example
from segment.models.model import Model
from segment.registry.catalog import current
from segment.render.text import table_lines
from segment.trees.model import Tree
from segment.trees.options import TreeOptions
from segment.trees.verb import tree

_DEMO_FOLDER = "segment-demo"


def _add_validation(parser: Parser) -> None:
    parser.flag(
        "folds", "Cross-validate, regrowing the tree this many times. A report does so with 10.", type=int, metavar="K"
    )
    parser.flag("test", "Validate on the rows of this file.", metavar="FILE")
    parser.names("by", "Compare the groups of these columns, used by the tree or not. Give cuts as age=22,30.")
    parser.flag("cutoff", "With --by: flag cases from this predicted rate on.", metavar="RATE")
    parser.flag("top", "Or flag this share, or number, of cases. Default: 20%.", metavar="SHARE")
    parser.flag("sizes", "Try smaller trees too, even on large data. A report does.", action="store_true")
    parser.flag("ceiling", "Also cross-validate boosting, to show what segments give up.", action="store_true")


def _validation(given: Given) -> Given:
    asked = take(given, "folds", "test", "by", "cutoff", "top", "sizes", "ceiling")
    if any("=" in entry for entry in asked.get("by", ())):
        parts = (entry.partition("=") for entry in asked["by"])
        asked["by"] = {name: cuts.split(",") if cuts else None for name, _, cuts in parts}
    return asked


def _declare_tree(parser: Parser) -> None:
    add_data(parser, "predictors", "The columns to split by. Default: all that are usable.", picture=True)
    add_target(parser)
    add_outcomes(parser, for_tree=True)
    parser.flag("weight", "A column of survey weights.", metavar="COLUMN")
    parser.heading("validation")
    _add_validation(parser)
    add_method(parser, "splitter", "chaid", TreeOptions, also=("merger", "grower"))
    parser.heading("the whole tree")
    growers = listed((entry.method.name for entry in current().entries("grower")), "or")
    parser.flag("grower", f"One of {growers}. Default: greedy, or best_subtree with --max-leaves.", metavar="NAME")


def _tree(given: Given) -> None:
    validation = _validation(given)

    def then(model: Tree) -> list[Model]:
        if validation:
            model.validate(**validation)
        return []

    fit_and_deliver(tree, given, then, validation.get("test"))


def _demo(given: Given) -> None:
    folder, students = Path(_DEMO_FOLDER), example("retention")
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise SegmentError(f"Cannot make the folder {folder}: {error.strerror}. Run the demo elsewhere.") from error
    print("The data is synthetic: no row describes a real student.\n")
    paths = {"draw": "tree.svg", "report": "report.html"}
    Outputs({name: str(folder / file) for name, file in paths.items()}).deliver(tree(students, "retained", event="no"))
    if not (folder / "students.csv").exists():
        with replacing(folder / "students.csv") as draft:
            students.write_csv(draft)
    print(f"\nNow try: segment tree {folder / 'students.csv'} --target retained --max-leaves 8 --draw small.png")


def _declare_saved(parser: Parser) -> None:
    parser.operand("model", "A saved tree.")
    parser.flag("data", "The file that the tree was grown on.", metavar="FILE")


def open_tree(given: Given) -> tuple[Tree, Outputs]:
    return open_as(given, "a tree", Tree)


def _declare_validate(parser: Parser) -> None:
    parser.operand("model", "A saved tree, bins or scorecard.")
    parser.flag("data", "The file that it was fitted on.", metavar="FILE")
    _add_validation(parser)
    parser.flag("seed", "Fixes the folds.", type=int, metavar="N")
    add_outputs(parser, picture=True, scored=False)
    add_reading(parser)


def _validate(given: Given) -> None:
    model, outputs = open_model(given)
    if not isinstance(model, Tree | Binning | Scorecard):
        raise SegmentError(f"A model of the kind {model.kind!r} cannot be validated. Give a tree, bins or a scorecard.")
    asked = _validation(given)
    if not isinstance(model, Tree) and (others := sorted(asked.keys() - {"folds", "test"})):
        raise SegmentError(f"--{others[0]} is for a tree. Leave it out.")
    checked = model.validate(**asked, **given)
    if isinstance(model, Binning):  # which does not keep the result
        outputs.deliver(checked)
    else:
        outputs.deliver(model, shown=checked)


def _declare_competitors(parser: Parser) -> None:
    _declare_saved(parser)
    parser.flag("node", "The node. Default: the root.", type=int, metavar="N")


def _competitors(given: Given) -> None:
    frame = open_tree(given)[0].competitors(**given).drop("log10_p")
    print(*table_lines(Sheet("", "", frame.select(s for s in frame if s.count() or not frame.height)), 1000), sep="\n")


def _declare_prune(parser: Parser) -> None:
    _declare_saved(parser)
    parser.flag("node", "Make these nodes leaves.", type=int, nargs="+", action="extend", metavar="N")
    parser.flag("se", "Or keep the smallest tree within this many standard errors of the best. Default: 1.", type=float)
    parser.flag("cp", "Or prune at this complexity.", type=float)
    add_outputs(parser, picture=True, scored=False)


def _prune(given: Given) -> None:
    model, outputs = open_tree(given)
    outputs.deliver(model.prune(**given))


def _declare_split(parser: Parser) -> None:
    _declare_saved(parser)
    parser.flag("node", "The node to split.", type=int, required=True, metavar="N")
    parser.flag("column", "The predictor to split it by.", required=True)
    parser.names("cuts", "Where to cut. By default, the method chooses.", "VALUE")
    parser.names("groups", "Groups of categories, such as Arts,Law Science. The rest form one more.", "A,B")
    add_outputs(parser, picture=True, scored=False)


def _split(given: Given) -> None:
    model, outputs = open_tree(given)
    if "groups" in given:
        given["groups"] = groups_of(given["groups"])
    outputs.deliver(model.split(**given))


def _declare_grow(parser: Parser) -> None:
    _declare_saved(parser)
    parser.flag("node", "The node to grow.", type=int, required=True, metavar="N")
    parser.flag("max_depth", "The levels below it. Default: down to the tree's usual depth.", type=int, metavar="N")
    add_outputs(parser, picture=True, scored=False)


def _grow(given: Given) -> None:
    model, outputs = open_tree(given)
    outputs.deliver(model.grow(**given))


def _declare_new_rows(parser: Parser) -> None:
    parser.operand("model", "A saved tree.")
    parser.operand("file", "The new rows, with their outcomes.")
    add_outputs(parser, picture=True, scored=False)
    add_reading(parser)


def _renew(how: Callable[..., Tree], given: Given) -> None:
    model, outputs = open_tree(given)
    outputs.deliver(how(model, given.pop("file"), **given))


COMMANDS = [
    Command("demo", f"Grow a tree on synthetic students, and write it under {_DEMO_FOLDER}/.", lambda _: None, _demo),
    Command("tree", "Grow a decision tree.", _declare_tree, _tree),
    Command("validate", "Measure a saved tree, bins or scorecard on held-out rows.", _declare_validate, _validate),
    Command("competitors", "List each predictor's best split of a node.", _declare_competitors, _competitors),
    Command("prune", "Make a saved tree smaller.", _declare_prune, _prune),
    Command("split", "Split a node of a saved tree by a column of your choice.", _declare_split, _split),
    Command("grow", "Let the method grow a node of a saved tree.", _declare_grow, _grow),
    Command(
        "refresh",
        "Keep a tree's segments, and count new rows in them.",
        _declare_new_rows,
        partial(_renew, Tree.refresh),
    ),
    Command(
        "regrow", "Grow a tree on new rows by a saved tree's recipe.", _declare_new_rows, partial(_renew, Tree.regrow)
    ),
]
