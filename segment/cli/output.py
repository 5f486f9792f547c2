"""What a command prints and writes. Results go to standard output, and remarks about files to standard error."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from segment.base.errors import SegmentError
from segment.base.files import PICTURE_FORMATS, all_or_none, check_destination, format_of
from segment.cli.arguments import Given, Parser, take
from segment.io import writing
from segment.io.lazy import files_of
from segment.models.model import Model
from segment.models.saving import check_model_path
from segment.render import reports
from segment.render.text import as_text, bullets, printable
from segment.trees.model import Tree


def tell(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def tell_notes(title: str, notes: Iterable[str]) -> None:
    if lines := bullets(notes):
        tell("\n".join([title, *lines]))


def add_rows_output(parser: Parser) -> None:
    parser.flag(
        "output",
        "Write the input rows with the results: .csv, .tsv, .parquet, .xlsx, .sav or .dta.",
        "-o",
        metavar="PATH",
    )


def add_outputs(parser: Parser, picture: bool = False, scored: bool = True) -> None:
    parser.heading("output")
    parser.flag("save", "Save the model, as JSON.", metavar="PATH")
    parser.flag("report", "Write a report: .html, .xlsx or .pptx.", metavar="PATH")
    parser.flag("title", "The title to show.", metavar="TEXT")
    parser.flag("unit", 'A word such as "students", in place of "cases".', metavar="WORD")
    if scored:
        add_rows_output(parser)
    parser.flag(
        "min_cell", "Mask counts below this in all that is printed, drawn or reported.", type=float, metavar="N"
    )
    if picture:
        parser.flag("draw", "Draw the picture: .svg, .png, .pdf or .dot.", metavar="PATH")
        parser.flag(
            "layout",
            "Draw top-down or left to right. By default, a wide tree goes right.",
            choices=("auto", "down", "right"),
        )
        parser.flag("depth", "Draw only this many levels.", type=int, metavar="N")


class Outputs:
    """The files that a command was asked for. They are checked before any work, so that a slip costs nothing."""

    def __init__(self, given: Given, *inputs: str | None) -> None:
        self.paths = take(given, "save", "report", "draw", "output")
        self.picture = take(given, "layout", "depth")
        self.words = take(given, "title", "unit")
        self.min_cell = given.pop("min_cell", 0)
        formats = {
            "report": (reports.FORMATS, "a report"),
            "draw": (PICTURE_FORMATS, "a picture"),
            "output": (writing.FORMATS, "rows"),
        }
        files = [file for location in inputs if location for file in files_of(location) or [Path(location)]]
        for name, path in self.paths.items():
            check_destination(path, *files)
            if name == "save":
                check_model_path(path)
            if name in formats:
                format_of(path, *formats[name])
        if len({Path(path).resolve() for path in self.paths.values()}) < len(self.paths):
            raise SegmentError("Two outputs have the same path. Give each its own.")

    def deliver(
        self,
        model: Model,
        write_rows: Callable[[str], list[str]] | None = None,
        shown: Model | None = None,
        more: Iterable[Model] = (),
    ) -> None:
        """Write the files, and then print. `write_rows` writes the scored rows to a path, and returns its remarks."""
        if "draw" in self.paths and not hasattr(model, "draw"):
            raise SegmentError(f"This {model.kind} has no picture to draw. Its charts are in the report (--report).")
        if self.picture and not isinstance(model, Tree):
            raise SegmentError("--layout and --depth are for the picture of a tree. Leave them out.")
        if "report" in self.paths:
            model._complete()
        for each in (model.titled(**self.words), shown, *more):
            if each is not None:
                each._like(model)
        page, remarks = (shown or model).page(self.min_cell), []
        with all_or_none():
            if "draw" in self.paths:
                model.draw(self.paths["draw"], min_cell=self.min_cell, **self.picture)  # type: ignore[attr-defined]
            if "report" in self.paths:
                model.report(self.paths["report"], min_cell=self.min_cell)
            if "save" in self.paths:
                model.save(self.paths["save"])
            if "output" in self.paths and write_rows:
                remarks = write_rows(self.paths["output"])
        print(
            *(as_text(each, reading=False) for each in (page, *(m.page(self.min_cell) for m in more))),
            sep="\n\n\n",
            flush=True,
        )
        tell_notes("\nWhile reading", page.reading)
        tell_notes("\nWhile writing", remarks)
        self.announce()

    def announce(self) -> None:
        for path in self.paths.values():
            tell(f"Wrote {path}")
