"""The shape that every model has."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec
import numpy as np
import polars as pl

from segment.base.coarsening import masked
from segment.base.errors import SegmentError, SegmentWarning, unknown
from segment.base.files import PathLike, check_destination, format_of
from segment.base.forks import refuse_if_forked
from segment.base.page import Chart, Page
from segment.base.words import Words, with_labels, with_title, with_unit
from segment.columns.column import Column
from segment.export.exporting import export
from segment.io.lazy import engine_of, is_lazy, scan
from segment.io.reading import Data, checked_reading, open_table
from segment.io.spelling import as_code
from segment.io.table import ReadOptions, Table
from segment.models.saving import save
from segment.render import reports
from segment.render.text import as_text
from segment.sources.scoring import Scores, in_batches, in_engine

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Tables(Mapping[str, pl.DataFrame]):
    """A model's tables by name, each built when it is asked for."""

    def __init__(self, builders: Mapping[str, Callable[[], pl.DataFrame]]) -> None:
        self._builders = builders

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self._builders:
            raise KeyError(str(unknown("table", name, self)))
        return self._builders[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._builders

    def __iter__(self) -> Iterator[str]:
        return iter(self._builders)

    def __len__(self) -> int:
        return len(self._builders)

    def __repr__(self) -> str:
        return f"Tables({', '.join(self)})"


class Model(ABC):
    """A model is a record of plain data, which is all that is saved, and the views derived from it.

    Attributes
    ----------
    stats, tables, notes
        Figures by name, polars frames by name, and what was left out or noticed.

    Examples
    --------
    >>> isinstance(sg.tree(students, "retained", "load"), sg.Model)
    True
    """

    kind: ClassVar[str]
    _record_type: ClassVar[type[msgspec.Struct]]
    _given: Mapping[str, Any] = MappingProxyType({})  # what `predict` was told of each row, beside its predictors

    def __init__(self, record: Any, source: Path | None = None) -> None:
        self._record = record
        self._source = source  # the file it was fitted on, which no output may replace
        self._words = Words()

    def titled(self, title: str | None = None, unit: str | None = None) -> Self:
        """Give it a title, or a word such as "students" for its cases. It is changed in place, and returned."""
        if not all(isinstance(text, str | None) for text in (title, unit)):
            raise SegmentError(f"title= and unit= take text, not {title if unit is None else unit!r}.")
        given = {name: " ".join(text.split()) for name, text in (("title", title), ("unit", unit)) if text is not None}
        self._words = msgspec.structs.replace(self._words, **given)
        return self

    def _like(self, other: "Model") -> Self:
        """With the title and unit of the model that it was made from."""
        return self.titled(other._words.title if self.kind == other.kind else None, other._words.unit)

    def _naming(self, columns: Iterable[Column]) -> Self:
        """For a model whose record holds no columns: keep their labels."""
        self._words = _with_labels_of(self._words, columns)
        return self

    def _mentioned(self) -> Iterable[Column]:
        """The columns that its page may name."""
        return self._inputs()

    @property
    @abstractmethod
    def stats(self) -> dict[str, Any]:
        """Figures about the whole model, by name."""

    @abstractmethod
    def _tables(self) -> Mapping[str, Callable[[], pl.DataFrame]]: ...

    @abstractmethod
    def _page(self, min_cell: float) -> Page: ...

    def page(self, min_cell: float = 0) -> Page:
        """All that there is to show, from what has been computed so far, with counts below `min_cell` masked."""
        refuse_if_forked()
        if not isinstance(min_cell, int | float | np.number) or not min_cell >= 0:
            raise SegmentError(f"min_cell must be a count, such as 10, not {min_cell!r}.")
        min_cell = max(min_cell, 3) if min_cell > 1 else min_cell  # of anything that exists, "under 2" would be 1
        page, words = masked(self._page(min_cell), min_cell) if min_cell else self._page(0), self._words
        page = with_labels(page, _with_labels_of(words, self._mentioned()))
        if words.unit:
            theirs = [text for column in self._mentioned() for text in (column.name, column.title, *column.words)]
            page = with_unit(page, words.unit, [*theirs, *words.titles, *words.titles.values(), *self._verbatim()])
        return with_title(page, words.title) if words.title else page

    def _verbatim(self) -> Iterable[str]:
        """Any more of the user's own text on its page."""
        return ()

    def _complete(self, data: Data = None) -> None:  # noqa: B027
        """Compute the costly diagnostics that a report shows, if the training data is at hand."""

    def _saved_record(self) -> msgspec.Struct:
        return self._record  # type: ignore[no-any-return]

    def _score(self, table: Table) -> Scores:
        raise SegmentError(
            f"A result of the kind {self.kind!r} cannot score rows. Use a tree, bins, clusters or a fitted analysis."
        )

    def _scorer(self, keywords: dict[str, Any]) -> "Model":
        """The model that scores as these keywords ask. Those that it knows are taken out."""
        return self

    def _inputs(self) -> Iterable[Column]:
        """The columns that scoring reads."""
        return ()

    def _open(self, data: Data, options: ReadOptions) -> Table:
        """Data to be scored. A large file's numbers are parsed as it is read, unless their spelling could matter."""
        names = [name for c in self._inputs() if c.kind == "text" for name in (*c.categories, *c.spellings)]
        like_numbers = any(as_code(name.strip()) for name in names)
        return open_table(data, options, typed=not like_numbers and all(c.decimal != "," for c in self._inputs()))

    def _fitted(self, table: Table) -> pl.DataFrame:
        """The results for the table that the model was fitted on."""
        return self._score(table).frame

    def _scored_rows(self) -> tuple[Table, dict[str, Any]]:
        """For `cluster`: the training table with its scores, and the keywords that pick those out."""
        raise SegmentError(
            "Only the scores of a reduction that was just fitted can be clustered. Give a table instead."
        )

    def _chart_makers(self, min_cell: float) -> Mapping[str, Callable[[], Chart]]:
        """Every chart that `plot` offers."""
        charts = self.page(min_cell).charts
        return {name: partial(charts.__getitem__, name) for name in charts}

    def _remarks_on(self, scores: pl.DataFrame, table: Table) -> Page | None:
        """How scored rows compare with those of training."""
        return None

    @property
    def tables(self) -> Tables:
        """The model's tables, as polars frames by name."""
        refuse_if_forked()
        return Tables(self._tables())

    @property
    def notes(self) -> list[str]:
        """What was left out or noticed, cautions first."""
        page = self.page()
        return [*page.cautions, *page.notes, *page.reading]

    def predict(self, data: Data, **reading: Any) -> Any:
        """A polars frame with one row of results for each row of `data`, in order.

        Lazy data gives a lazy frame of the same engine, with the results after its own columns. Further keywords are
        those of `read`; for bins, `into`; and for a tree of times, `elapsed`.
        """
        scorer = self._scorer(reading)
        if is_lazy(data) and reading.get("sample") is None:
            native, blank = scan(data, checked_reading(reading))
            if engine_of(native) == "polars":
                return in_batches(native, blank, scorer._score)
            if scorer._given:
                raise SegmentError(
                    f"SQL cannot score with {next(iter(scorer._given))}=. Give the rows as a polars frame."
                )
            return in_engine(native, blank, scorer)
        return self._warn_of(scorer._score(self._open(data, checked_reading(reading))))

    @staticmethod
    def _warn_of(scores: Scores) -> pl.DataFrame:
        if scores.notes:
            warnings.warn("\n  ".join(["While scoring:", *map(str, scores.notes)]), SegmentWarning, stacklevel=3)
        return scores.frame

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, which `segment.load` reads."""
        save(self.kind, self._saved_record(), self._words, path, self._source)

    def export(self, path: PathLike, **settings: Any) -> None:
        """Write the model for another program, through the exporter that takes the file's suffix.

        Parameters
        ----------
        path : str or path
            Such as `scores.sql`.
        **settings
            The exporter's own. Those of SQL are `table`, `dialect` and, for bins, `into`.
        """
        export(self, path, settings, self._source)

    def report(self, path: PathLike, *, data: Data = None, min_cell: float = 0) -> None:
        """Write an `.html` page, an `.xlsx` workbook or `.pptx` slides. `min_cell` masks counts below it.

        A loaded model needs its training `data` for the held-out figures that were not computed before saving.
        """
        format_of(path, reports.FORMATS, "a report")
        check_destination(path, self._source)
        self._complete(data)
        reports.write_report(self.page(min_cell), path, masked=bool(min_cell))

    def plot(self, kind: str | None = None, *, data: Data = None, min_cell: float = 0) -> "Figure":
        """One of the model's charts, as a matplotlib figure; the first, if no kind is named."""
        from segment.render.charts import figure_of

        self._complete(data)
        makers = self._chart_makers(min_cell)
        if not makers or (kind is not None and kind not in makers):
            raise unknown("chart", kind, makers, f" for this {self.kind}" + " under min_cell" * bool(min_cell))
        return figure_of(makers[kind or next(iter(makers))]())

    def __str__(self) -> str:
        return as_text(self.page())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from segment.render.html import as_fragment

        return as_fragment(self.page())

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what a saved file does, and never the training data."""
        return {"record": self._saved_record(), "words": self._words}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, state["record"])
        self._words = state["words"]


def _with_labels_of(words: Words, columns: Iterable[Column]) -> Words:
    columns = list(columns)
    titles, values = {c.name: c.label for c in columns if c.label}, {c.name: c.labels for c in columns if c.labels}
    return msgspec.structs.replace(words, titles=words.titles | titles, values=words.values | values)
