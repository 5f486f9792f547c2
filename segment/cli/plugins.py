"""Commands about plugins."""

from segment.base.errors import SegmentError
from segment.base.page import Sheet
from segment.cli.arguments import Command, Given, Parser
from segment.plugin.checks import run_checks
from segment.plugin.scaffold import new_plugin
from segment.registry.catalog import methods
from segment.registry.kinds import KINDS
from segment.render.text import table_lines


def _methods(given: Given) -> None:
    print(*table_lines(Sheet("", "", methods()), 10_000), sep="\n")


def _declare_new(parser: Parser) -> None:
    parser.operand("name", "The new method's name.")
    parser.flag("kind", "What it does.", choices=list(KINDS), required=True)
    parser.flag("folder", "Where to write it. Default: a new folder of that name.", metavar="PATH")


def _new(given: Given) -> None:
    folder = new_plugin(**given)
    print(
        f"Wrote a working {given['kind']} to {folder}. Next:\n\n  pip install -e ./{folder.as_posix()}".replace(
            ".//", "/"
        )
    )
    print(f"  segment check-plugin {given['name']}")


def _declare_check(parser: Parser) -> None:
    parser.operand("name", "An installed plugin, or one of its methods.")


def _check(given: Given) -> None:
    results = run_checks(given["name"])
    shown = results.with_columns(results["passed"].replace_strict({True: "pass", False: "FAIL"}).alias("passed"))
    print(*table_lines(Sheet("", "", shown.rename({"passed": "result"})), 10_000), sep="\n")
    if failed := (~results["passed"]).sum():
        raise SegmentError(f"{failed} of {results.height} checks failed. Mend the problems listed above.")
    print(f"\nAll {results.height} checks passed.")


COMMANDS = [
    Command("methods", "List the installed methods.", lambda _: None, _methods),
    Command("new-plugin", "Write an installable plugin to start from.", _declare_new, _new),
    Command("check-plugin", "Check that a plugin keeps its contract.", _declare_check, _check),
]
