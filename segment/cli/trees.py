"""Commands that grow, validate and steer trees."""

from pathlib import Path

from segment.base.errors import SegmentError
from segment.base.files import replacing
from segment.base.page import Sheet
from segment.base.wording import listed
from segment.cli.arguments import (
    Command,
    Given,
    Parser,
    add_reading,
    take,
)
from segment.cli.fitting import add_data, add_method, add_outcomes, add_target, fit_and_deliver
from segment.cli.output import Outputs, add_outputs
from segment.io.examples import example
from segment.loading.saved import load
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
    validation = take(given, "folds", "test")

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


def _open(given: Given) -> tuple[Tree, Outputs]:
    path = given.pop("model")
    outputs, model = Outputs(given, given.get("data"), given.get("test")), load(path)
    if not isinstance(model, Tree):
        raise SegmentError(f"{path} holds a model of the kind {model.kind!r}, and this command needs a tree.")
    return model, outputs


def _declare_validate(parser: Parser) -> None:
    _declare_saved(parser)
    _add_validation(parser)
    parser.flag("seed", "Fixes the folds.", type=int, metavar="N")
    add_outputs(parser, picture=True, scored=False)
    add_reading(parser)


def _validate(given: Given) -> None:
    model, outputs = _open(given)
    outputs.deliver(model, shown=model.validate(**given))


def _declare_competitors(parser: Parser) -> None:
    _declare_saved(parser)
    parser.flag("node", "The node. Default: the root.", type=int, metavar="N")


def _competitors(given: Given) -> None:
    frame = _open(given)[0].competitors(**given).drop("log10_p")
    print(*table_lines(Sheet("", "", frame.select(s for s in frame if s.count() or not frame.height)), 1000), sep="\n")


def _declare_prune(parser: Parser) -> None:
    _declare_saved(parser)
    parser.flag("node", "Make these nodes leaves.", type=int, nargs="+", action="extend", metavar="N")
    parser.flag("se", "Or keep the smallest tree within this many standard errors of the best. Default: 1.", type=float)
    parser.flag("cp", "Or prune at this complexity.", type=float)
    add_outputs(parser, picture=True, scored=False)


def _prune(given: Given) -> None:
    model, outputs = _open(given)
    outputs.deliver(model.prune(**given))


def _declare_split(parser: Parser) -> None:
    _declare_saved(parser)
    parser.flag("node", "The node to split.", type=int, required=True, metavar="N")
    parser.flag("column", "The predictor to split it by.", required=True)
    parser.names("cuts", "Where to cut. By default, the method chooses.", "VALUE")
    parser.names("groups", "Groups of categories, such as Arts,Law Science. The rest form one more.", "A,B")
    add_outputs(parser, picture=True, scored=False)


def _split(given: Given) -> None:
    model, outputs = _open(given)
    if "groups" in given:
        given["groups"] = [group.split("|" if "|" in group else ",") for group in given["groups"]]
    outputs.deliver(model.split(**given))


COMMANDS = [
    Command("demo", f"Grow a tree on synthetic students, and write it under {_DEMO_FOLDER}/.", lambda _: None, _demo),
    Command("tree", "Grow a decision tree.", _declare_tree, _tree),
    Command("validate", "Measure a saved tree on held-out rows.", _declare_validate, _validate),
    Command("competitors", "List each predictor's best split of a node.", _declare_competitors, _competitors),
    Command("prune", "Make a saved tree smaller.", _declare_prune, _prune),
    Command("split", "Split a node of a saved tree by a column of your choice.", _declare_split, _split),
]
