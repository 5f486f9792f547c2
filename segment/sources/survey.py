"""Learning a lazy table's columns, as `draw_sample` does in memory, in a fixed number of scans."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import narwhals as nw
import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats
from segment.base.errors import SegmentError
from segment.base.wording import listed, quoted
from segment.columns.column import Column
from segment.columns.encoding import Feature, learn, remembered
from segment.columns.roles import LevelRule, Roles, SetAside, candidates_of, too_many_categories
from segment.columns.sample import NO_TARGET, Omissions, Sample, target_level, with_present_classes, without_na_class
from segment.columns.screening import MOST_CATEGORIES, reason_to_set_aside
from segment.io.reading import settle
from segment.io.table import Table
from segment.io.values import kind_of, numbers_of
from segment.sources.backends import Backend
from segment.sources.histograms import Buckets, Histograms
from segment.sources.moments import Moments
from segment.sources.steps import Intervals, Lookup, Step

_FEW = 10
# Which of a number column's buckets must be resolved, if it turns out to be continuous.
Wish = Callable[[str, bool, Buckets], Flags]


@dataclass
class Known:
    """One column of the table, under a plain alias."""

    alias: str
    feature: Feature  # a continuous one holds the rows of the table's head
    step: Step | None = None  # to its codes, if it is categorical
    has_missing: bool = True


class Survey:
    def __init__(self, backend: Backend, table: Table, roles: Roles, classes_only: bool, by_outcome: bool) -> None:
        self.backend, self.table, self.roles, self.by_outcome = backend, table, roles, by_outcome
        self.left_out: dict[str, int] = {}
        self.set_aside = [SetAside(name, "excluded") for name in roles.exclude]
        self.known: list[Known] = []
        self.notes: list[str] = []
        self._weights = {alias: name for alias, name in (("f", roles.frequency), ("w", roles.weight)) if name}
        self._blank: Any = None
        self._learn_target(classes_only)

    def _stored(self, name: str) -> Column:
        """The column as the engine is to read it."""
        settle(self.table, [name])
        reading, kind = self.table.reading(name), kind_of(self.table.frame[name].dtype)
        if kind is None:
            raise SegmentError(
                f"{name!r} is of type {self.table.frame[name].dtype}, which cannot be used. Leave it out."
            )
        column = remembered(self.table.frame[name], "continuous", reading)
        declared = kind == "text" and self.roles.levels.get(name) == "continuous"
        return msgspec.structs.replace(column, kind="number") if declared else column

    def _read(self, columns: dict[str, Column]) -> Any:
        special = {
            alias: msgspec.structs.replace(self._stored(name), kind="number") for alias, name in self._weights.items()
        }
        special |= {"t": self._stored(self.roles.target)} if self.roles.target else {}
        return self.backend.read(columns | special or {"v": self._stored(self.table.frame.columns[0])})

    def _weighed(self) -> Any:
        tests = [(nw.col(alias) > 0).fill_null(False) for alias in self._weights]
        return nw.all_horizontal(*tests, ignore_nulls=False) if tests else nw.lit(True)

    def _series(self, name: str, values: pl.Series) -> pl.Series:
        """Distinct values from the engine, in the type that the column has in memory."""
        dtype = self.table.frame[name].dtype
        if dtype == pl.Boolean:
            text = values.str.to_lowercase().str.strip_chars()
            other = ~text.is_in(["true", "false"]).fill_null(False)
            if words := values.filter(other).drop_nulls().to_list():
                self.notes.append(f"{name}: read {quoted(words)} as missing.")
            return (text == "true").set(other, None).alias(name)
        return (values.cast(dtype, strict=False) if dtype.is_numeric() or dtype == pl.Enum else values).alias(name)

    def _learned(self, name: str, series: pl.Series, level: Any, times: Floats) -> Feature:
        if self.table.frame[name].dtype.is_temporal() and level != "continuous":
            raise SegmentError(
                f"On lazy data, the dates in {name!r} can only be continuous. Leave its level undeclared."
            )
        reading = self.table.reading(name)
        reading = replace(
            reading,
            spellings={},
            missing=list(self.table.options.missing) if series.dtype == pl.String else reading.missing,
        )
        feature = learn(series, level, reading, self.roles.orders.get(name), times)
        self.notes += [f"{name}: {note}" for note in feature.notes]
        return replace(feature, declared=name in self.roles.levels)

    def _learn_target(self, classes_only: bool, many_values: bool = False) -> None:
        """One scan gives the target's values, and the rows that lack an outcome or a weight."""
        name, frame, roles = self.roles.target, self._read({}), self.roles
        head = None if name is None else self.table.frame[name]
        amounts = head is not None and (
            many_values
            or roles.levels.get(head.name) == "continuous"
            or (head.name not in roles.levels and head.dtype.is_numeric() and head.n_unique() > _FEW + 1)
        )
        value = nw.lit(0.0) if name is None else nw.when(~nw.col("t").is_null()).then(0.0) if amounts else nw.col("t")
        weights = [nw.col(alias).alias(f"most_{alias}").max() for alias in self._weights]
        grouped = (
            frame.with_columns(value=value, fit=self._weighed()).group_by("value", "fit").agg(*weights, rows=nw.len())
        )
        found = self.backend.collect(grouped.head(4 * MOST_CATEGORIES)).sort("value")
        if found.height == 4 * MOST_CATEGORIES and head is not None:
            if classes_only or not head.dtype.is_numeric() or head.name in roles.levels:
                raise SegmentError(f"The outcome {name!r} has thousands of classes. Group them, or choose another.")
            return self._learn_target(classes_only, many_values=True)
        if any(found[f"most_{alias}"].is_infinite().any() for alias in self._weights):
            raise SegmentError("The weights must be finite numbers. Correct them, or choose another column.")
        self.target, self._class_step, self._class_values, self.centre = NO_TARGET, None, None, 0.0
        lacking = found["value"].is_null().to_numpy()
        if head is not None:
            series = head if amounts else self._series(head.name, found["value"])
            level = "continuous" if many_values else target_level(self.table, series, roles, classes_only)
            if level == "continuous":
                self.target = self._stored(head.name)
                self.centre = float(np.median(known)) if len(known := _finite(head)) else 0.0
            else:
                feature = without_na_class(
                    self._learned(head.name, series, level, found["rows"].to_numpy().astype(float)), roles
                )
                lacking = feature.values() >= len(feature.column.categories)
                usable = ~lacking & found["fit"].to_numpy()
                if usable.any():
                    present = with_present_classes(Sample([], feature.column, feature.values()[usable], None, None))
                    self.target, classes = present.target, np.full(found.height, present.classes)
                    classes[usable] = present.outcome
                    self._class_step, self._class_values = _coding(
                        "t", found["value"].filter(usable), classes[usable], present.classes
                    )
        rows, fit = found["rows"].to_numpy(), found["fit"].to_numpy()
        reasons = {
            f"no value for {name}": lacking,
            f"a missing, zero or negative {listed(self._weights.values(), 'or')}": ~fit & ~lacking,
        }
        self.left_out = {reason: int(rows[flags].sum()) for reason, flags in reasons.items() if flags.any()}
        self.rows = int(rows[fit & ~lacking].sum())
        if not self.rows:
            raise SegmentError(f"No row of {self.table.name} can be used. Check its outcome and its weights.")
        self.moments = Moments(len(self.target.categories), "f" in self._weights, "w" in self._weights)

    def frame(
        self, columns: dict[str, Column], layers: list[dict[str, Step]] | None = None, keep: list[str] | None = None
    ) -> Any:
        """The usable rows, with their outcome as `y`: its class, or its amount about `centre`."""
        frame, weights = self._read(columns), list(self._weights)
        frame = frame.filter(self._weighed()) if weights else frame
        if self._blank is not None:
            frame = frame.filter(~self._blank)
        if self.roles.target and not self._class_step:
            frame = frame.filter(~nw.col("t").is_null()).with_columns(y=nw.col("t") - self.centre)
        elif not self._class_step:
            frame = frame.with_columns(y=nw.lit(0))
        elif isinstance(self._class_step, Lookup):
            frame = frame.filter(nw.col("t").is_in(list(self._class_step.codes)))
        else:
            frame = frame.filter(nw.col("t").is_in(self._class_values))
        first: dict[str, Step] = {"y": self._class_step} if self._class_step else {}
        kept = [*(columns if keep is None else keep), "y", *weights]
        return self.backend.derive(frame, [first, *(layers or [])], kept) if first or layers else frame.select(*kept)

    def learn_columns(self, level_of: LevelRule, wish: Wish, keep_blank_rows: bool) -> None:
        names, named = candidates_of(self.table.frame.columns, self.roles)
        stored: dict[str, Column] = {}
        for i, name in enumerate(names):
            reason = None if name in named else reason_to_set_aside(self.table.frame[name], 0)
            if reason and reason not in ("constant", "empty"):  # only the whole table can show those
                self.set_aside.append(SetAside(name, reason))
            else:
                stored[f"v{i}"] = self._stored(name)
        text = {alias: column for alias, column in stored.items() if column.kind in ("text", "boolean")}
        numbers = {alias: column for alias, column in stored.items() if alias not in text}
        values = self._distinct(text)
        self.histograms = Histograms(self.backend, self.frame(numbers), list(numbers), self.moments, self.by_outcome)

        def wanted(column: Column) -> Callable[[Buckets], Flags]:
            level = self.roles.levels.get(column.name)

            def want(buckets: Buckets) -> Flags:
                every = len(buckets.low) <= (_FEW if level in (None, "continuous") else MOST_CATEGORIES)
                return every | wish(column.name, level is not None, buckets)

            return want

        self.histograms.refine({alias: wanted(column) for alias, column in numbers.items()})
        for alias, column in stored.items():
            if alias in numbers:
                buckets = self.histograms.columns[alias]
                values[alias] = pl.DataFrame({"value": buckets.low, "rows": buckets.rows})
            found = self._known(alias, column, values[alias], level_of, column.name in named)
            (self.set_aside if isinstance(found, SetAside) else self.known).append(found)  # type: ignore[arg-type]
        order = {name: i for i, name in enumerate(names)}
        self.set_aside.sort(key=lambda item: order.get(item.column, -1))
        self.columns = {known.alias: stored[known.alias] for known in self.known}
        if len(self.known) > 1 and not keep_blank_rows and all(known.has_missing for known in self.known):
            self._blank = nw.all_horizontal(*map(_is_missing, self.known), ignore_nulls=False)

    def _distinct(self, text: dict[str, Column]) -> dict[str, pl.DataFrame]:
        if not text:
            return {}
        long = self.frame(text).unpivot(list(text), index=["y"]).filter(~nw.col("value").is_null())
        counted = long.group_by("variable", "value").agg(rows=nw.len())
        most = 2 * MOST_CATEGORIES * len(text)
        found = self.backend.collect(counted.head(most))
        if found.height < most:
            return {alias: found.filter(pl.col("variable") == alias) for alias in text}
        sizes = dict(self.backend.collect(counted.group_by("variable").agg(nw.len())).rows())
        rest = self._distinct(
            {alias: column for alias, column in text.items() if sizes.get(alias, 0) < 2 * MOST_CATEGORIES}
        )
        return {alias: rest.get(alias, found) for alias in text}

    def _known(
        self, alias: str, stored: Column, found: pl.DataFrame, level_of: LevelRule, named: bool
    ) -> Known | SetAside:
        name, head = stored.name, self.table.frame[stored.name]
        is_text = stored.kind in ("text", "boolean")
        series = head.clear() if head.dtype.is_temporal() else self._series(name, found["value"])
        has_missing = found["rows"].sum() < self.rows
        if not named and found.height + has_missing < 2:
            return SetAside(name, "constant" if found.height else "empty")
        level = self.roles.levels.get(name) or level_of(series if is_text or found.height else head)
        if isinstance(level, SetAside):
            return level
        if level == "continuous":
            rows = head if kind_of(head.dtype) != "text" else pl.Series(name, dtype=pl.Float64)
            return Known(alias, Feature(stored, rows, name in self.roles.levels), has_missing=has_missing)
        if found.height > (2 if is_text else 1) * MOST_CATEGORIES - is_text:
            return too_many_categories(name, named)
        feature = self._learned(name, series, level, found["rows"].to_numpy().astype(float))
        size, codes = len(feature.column.categories), feature.values()
        if size > MOST_CATEGORIES:
            return too_many_categories(name, named)
        if not named and len(set(codes.tolist()) | ({size} if has_missing else set())) < 2:
            return SetAside(name, "constant" if size else "empty")
        if is_text:
            step: Step = Lookup(alias, dict(zip(found["value"], codes.tolist(), strict=True)), size)
            return Known(alias, feature, step, has_missing or bool((codes == size).any()))
        return Known(
            alias, feature, Intervals(alias, found["value"].to_numpy()[:-1], np.append(codes, size)), has_missing
        )

    def totals(self) -> Floats:
        """Classes x sums, over the usable rows."""
        frame, by_class = self.frame(self.columns if self._blank is not None else {}, keep=[]), self.moments.classes > 0
        grouped = frame.with_columns(group=nw.col("y") if by_class else nw.lit(0)).group_by("group")
        found = self.backend.collect(grouped.agg(rows=nw.len(), **self.moments.sums()))
        sums = np.zeros((self.moments.classes or 1, self.moments.width))
        sums[found["group"].to_numpy().astype(int)] = self.moments.of(found)
        if not found.height or not np.isfinite(sums).all():
            raise SegmentError(f"{self.table.name} has no usable rows, or an infinite outcome. Check the data.")
        if blank := self.rows - int(found["rows"].sum()):
            self.left_out["no value for any predictor"] = blank
        return sums

    def sample(self, totals: Floats) -> Sample:
        """A row for each class, which is all that the settings, the event and the priors need."""
        outcome = np.arange(len(totals), dtype=np.uint8) if self.moments.classes else np.array([self.centre])
        weight = totals[:, 1] / np.maximum(totals[:, 0], 1e-300) if self.moments.weight else None
        return Sample([known.feature for known in self.known], self.target, outcome, totals[:, 0], weight)

    def omissions(self) -> Omissions:
        used = [self.target.name, *(known.feature.column.name for known in self.known)]
        # The first rows' other notes hold counts, which would be wrong for the whole table.
        notes = [
            f"{name}: {note}"
            for name in used
            for note in self.table.reading(name).notes
            if note.startswith("read this text")
        ]
        if declared := self.table.options.missing:
            notes.append(f"Read {quoted(declared)} as missing, as you asked.")
        notes = [*self.table.notes, *notes, *dict.fromkeys(self.notes), *sorted(self.backend.notes)]
        return Omissions(self.left_out, self.set_aside, notes)


def _finite(series: pl.Series) -> Floats:
    values = numbers_of(series) if series.dtype.is_numeric() else np.empty(0)
    return values[np.isfinite(values)]


def _coding(source: str, values: pl.Series, codes: Any, missing: int) -> tuple[Step, Any]:
    """The step from a target's values to its classes; for numbers, also the values that are classes."""
    if values.dtype == pl.String:
        return Lookup(source, dict(zip(values, codes.tolist(), strict=True)), missing), None
    return Intervals(source, values.to_numpy()[:-1], np.append(codes, missing)), values.to_list()


def _is_missing(known: Known) -> Any:
    if not isinstance(known.step, Lookup):
        return nw.col(known.alias).is_null()
    words = [text for text, code in known.step.codes.items() if code == known.step.missing]
    return (
        nw.col(known.alias).is_null() | nw.col(known.alias).is_in(words).fill_null(False)
        if words
        else nw.col(known.alias).is_null()
    )
