"""Commands for any saved model."""

import sys
from typing import TypeVar

from segment.base.errors import SegmentError
from segment.base.files import check_destination
from segment.cli.arguments import Command, Given, Parser, add_methods, add_reading, add_settings
from segment.cli.fitting import add_scoring_roles
from segment.cli.output import Outputs, add_outputs, add_rows_output, tell, tell_notes
from segment.cli.streaming import stream_scores
from segment.clustering.model import Clustering
from segment.export.exporting import select
from segment.io.lazy import files_of
from segment.io.reading import open_table, read_options
from segment.io.writing import write_rows
from segment.loading.saved import load
from segment.models.model import Model
from segment.registry.catalog import current
from segment.render.text import as_text
from segment.trees.model import Tree

Kind = TypeVar("Kind", bound=Model)


def open_model(given: Given) -> tuple[Model, Outputs]:
    path = given.pop("model")
    outputs = Outputs(given, *map(given.get, ("data", "test", "file", "before", "after")))
    return load(path), outputs


def open_as(given: Given, what: str, *kinds: type[Kind]) -> tuple[Kind, Outputs]:
    path, (model, outputs) = given["model"], open_model(given)
    if not isinstance(model, kinds):
        raise SegmentError(f"{path} holds a model of the kind {model.kind!r}, and this command needs {what}.")
    return model, outputs


def _declare_name(parser: Parser) -> None:
    parser.operand("model", "A saved tree or clustering.")
    parser.operand("names", 'Such as "7=Working commuters". With no text, a name is taken away.', nargs="+")
    add_outputs(parser, picture=True, scored=False)


def _name(given: Given) -> None:
    model, outputs = open_as(given, "a tree or a clustering", Tree, Clustering)
    parts = [entry.partition("=") for entry in given["names"]]
    for node, sign, text in parts:
        if not (sign and node.strip().isdecimal()):
            raise SegmentError(f'{node + sign + text!r} names no segment. Write "7=Working commuters", in quotes.')
    assert isinstance(model, Tree | Clustering)
    outputs.deliver(model.name({int(node): text for node, _, text in parts}))


def _declare_predict(parser: Parser) -> None:
    parser.operand("model", "A saved model.")
    parser.operand(
        "file", "The rows to score, as a file, -, a folder or a pattern. Without -o, the results are printed as CSV."
    )
    add_rows_output(parser)
    parser.flag("into", "For bins: labels, numbers or woe. Default: as they were fitted.", metavar="FORM")
    add_scoring_roles(parser)
    add_reading(parser)


def _predict(given: Given) -> None:
    outputs, model = Outputs(given, given["model"], given["file"]), load(given["model"])._scorer(given)
    if "into" in given:
        raise SegmentError(f"--into applies to bins, and this is a {model.kind}. Leave it out.")
    options, path = read_options(given), outputs.paths.get("output")
    if files_of(given["file"]) and options.sample is None:
        remarks, notes = stream_scores(model, given["file"], options, path)
    else:
        table = open_table(given["file"], options) if path else model._open(given["file"], options)  # -o keeps the text
        scores, remarked = model._score(table)
        notes = list(map(str, remarked))
        remarks = model._remarks_on(scores, table)
        if path:
            notes += write_rows(table, scores, path)
        else:
            sys.stdout.write(scores.write_csv())
    if remarks:
        (print if outputs.paths else tell)(as_text(remarks))
    tell_notes("\nNotes", notes)
    outputs.announce()


def _declare_show(parser: Parser) -> None:
    parser.operand("model", "A saved model.")
    parser.flag("data", "The file that it was fitted on, for held-out figures that were not saved.", metavar="FILE")
    add_outputs(parser, picture=True, scored=False)


def _show(given: Given) -> None:
    outputs, model = Outputs(given, given.get("data")), load(given["model"])
    model._complete(given.get("data"))
    outputs.deliver(model)


def _declare_sql(parser: Parser) -> None:
    parser.operand("model", "A saved model.")
    add_settings(parser, current().find("exporter", "sql").method.settings)


def _sql(given: Given) -> None:
    print(select(load(given["model"]), given.get("table", "data"), given.get("dialect"), into=given.get("into")))


def _declare_export(parser: Parser) -> None:
    parser.operand("model", "A saved model.")
    parser.operand("file", "The file to write. Its suffix, such as .sql, chooses the exporter.")
    parser.flag("exporter", "Which to use, if several take that suffix.", metavar="NAME")
    add_methods(parser, ["exporter"])


def _export(given: Given) -> None:
    saved, path = given.pop("model"), given.pop("file")
    check_destination(path, saved)
    load(saved).export(path, **given)
    print(f"Wrote {path}")


COMMANDS = [
    Command("name", "Name the segments of a saved tree or clustering.", _declare_name, _name),
    Command("predict", "Score new rows with a saved model.", _declare_predict, _predict),
    Command("show", "Print, draw or report a saved model.", _declare_show, _show),
    Command("sql", "Print a saved model as a SELECT.", _declare_sql, _sql),
    Command("export", "Write a saved model for another program.", _declare_export, _export),
]
