"""How a tree's flags fall on groups of people, on held-out rows."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import combinations
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.coarsening import in_words, roughly
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.base.page import Sheet, headings_for
from segment.base.tabulating import frame_of, whole_counts
from segment.base.wording import percent
from segment.columns.divisions import Test, branch
from segment.columns.encoding import points_on
from segment.columns.ranks import bin_by_rank
from segment.columns.roles import resolve_names
from segment.columns.sample import Sample
from segment.columns.splits import values_of
from segment.io.table import Table
from segment.io.values import share_of
from segment.outcomes.masking import protected_counts
from segment.outcomes.ranking import wilson
from segment.outcomes.totals import Totals
from segment.sources.memory_counting import MemoryCounter
from segment.trees.nodes import GrownTree
from segment.trees.record import TreeRecord
from segment.trees.tables import TreeTables
from segment.trees.training import column_of

_MOST_GROUPS = 200
_USUAL_TOP = 0.2
_WORTH_SAYING = 0.1  # a gap in shares
_SHARES = ("flagged", "recall", "false_positive_rate")


class _Groups:
    """One column's groups, with the sums of all their held-out rows and of the flagged ones."""

    def __init__(self, record: TreeRecord, table: Table, name: str, cuts: Any) -> None:
        feature = column_of(table, name, record)
        self.column, values = feature.column, feature.values()
        if self.column.is_categorical and cuts is not None:
            raise SegmentError(f"{name!r} has categories, so it takes no cuts. Give just its name.")
        if self.column.is_categorical:
            self.codes, self.names = values.astype(np.intp), [*self.column.words, "missing"]
        else:
            bins = bin_by_rank(values, None, 4, keep_few_apart=True)
            own = (bins.cut_after(code, self.column.kind) for code in range(len(bins.tops) - 1))
            points = tuple(own) if cuts is None else points_on(self.column, cuts)
            test = Test(name, points, missing=len(points) + 1)
            self.codes = test.place(values, self.column).astype(np.intp)
            self.names = [branch(test, child, self.column, brief=True).values() for child in range(test.children)]
        if len(self.names) > _MOST_GROUPS:
            raise SegmentError(f"{name!r} has over {_MOST_GROUPS} groups. Choose a column that has fewer.")
        self.cells, self.flagged = np.zeros((2, len(self.names), len(record.nodes[0].outcome.cells)))
        self.predicted = np.zeros(len(self.names))


