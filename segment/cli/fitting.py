"""What the commands that fit a model share."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from segment.base.wording import listed
from segment.cli.arguments import Given, Parser, add_levels, add_methods, add_reading, add_settings, with_orders
from segment.cli.output import Outputs, add_outputs
from segment.cli.streaming import stream_scores
from segment.io.interpretation import interpret
from segment.io.lazy import files_of
from segment.io.reading import open_table, read_options
from segment.io.writing import write_rows
from segment.models.model import Model
from segment.outcomes.choosing import installed, roles_of
from segment.registry.catalog import current
from segment.registry.settings import Settings


def add_data(
    parser: Parser, columns: str, text: str, picture: bool = False, scored: bool = True, frequency: bool = True
) -> None:
    parser.operand("file", "A file, - for standard input, or a folder or pattern of Parquet or CSV files.")
    add_outputs(parser, picture, scored)
    add_reading(parser)
    parser.heading("columns")
    parser.names(columns, text)
    add_levels(parser)
    parser.flag("labels", "A codebook of column, value and label. A blank value labels the column.", metavar="FILE")
    if frequency:
        parser.flag("frequency", "A column that says how many cases each row stands for.", metavar="COLUMN")


def add_target(parser: Parser, required: bool = True, event: bool = True) -> None:
    parser.flag("target", "The outcome to explain.", required=required, metavar="COLUMN")
    if event:
        parser.flag("event", "The class of interest. Default: the rarest.", metavar="CLASS")


def add_outcomes(parser: Parser, for_tree: bool) -> None:
    """The roles and settings of every installed outcome."""
    outcomes = installed()
    parser.flag("versus", "Take all classes but the event as one.", choices=["rest"])
    for role in roles_of(outcomes).values():
        parser.flag(role.name, role.help, metavar="COLUMN")
    names = listed((outcome.name for outcome in outcomes), "or")
    parser.flag("outcome", f"One of {names}. Default: the one that fits the roles and the target.", metavar="NAME")
    for outcome in outcomes:
        add_settings(parser, outcome.settings, () if for_tree else outcome.for_trees_only)


def add_scoring_roles(parser: Parser) -> None:
    for role in {role.name: role for outcome in installed() for role in outcome.scoring}.values():
        parser.flag(role.name, role.help, metavar="COLUMN")


def add_method(
    parser: Parser, kind: str, default: str, shared: type[Settings], also: Iterable[str] = (), verb: str | None = None
) -> None:
    parser.heading("method")
    names = listed(
        (entry.method.name for entry in current().entries(kind) if getattr(entry.method, "verb", None) == verb), "or"
    )
    others = ", or a grower such as distilled" * ("grower" in also)
    parser.flag("method", f"One of {names}{others}. Default: {default}.", metavar="NAME")
    add_settings(parser, shared)
    add_methods(parser, (kind, *also), verb)


def fit_and_deliver(
    verb: Callable[..., Model], given: Given, then: Callable[[Any], list[Model]] | None = None, *inputs: str | None
) -> None:
    """`then` may work on the model, and returns any others to print after it."""
    path = given.pop("file")
    outputs, options = Outputs(given, path, given.get("labels"), *inputs), read_options(given)
    saved = None if files_of(path) else open_table(path, options, typed="output" not in outputs.paths)
    if saved is None:
        model = verb(path, **with_orders(given), **msgspec.to_builtins(options))
    else:
        model = verb(interpret(saved), **with_orders(given))

    def write(output: str) -> list[str]:
        if saved is None:
            return stream_scores(model, path, msgspec.structs.replace(options, sample=None), output)[1]
        return write_rows(saved, model._fitted(saved), output)

    outputs.deliver(model, write, more=then(model) if then else ())
