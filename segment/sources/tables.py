"""Lazy data as a table for the verbs. It holds only a few rows, and asks its engine for the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from segment.base.arrays import Flags
from segment.base.errors import SegmentError
from segment.base.wording import listed
from segment.base.work import announced
from segment.binning.fitting import SortedRows, Wanted
from segment.binning.verb import BinningSource
from segment.columns.encoding import Feature
from segment.columns.leakage import leak_notes
from segment.columns.roles import LevelRule, Roles
from segment.columns.sample import Omissions, draw_sample
from segment.columns.screening import inferred_level, sample_of
from segment.io.interpretation import interpret, with_codes
from segment.io.lazy import drawn, fetch, is_lazy, needs_rows, scan
from segment.io.reading import read_options
from segment.io.table import ReadOptions, Table, refuse_patterns
from segment.io.values import kind_of
from segment.registry.contracts import Splitter
from segment.trees.options import TreeOptions
from segment.trees.verb import TreeSource

Verb = TypeVar("Verb", bound=Callable[..., Any])
_HEAD_ROWS = 20_000
_MOST_EXACT_VALUES = 200_000


@dataclass
class LazyTable(Table):
    native: Any = None

    def _survey(self, roles: Roles, classes_only: bool, by_outcome: bool) -> Any:
        from segment.sources.backends import backend_of
        from segment.sources.survey import Survey

        return Survey(backend_of(self.native, self), with_codes(self, roles.nominal), roles, classes_only, by_outcome)

    def tree_source(self, roles: Roles, splitter: Splitter, options: TreeOptions) -> TreeSource:
        from segment.sources.searching import FINE_BINS, EngineSearch, FineBinSearch, holding_ranks

        by_rows = splitter.input == "rows"
        if (by_rows and not (splitter.works_on_bins and splitter.batch)) or options.prune is not None:
            raise needs_rows(
                splitter.title or splitter.name if options.prune is None else "Pruning by cross-validation"
            )
        intervals, survey = FINE_BINS if by_rows else options.intervals, self._survey(roles, False, False)
        survey.learn_columns(inferred_level, lambda name, declared, buckets: holding_ranks(buckets, intervals), False)
        totals = survey.totals()
        notes = []
        if by_rows:
            notes.append(
                f"The data is lazy, so {splitter.title or splitter.name} searched up to {FINE_BINS} fine bins of each "
                "number, and kept no surrogates: missing values go to the larger child."
            )
        search = partial(FineBinSearch if by_rows else EngineSearch, survey, totals)
        return TreeSource(
            survey.sample(totals),
            self._omissions(survey),
            notes,
            lambda s, m, task, _: search(s, m, task, intervals),
            False,
        )

    def _omissions(self, survey: Any) -> Omissions:
        omissions: Omissions = survey.omissions()
        if survey.roles.target:
            omissions.cautions.extend(self._leaks(survey.roles, [known.feature.column.name for known in survey.known]))
        return omissions

    def _leaks(self, roles: Roles, columns: list[str]) -> list[str]:
        """Judged on the rows that are held."""
        head = Roles(
            roles.target,
            tuple(columns),
            levels=roles.levels,
            orders=roles.orders,
            frequency=roles.frequency,
            event=roles.event,
        )
        try:
            return leak_notes(draw_sample(self, head, classes_only=True)[0])
        except SegmentError:  # they have no usable outcome
            return []

    def binning_source(
        self, roles: Roles, classes_only: bool, level_of: LevelRule, wanted: Callable[[str], Wanted]
    ) -> BinningSource:
        from segment.sources.histograms import Buckets
        from segment.sources.searching import holding_ranks

        def wish(name: str, declared: bool, buckets: Buckets) -> Flags:
            prebins, points = wanted(name)
            if prebins is None:  # every value, while they are few enough
                flags = np.full(
                    len(buckets.low),
                    buckets.rows.sum() <= _MOST_EXACT_VALUES or len(buckets.low) < _MOST_EXACT_VALUES / 4096,
                )
                flags[:1] = flags[-1:] = True
            else:
                flags = holding_ranks(buckets, prebins)
            for point in points:
                flags |= (buckets.low <= point) & (point <= buckets.high)
            return flags

        survey = self._survey(roles, classes_only, True)
        survey.learn_columns(level_of, wish, True)
        totals = survey.totals()
        rows = _stand_ins(survey, totals)
        coarse = [
            k.feature.column.name
            for k in survey.known
            if not k.step
            and wanted(k.feature.column.name).prebins is None
            and survey.histograms.columns[k.alias].open.any()
        ]
        note = f"The data is lazy, so the cuts of {listed(coarse)} lie between fine bins, each 0.4% of its value wide."
        notes = [note] if coarse else []
        return BinningSource(
            survey.sample(totals), self._omissions(survey), notes, lambda feature: rows[feature.column.name]
        )


def _stand_ins(survey: Any, totals: Any) -> Mapping[str, SortedRows]:
    """Weighted rows that have each column's table, with one more scan for all the categorical columns."""
    import narwhals as nw

    from segment.sources.moments import stand_in_rows

    moments, steps = survey.moments, {f"c_{known.alias}": known.step for known in survey.known if known.step}
    if steps:
        frame = survey.frame(survey.columns, [steps], list(steps)).with_columns(nw.col(*steps).cast(nw.Int64))
        grouped = frame.unpivot(list(steps), index=moments.carried).group_by(
            "variable", "value", *(["y"] if moments.classes else [])
        )
        result = survey.backend.collect(grouped.agg(**moments.sums()))
    found = {}
    for known in survey.known:
        feature: Feature = known.feature
        if known.step:
            part, size = result.filter(result["variable"] == f"c_{known.alias}"), len(feature.column.categories) + 1
            low = high = np.arange(size)
            sums = np.zeros((size, *totals.shape))
            sums[part["value"].to_numpy(), part["y"].to_numpy().astype(int) if moments.classes else 0] = moments.of(
                part
            )
        else:
            buckets = survey.histograms.columns[known.alias]
            missing = (totals - buckets.sums.sum(0)) * known.has_missing
            missing[missing[:, 0] < 1e-9 * totals[:, 0]] = 0
            low, high, sums = (
                np.append(buckets.low, np.nan),
                np.append(buckets.high, np.nan),
                np.concatenate([buckets.sums, missing[None]]),
            )
        row, outcome, frequency, _ = stand_in_rows(moments.cells(sums), moments.classes, False)
        found[feature.column.name] = SortedRows(low[row], outcome, frequency, moments.classes, high[row])
    return found


def lazy_table(data: Any, options: ReadOptions) -> LazyTable:
    native, blank = scan(data, options)
    rows = fetch(native.limit(_HEAD_ROWS))
    refuse_patterns(rows.columns, blank.name)
    # The first rows can mislead about the type of text, and say nothing of a column that starts blank.
    unknown = not blank.typed or any(not sample_of(series).count() for series in rows if kind_of(series.dtype))
    if unknown and rows.height == _HEAD_ROWS:
        with announced("Scanning the data for its types"):
            rows = drawn(native, _HEAD_ROWS)[0]
    head = interpret(replace(blank, frame=rows))
    return LazyTable(**vars(head), native=native)


def also_on_engines(verb: Verb) -> Verb:
    """A verb that works from count tables, made to take lazy data too."""

    @wraps(verb)
    def anywhere(data: Any, *arguments: Any, **keywords: Any) -> Any:
        if is_lazy(data) and keywords.get("sample") is None:
            data = lazy_table(data, read_options(keywords))
        return verb(data, *arguments, **keywords)

    return cast(Verb, anywhere)