class Audit:
    def __init__(self, record: TreeRecord, table: Table, by: Any, cutoff: Any, top: Any, cases: float) -> None:
        if cutoff is not None and top is not None:
            raise SegmentError("Give either cutoff= or top=, not both.")
        self.tree, self.cutoff = record.grown(), None if cutoff is None else _number("cutoff", cutoff)
        if self.tree.response.is_rate and not 0 <= (self.cutoff or 0) <= 1:
            raise SegmentError(f"cutoff= is a chance from 0 to 1, such as 0.3, not {cutoff!r}.")
        self.top = _USUAL_TOP if top is None else _number("top", top)
        if not self.top > 0:
            raise SegmentError(f"top= is a share such as 0.1, or a number of cases, not {top!r}.")
        self.top = min(self.top / cases if self.top >= 1 else self.top, 1)
        cuts = by if isinstance(by, Mapping) else dict.fromkeys(resolve_names(table, by))
        self.groups = [_Groups(record, table, table.resolve(name), own) for name, own in cuts.items()]

    def add(self, tree: GrownTree, sample: Sample) -> None:
        if not self.groups:
            return
        response, nodes, centre = self.tree.response, len(tree.nodes), self.tree.totals.centre[0]
        counter, leaf = MemoryCounter(sample, response), tree.assign(values_of(sample.features), len(sample))[0]
        estimate = np.nan_to_num(response.estimate(tree.totals))
        flag = self._flags(
            response.aim * estimate, response.size(counter.totals(counter.sums(None, centre, leaf, nodes), centre))
        )
        for own in self.groups:
            codes: Ints = own.codes if sample.rows is None else own.codes[sample.rows]
            cells = counter.sums(None, centre, codes * nodes + leaf, len(own.names) * nodes)
            own.predicted += response.size(counter.totals(cells, centre)).reshape(-1, nodes) @ estimate
            own.cells += cells.reshape(len(own.names), nodes, -1).sum(1)
            own.flagged += flag @ cells.reshape(len(own.names), nodes, -1)

    def _flags(self, score: Floats, size: Floats) -> Floats:
        """The share of each node that is flagged. Segments that tie for the last place share it, as a draw would."""
        if self.cutoff is not None:
            return (score >= self.tree.response.aim * self.cutoff).astype(float)
        _, rank = np.unique(-score, return_inverse=True)
        tied = np.bincount(rank, size)
        return np.asarray(
            ((self.top * size.sum() - (tied.cumsum() - tied)) / np.maximum(tied, 1e-300)).clip(0, 1)[rank]
        )

    def result(self) -> Contents | None:
        if not self.groups:
            return None
        response = self.tree.response
        rule = f"the {percent(self.top, 0)} ranked highest"
        if self.cutoff is not None:
            side = "more" if response.aim > 0 else "less"
            rule = f"a predicted {response.label} of {response.show(self.cutoff)} or {side}"
        with np.errstate(invalid="ignore", divide="ignore"):
            frame = pl.concat([self._frame(own) for own in self.groups], how="vertical_relaxed")
        return Contents(frame=frame, rule=rule, titles={own.column.name: own.column.title for own in self.groups})

    def _frame(self, own: _Groups) -> pl.DataFrame:
        response, centre = self.tree.response, np.full(len(own.names), self.tree.totals.centre[0])
        every, flagged = (Totals(c[:, : response.strata].sum(1), c, centre) for c in (own.cells, own.flagged))
        estimate, size, n = response.estimate(every), response.size(every), response.effective_n(every)
        figures = {response.measure: estimate, **dict(zip(("low", "high"), response.interval(every), strict=True))}
        share, among = response.size(flagged) / size, np.nan_to_num(response.estimate(flagged))
        shares = {"flagged": (share, n)}
        if response.is_rate:
            shares["recall"] = (share * among / estimate, n * estimate)
            shares["false_positive_rate"] = (share * (1 - among) / (1 - estimate), n * (1 - estimate))
        figures["predicted"] = own.predicted / size
        for name, (value, cases) in shares.items():
            low, high = np.where(np.isnan(value), np.nan, wilson(value := value.clip(0, 1), cases))
            figures |= {name: value, f"{name}_low": low, f"{name}_high": high}
        least = [min(filter(None, protected_counts(response, every[[at]])), default=0) for at in range(len(size))]
        frame = frame_of(column=[own.column.name] * len(size), group=own.names, n=whole_counts("n", every.n), **figures)
        return frame.with_columns(least=pl.Series(least, dtype=pl.Float64)).filter(pl.col("n") > 0)


def _number(name: str, value: Any) -> float:
    try:
        return float(share_of(value))
    except (TypeError, ValueError):
        raise SegmentError(f"{name}= takes a number, not {value!r}.") from None


def group_tables(view: TreeTables) -> dict[str, Callable[[], pl.DataFrame]]:
    return {"groups": partial(groups["frame"].drop, "least")} if (groups := view.record.groups) else {}


def _shown(view: TreeTables, groups: Contents) -> pl.DataFrame:
    """Under a mask, without the groups that have a small count."""
    frame: pl.DataFrame = groups["frame"].filter(pl.col("least") >= view.min_cell)
    return frame.drop("least").with_columns(pl.col("column").replace(groups["titles"]))


def _spelt(view: TreeTables, share: float) -> str:
    """Under a mask it is rounded far enough that no count follows from it."""
    return f"about {round(20 * share) / 20:.0%}" if view.min_cell else percent(share, 0)


