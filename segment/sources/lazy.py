"""Rows that stay in an engine. The first of them are held too, to judge types, identifiers and leaks by."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import narwhals as nw
import numpy as np
import polars as pl

from segment.base.arrays import Flags, Floats
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import quoted
from segment.base.work import announced
from segment.columns.column import Column
from segment.columns.encoding import Feature, conform, remembered
from segment.columns.roles import Roles
from segment.columns.sample import Census, Sample
from segment.columns.screening import MOST_CATEGORIES, distinct_up_to, sample_of, unusable_type
from segment.io.interpretation import interpret
from segment.io.lazy import drawn, fetch, scan
from segment.io.table import ReadOptions, refuse_patterns
from segment.io.values import is_whole, kind_of
from segment.outcomes.response import Response
from segment.sources.backends import backend_of
from segment.sources.counting import Counter
from segment.sources.histograms import Buckets, Histograms, holding_ranks
from segment.sources.lazy_counting import LazyCounter
from segment.sources.memory import Condition, Profile, Ranks, Source
from segment.sources.steps import Intervals, Lookup, Step

_HEAD_ROWS = 20_000
_FEW = 10
_MOST_EXACT_VALUES = 200_000


class LazySource(Source):
    """In a scan, column i is `v{i}` as it is read, and `c{i}` as its codes."""

    in_memory = False

    def __init__(self, data: Any, options: ReadOptions) -> None:
        native, blank = scan(data, options)
        rows = fetch(native.limit(_HEAD_ROWS))
        refuse_patterns(rows.columns, blank.name)
        # The first rows can mislead about the type of text, and say nothing of a column that starts blank.
        unknown = not blank.typed or any(not sample_of(series).count() for series in rows if kind_of(series.dtype))
        if unknown and rows.height == _HEAD_ROWS:
            with announced("Scanning the data for its types"):
                rows = drawn(native, _HEAD_ROWS)[0]
        super().__init__(interpret(replace(blank, frame=rows)))
        for reading in self.table.readings.values():
            reading.notes = []  # their counts would be wrong for the whole table
        self.table.notes += [f"Read {quoted(options.missing)} as missing, as you asked."] * bool(options.missing)
        self.backend, self.number = backend_of(native, blank), {name: i for i, name in enumerate(rows.columns)}
        self.notes = self.backend.notes
        self.buckets: dict[str, Buckets] = {}
        self._stored: dict[str, Column] = {}  # how the engine is to read each
        self._distinct: dict[str, pl.Series] = {}  # as the engine gives them
        self._learned: dict[str, Feature] = {}  # with a code for each of those
        self._conditions: list[tuple[str, Sequence[str], Condition]] = []
        self._in_use = 0

    def step(self, name: str) -> Step:
        """To a categorical column's codes."""
        values, feature, source = self._distinct[name], self._learned[name], f"v{self.number[name]}"
        codes, missing = feature.values()[values.is_not_null().to_numpy()], len(feature.column.categories)
        if values.dtype == pl.String:
            return Lookup(source, dict(zip(values.drop_nulls(), codes.tolist(), strict=True)), missing)
        return Intervals(
            source, values.drop_nulls().to_numpy()[:-1], np.append(codes if len(codes) else missing, missing)
        )

    def encoded(self, name: str) -> str:
        return f"{'c' if name in self._learned else 'v'}{self.number[name]}"

    def scanned(self, read: Sequence[str], coded: Sequence[str] = (), filtered: bool = True) -> Any:
        """The rows in use, with the columns `read` as they are, and those `coded` as they are held."""
        coded = list(dict.fromkeys([*coded, *(name for _, names, _ in self._conditions for name in names)]))
        names = list(dict.fromkeys([*read, *coded])) or self.table.frame.columns[:1]
        frame = self.backend.read({f"v{self.number[name]}": self._as_stored(name) for name in names})
        if steps := {self.encoded(name): self.step(name) for name in coded if name in self._learned}:
            frame = self.backend.derive(
                frame, [steps], list(dict.fromkeys([*(f"v{self.number[n]}" for n in read), *map(self.encoded, coded)]))
            )
        return frame.filter(*self._tests()) if filtered and self._conditions else frame

    def _tests(self) -> list[Any]:
        return [
            test({name: nw.col(self.encoded(name)) for name in names}).fill_null(False)
            for _, names, test in self._conditions
        ]

    def _as_stored(self, name: str) -> Column:
        if name not in self._stored:
            if reason := unusable_type(self.table.frame[name]):
                raise SegmentError(f"The column {name!r} cannot be read: {reason}. Convert it or leave it out.")
            self._stored[name] = remembered(self.table.frame[name], "continuous", self.table.reading(name))
        return self._stored[name]

    def profile(self, names: Sequence[str], roles: Roles, ranks: Callable[[str], Ranks] | None) -> dict[str, Profile]:
        for name in names:
            if self._as_stored(name).kind == "text" and roles.levels.get(name) == "continuous":
                self._stored[name] = msgspec.structs.replace(self._stored[name], kind="number")
        text = [name for name in names if self._stored[name].kind in ("text", "boolean")]
        numbers = [name for name in names if name not in text and (ranks or self._may_have_categories(name, roles))]
        counts = self._counted_text(text) | self._counted_numbers(numbers, roles, ranks)
        found = {name: Profile(self.frame[name], self.table.reading(name), complete=False) for name in names}
        for name, (values, times, complete) in counts.items():
            self._distinct[name], reading = values, replace(self.table.reading(name), spellings={})
            if self.frame[name].dtype == pl.String:  # its spellings are judged afresh, on all the rows
                reading.missing = list(self.table.options.missing) if name in text else reading.missing
            found[name] = Profile(self._typed(name, values), reading, times, complete)
        return found

    def _may_have_categories(self, name: str, roles: Roles) -> bool:
        level = roles.levels.get(name)
        return level != "continuous" if level else distinct_up_to(self.frame[name], _FEW) <= _FEW

    def _counted_text(self, names: list[str]) -> dict[str, tuple[pl.Series, Any, bool]]:
        """Without those that have far too many values."""
        if not names:
            return {}
        aliases = {f"v{self.number[name]}": name for name in names}
        found = self.backend.tallied(self.scanned(names), list(aliases), 2 * MOST_CATEGORIES)
        parts = {aliases[alias]: part.sort("value") for alias, part in found.items()}
        return {name: (part["value"], part["rows"].to_numpy().astype(float), True) for name, part in parts.items()}

    def _counted_numbers(
        self, names: list[str], roles: Roles, ranks: Callable[[str], Ranks] | None
    ) -> dict[str, tuple[pl.Series, Any, bool]]:
        def wanted(name: str, buckets: Buckets) -> Flags:
            """Every value while they could be categories, and otherwise those that `ranks` asks for."""
            few = len(buckets.low) <= (
                _FEW if roles.levels.get(name, "continuous") == "continuous" else MOST_CATEGORIES
            )
            flags = np.full(len(buckets.low), few)
            intervals, points, _, spread = ranks(name) if ranks else Ranks(1)
            if intervals is None:
                flags |= buckets.rows.sum() <= _MOST_EXACT_VALUES or len(flags) < _MOST_EXACT_VALUES / 4096
                flags[:1] = flags[-1:] = True
            for point in points:
                flags |= (buckets.low <= point) & (point <= buckets.high)
            return np.asarray(flags | holding_ranks(buckets, intervals or 1, spread))

        if not names:
            return {}
        aliases, weighted = {f"v{self.number[n]}": n for n in names}, bool(ranks and ranks(names[0]).weighted)
        by = [name for name in (roles.weights if weighted else [roles.frequency]) if name in self.held]
        frame = self.scanned(names, by)
        histograms = Histograms(self.backend, frame, list(aliases), list(map(self.encoded, by)), weighted)
        found = {}
        for alias, buckets in histograms.refined(lambda alias, buckets: wanted(aliases[alias], buckets)).items():
            self.buckets[aliases[alias]], missing = buckets, max(self._in_use - buckets.rows.sum(), 0)
            values = pl.Series(buckets.low).extend_constant(None, int(missing > 0))
            found[aliases[alias]] = values, np.append(buckets.rows, missing)[: len(values)], not buckets.open.any()
        return found

    def _typed(self, name: str, values: pl.Series) -> pl.Series:
        """An engine's text or numbers, in the type that the column has in memory."""
        dtype = self.frame[name].dtype
        if dtype == pl.Boolean:
            text = values.str.to_lowercase().str.strip_chars()
            other = ~text.is_in(["true", "false"]).fill_null(False)
            if words := values.filter(other).drop_nulls().to_list():
                self.notes[name, "unread"] = Note(f"read {quoted(words)} as missing.", "unread", name)
            values = (text == "true").set(other, None)
        elif dtype.is_temporal():
            scale = 1 if dtype == pl.Date else 1e9 if dtype == pl.Time else 1e6
            kind = pl.Datetime("us") if dtype == pl.Datetime else pl.Duration("us") if dtype == pl.Duration else dtype
            values = (values * scale).round().cast(pl.Int64).cast(kind)
        return (values.cast(dtype, strict=False) if dtype.is_integer() or dtype == pl.Enum else values).alias(name)

    def holds_counts(self, frequency: Feature) -> bool:
        if not super().holds_counts(frequency):
            return False
        value = nw.col("v")
        odd = self.backend.read({"v": frequency.column}).filter(value > 0, (value - value.round()).abs() > 1e-9 * value)
        return self.backend.collect(odd.head(1)).is_empty()

    def distinct(self, name: str, most: int) -> Floats:
        rows, value = self.scanned([name]), nw.col(self.encoded(name))
        found = self.backend.collect(rows.select(value).unique().head(most + 1)).to_series().to_numpy()
        if len(found) > most:
            ends = rows.filter(value > 0).select(least=value.min(), last=value.max())
            found = np.append(found, self.backend.collect(ends).to_numpy())
        return np.unique(found)

    def least_if_whole(self, number: Feature) -> float | None:
        """Judged by the rows at hand, and by the ends of every bucket."""
        buckets = self.buckets.get(number.column.name)
        if buckets is None or super().least_if_whole(number) is None:
            return None
        return float(buckets.low[0]) if is_whole(pl.Series(np.append(buckets.low, buckets.high))) else None

    def hold(self, feature: Feature) -> None:
        column = feature.column
        if column.is_categorical:
            self._learned[column.name] = feature
            feature = replace(feature, data=conform(column, replace(self.table, frame=self.frame)).data)
        else:
            self._stored[column.name] = column
        super().hold(feature)

    def recode(self, name: str, change: Callable[[Feature], Feature]) -> None:
        super().recode(name, change)
        self._learned[name] = change(self._learned[name])

    def require(self, reason: str, names: Sequence[str], condition: Condition) -> None:
        super().require(reason, names, condition)
        self._conditions.append((reason, names, condition))

    def census(self, roles: Roles) -> Census:
        """One scan, by the first condition that each row fails."""
        target = self._learned.get(roles.target or "")
        frame, failed = self.scanned([], [roles.frequency] if roles.frequency else [], filtered=False), nw.lit(-1)
        for i, test in reversed(list(enumerate(self._tests()))):
            failed = nw.when(test).then(failed).otherwise(i)
        frame = frame.with_columns(
            failed=failed, code=nw.col(self.encoded(target.column.name)) if target else nw.lit(0)
        )
        cases = nw.col(self.encoded(roles.frequency)).sum() if roles.frequency else nw.len()
        found = self.backend.collect(frame.group_by("failed", "code").agg(rows=nw.len(), cases=cases))
        lost = {reason: int(found.filter(failed=i)["rows"].sum()) for i, (reason, _, _) in enumerate(self._conditions)}
        self.left_out, kept = {reason: n for reason, n in lost.items() if n}, found.filter(failed=-1)
        self._in_use, size = int(kept["rows"].sum()), len(target.column.categories) if target else 1
        return Census(
            *(
                np.bincount(kept["code"].to_numpy(), kept[part].to_numpy(), size).astype(float)
                for part in ("rows", "cases")
            )
        )

    def counter(self, sample: Sample, roles: Roles, response: Response | None) -> Counter:
        return LazyCounter(self, sample, roles, response)
