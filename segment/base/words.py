"""A page in the reader's own words: their title, their name for the cases, and their labels for the columns."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from segment.base.page import Chart, Page, Sheet

_NAMES_COLUMNS = ("column", "split_by", "item", "first", "second", "left_out")  # in a sheet
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman", "alumni": "graduate"}


class Words(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    title: str = ""
    unit: str = ""  # in the plural
    titles: dict[str, str] = {}  # by column
    values: dict[str, dict[str, str]] = {}  # by column and category


def with_labels(page: Page, words: Words) -> Page:
    """Only a cell, heading or tick that is just a column's name is changed. Sentences are labelled as they are made."""
    if not (words.titles or words.values):
        return page
    parts = [_sheet(part, words) if isinstance(part, Sheet) else retitled(part, words.titles) for part in page.parts]
    return replace(page, parts=parts)


def _sheet(sheet: Sheet, words: Words) -> Sheet:
    frame, titles = sheet.frame, words.titles
    if frame.schema.get("category") == frame.schema.get("column") == pl.String:
        labelled = [
            words.values.get(column, {}).get(value, value) for column, value in frame["column", "category"].rows()
        ]
        frame = frame.with_columns(pl.Series("category", labelled, pl.String))
    frame = frame.with_columns(s.replace(titles) for s in frame if s.name in _NAMES_COLUMNS and s.dtype == pl.String)
    by_column = not sheet.headings and frame.width > 2 and all(name in titles for name in frame.columns[2:])
    headings = {name: titles.get(name, name) for name in frame.columns} if by_column else sheet.headings
    return replace(sheet, frame=frame, headings=headings)


def retitled(chart: Chart, titles: Mapping[str, str]) -> Chart:
    def titled(text: Any) -> Any:
        return titles.get(text, text)

    named = chart.form in ("bars", "heat")
    series = [
        replace(s, name=titled(s.name), x=list(map(titled, s.x)) if named else s.x, labels=list(map(titled, s.labels)))
        for s in chart.series
    ]
    texts = {name: titled(getattr(chart, name)) for name in ("title", "x_label", "y_label")}
    ticks: dict[str, Any] = {
        name: [(at, titled(text)) for at, text in getattr(chart, name)] for name in ("x_ticks", "y_ticks")
    }
    return replace(chart, series=series, **texts, **ticks)


def with_unit(page: Page, unit: str, verbatim: Iterable[str]) -> Page:
    """With `unit` for the word "cases", except within the `verbatim` names, which are the user's."""
    one = _IRREGULAR.get(unit, re.sub("s$", "", re.sub("ies$", "y", unit)))
    kept = sorted({re.escape(text) for text in verbatim if "case" in text.lower()}, key=len, reverse=True)
    pattern = re.compile("|".join([*kept, r"\b(?P<many>[Cc]ases)\b", r"\b(?P<one>(?:1|[Ee]ach|[Oo]ne|single) )case\b"]))

    def swap(found: re.Match[str]) -> str:
        if found["many"]:
            return unit[0].upper() + unit[1:] if found["many"] == "Cases" else unit
        return found["one"] + one if found["one"] else found[0]

    def said(text: str) -> str:
        return pattern.sub(swap, text)

    def part_of(part: Sheet | Chart) -> Sheet | Chart:
        own: dict[str, Any] = {"title": said(part.title), "about": said(part.about)}
        if isinstance(part, Sheet):
            return replace(
                part,
                headings={name: said(text) for name, text in part.headings.items()},
                verdict=said(part.verdict),
                **own,
            )
        return replace(part, x_label=said(part.x_label), y_label=said(part.y_label), **own)

    diagram = page.diagram and replace(
        page.diagram,
        boxes=[replace(box, details={said(k): said(v) for k, v in box.details.items()}) for box in page.diagram.boxes],
    )
    sentences: dict[str, Any] = {
        name: list(map(said, getattr(page, name))) for name in ("findings", "notes", "cautions")
    }
    figures, parts = {said(name): value for name, value in page.figures.items()}, list(map(part_of, page.parts))
    return replace(page, subtitle=said(page.subtitle), figures=figures, diagram=diagram, parts=parts, **sentences)


def with_title(page: Page, title: str) -> Page:
    """The method's own title moves to the line below."""
    subtitle = ": ".join(filter(None, [page.title, page.subtitle]))
    return replace(page, title=title, subtitle=subtitle, diagram=page.diagram and replace(page.diagram, title=title))