def group_sheets(view: TreeTables) -> list[Sheet]:
    if not (groups := view.record.groups):
        return []
    frame, response = _shown(view, groups), view.response
    shares = [name for name in frame.columns[3:] if response.is_share or name.startswith(_SHARES)]
    about = f"Flagged means {groups['rule']}."
    if response.is_rate:
        about += (
            f" Recall is the share flagged of those with {response.subject}, and false positives that of the others."
        )
    if view.min_cell:
        about += " Groups with a small count are left out."
        frame = frame.select(name for name in frame.columns if not name.endswith(("low", "high")))
        frame = frame.with_columns(
            in_words(
                s.name,
                [
                    _spelt(view, v)
                    if s.name in shares and v is not None
                    else roughly(v, view.min_cell, False, s.name == "n")
                    for v in s
                ],
            )
            for s in frame[:, 2:]
        )
    shown = [name for name in frame.columns if not name.endswith(("_low", "_high")) or name.startswith("recall")]
    headings = headings_for(shown, recall_low="95% from", recall_high="to", false_positive_rate="False positives")
    return [Sheet("groups", "Groups (held out)", frame, about, shares, headings, printed=True)]


def group_findings(view: TreeTables) -> list[str]:
    """A gap is named if it is 10 points or more, and beyond chance for the number of pairs compared."""
    if not (groups := view.record.groups):
        return []
    response, found = view.response, []
    name, whom = ("recall", f"those with {response.subject}") if response.is_rate else ("flagged", "cases")
    for (column,), own in _shown(view, groups).group_by("column", maintain_order=True):
        rows = own.drop_nulls(name).sort(name, descending=True).to_dicts()
        pairs = list(combinations(rows, 2))
        wider = NormalDist().inv_cdf(1 - 0.025 / max(len(pairs), 1)) / 1.96
        clear = [
            (a[name] - b[name], a, b)
            for a, b in pairs
            if a[name] - b[name]
            > max(_WORTH_SAYING, wider * np.hypot(a[name] - a[f"{name}_low"], b[f"{name}_high"] - b[name]))
        ]
        if clear:
            _, a, b = max(clear, key=lambda gap: gap[0])
            found.append(
                f"Flagging {groups['rule']} reaches {_spelt(view, a[name])} of {whom} where {column} is {a['group']}, "
                f"but {_spelt(view, b[name])} where it is {b['group']}."
            )
        elif pairs:
            found.append(_no_clear_gap(view, f"Flagging {groups['rule']} reaches", whom, column, rows, name))
        wider = NormalDist().inv_cdf(1 - 0.025 / max(own.height, 1)) / 1.96
        for row in own.drop_nulls("low").iter_rows(named=True) if response.is_rate else ():
            rate = row[response.measure]
            gap, end = row["predicted"] - rate, "high" if row["predicted"] > rate else "low"
            if abs(gap) > max(_WORTH_SAYING / 2, wider * abs(row[end] - rate)):
                found.append(
                    f"Where {column} is {row['group']}, the tree predicts {_spelt(view, row['predicted'])}, but the "
                    f"{response.label} is {_spelt(view, rate)}."
                )
    return found


def _no_clear_gap(view: TreeTables, opening: str, whom: str, column: Any, rows: list[dict[str, Any]], name: str) -> str:
    """`rows` are the groups, from the most reached to the least."""
    most, least = rows[0], rows[-1]
    if not most[name]:
        return f"{opening} none of {whom}, so it tells nothing of {column}. Flag more."
    if most[name] - least[name] <= _WORTH_SAYING:
        return f"{opening} {_spelt(view, least[name])} to {_spelt(view, most[name])} of {whom}, by group of {column}."
    return (
        f"{opening} {_spelt(view, most[name])} of {whom} where {column} is {most['group']}, and "
        f"{_spelt(view, least[name])} where it is {least['group']}. There are too few to tell that from chance."
    )
