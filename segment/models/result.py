"""A model that is just what it shows: findings, figures, tables and charts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
import polars as pl

from segment.base.contents import Contents
from segment.base.page import Chart, Page, Sheet, claim, grounds_of
from segment.models.model import Model

_SHOWN = ("title", "subtitle", "findings", "figures", "parts", "notes", "reading", "settings", "cautions")
_SENTENCES = ("findings", "notes", "cautions")


class ResultRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    shown: Contents
    stats: Contents
    rests_on: dict[str, list[tuple[str, ...]]] = {}  # for each sentence and figure, in order, the names of its parts

    @classmethod
    def of(cls, page: Page, stats: Mapping[str, Any]) -> "ResultRecord":
        """The result that shows this page."""
        texts = {name: getattr(page, name) for name in _SENTENCES} | {"figures": page.figures.values()}
        rests_on = {name: list(map(grounds_of, each)) for name, each in texts.items()}
        shown = {name: getattr(page, name) for name in _SHOWN}
        shown |= {name: list(map(str, each)) for name, each in texts.items()}  # JSON takes only plain text
        shown["figures"] = dict(zip(page.figures, shown["figures"], strict=True))
        return cls(Contents(**shown), Contents(**stats), {name: each for name, each in rests_on.items() if any(each)})

    def page(self) -> Page:
        shown = dict(self.shown.items)
        for name, grounds in self.rests_on.items():
            texts = shown[name].values() if name == "figures" else shown[name]
            claims = [claim(text, *parts) for text, parts in zip(texts, grounds, strict=True)]
            shown[name] = dict(zip(shown[name], claims, strict=True)) if name == "figures" else claims
        return Page(**shown)

    def without_rows(self) -> "ResultRecord":
        page = self.page()
        return self.of(replace(page, parts=[part for part in page.parts if not part.rows]), self.stats.items)


class Result(Model):
    """A model that is just what it shows: findings, figures, tables and charts. `compare` and `load` make one.

    Attributes
    ----------
    stats : dict
        Its figures, by name.
    tables : mapping
        Its tables, by name. Those that show single rows are not saved.

    Examples
    --------
    >>> result = sg.compare(students, "retained", ["age", "load"], methods="logistic", folds=2)
    >>> list(result.tables)
    ['comparison']
    """

    kind = "result"
    _record_type: ClassVar[type[msgspec.Struct]] = ResultRecord

    @classmethod
    def of(cls, page: Page, stats: Mapping[str, Any], source: Path | None = None) -> Self:
        return cls(ResultRecord.of(page, stats), source)

    @property
    def _result(self) -> ResultRecord:
        return self._record  # type: ignore[no-any-return]

    @property
    def stats(self) -> dict[str, Any]:
        return self._result.stats.items

    def _saved_record(self) -> msgspec.Struct:
        return self._result.without_rows()

    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]:
        return builders_of(self._result.page().parts)

    def _page(self, min_cell: float) -> Page:
        return self._result.page()


def builders_of(parts: Iterable[Sheet | Chart]) -> dict[str, Callable[[], pl.DataFrame]]:
    return {part.name: partial(getattr, part, "frame") for part in parts if isinstance(part, Sheet)}
