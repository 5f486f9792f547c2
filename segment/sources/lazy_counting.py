"""Counting in an engine: one scan for a level of a tree or for a whole binning. A node's members are its number.

An outcome that is searched by scores takes a second scan for each level, for the children's full sums.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, Protocol

import narwhals as nw
import numpy as np

from segment.base.arrays import Floats, Ints
from segment.columns.divisions import Test
from segment.columns.ranks import Bins, bin_starts, running_cases
from segment.columns.roles import Roles
from segment.columns.sample import Sample
from segment.columns.splits import Split
from segment.outcomes.response import Response
from segment.outcomes.totals import Summary
from segment.sources.backends import Backend
from segment.sources.counting import Binned, Counter, Division, Ladder, Runs, Scores, packs_of, scored_addends
from segment.sources.histograms import Buckets
from segment.sources.steps import Intervals, Listed, Route, Step

_MOST_JOINT_CELLS = 30_000


class Engine(Protocol):
    backend: Backend
    buckets: dict[str, Buckets]
    number: dict[str, int]

    def step(self, name: str) -> Step: ...
    def encoded(self, name: str) -> str: ...
    def scanned(self, read: Sequence[str], coded: Sequence[str]) -> Any: ...


class LazyCounter(Counter):
    def __init__(self, source: Engine, sample: Sample, roles: Roles, response: Response | None) -> None:
        super().__init__(sample, response)
        self.source, self.roles, self.names = source, roles, list(self.position)
        self.whole: Floats | None = None
        self._codes: Any = None

    def _binned(self, intervals: int) -> list[Bins | None]:
        self._codes = None

        def bins_of(buckets: Buckets, keep_few_apart: bool) -> Bins:
            starts = bin_starts(buckets.low, buckets.below, intervals, keep_few_apart)
            return Bins(
                np.empty(0, np.uint8), np.append(buckets.high[starts - 1], buckets.high[-1:]), buckets.low[starts]
            )

        return [
            None if f.column.is_categorical else bins_of(self.source.buckets[f.column.name], not f.declared)
            for f in self.sample.features
        ]

    def root(self) -> tuple[int, Summary]:
        self._routes: dict[int, tuple[str, Ints]] = {}
        self._sums: dict[int, tuple[float, list[Floats]]] = {}  # each open node's centre, and its tables in full
        self._nodes = 1
        if self.whole is None:
            self.whole = self._tabulated({}, [], {}, 1)[0][0, 0]
        return 0, self.summary(self.whole, self.centre)

    def _tables(self, members: Sequence[int], centres: Floats, scores: Scores) -> list[Floats]:
        found = self._by_node(members, centres, self.sizes, scores) if self.names else []
        self._sums |= {node: (centres[slot], [table[slot] for table in found]) for slot, node in enumerate(members)}
        return [table[..., : self.width] for table in found]

    def _by_node(self, members: Sequence[int], centres: Floats, sizes: list[int], scores: Scores = ()) -> list[Floats]:
        slots, about = np.full(self._nodes, -1.0), np.zeros(self._nodes)
        slots[list(members)], about[list(members)] = np.arange(len(members)), centres
        routed = {"slot": Route(self._routes, slots.tolist())}
        routed |= {"centre": Route(self._routes, about.tolist())} if self.response and self.response.centred else {}
        steps = {
            name: Intervals(f"v{self.source.number[name]}", bins.tops[:-1], np.arange(size))
            if bins
            else self.source.step(name)
            for name, bins, size in zip(self.names, self.bins, self.sizes, strict=True)
        }
        return self._tabulated(steps, sizes, routed, len(members), scores)

    def _tabulated(
        self, steps: Mapping[str, Step], sizes: list[int], routed: Mapping[str, Step], nodes: int, scores: Scores = ()
    ) -> list[Floats]:
        """For each of the `sizes`, nodes x codes x full cells or summed scores; without any, one table of one code."""
        source, roles = self.source, self.roles
        special = [*roles.outcome.values(), *roles.weights]
        coded = {f"p{p}": step for p, step in enumerate(steps.values())}
        placed = {
            f"g{i}": Intervals(source.encoded(roles.outcome[role]), grid, np.arange(len(grid) + 2))
            for i, (role, grid) in enumerate(self.grids.items())
        }
        carried = [*map(source.encoded, special), *placed, *routed]
        if routed and self._codes is not None:
            frame = self._codes
        else:
            frame, kept = (
                source.scanned(list(steps), special),
                [*coded, *(name for name in carried if name not in routed)],
            )
            frame = source.backend.derive(frame, [coded | placed], kept) if coded or placed else frame
            if routed:  # every level of a tree reads the same codes
                frame = self._codes = source.backend.kept(frame)
        frame = source.backend.derive(frame, [routed], [*coded, *carried]) if routed else frame
        frame = frame.filter(nw.col("slot") >= 0) if routed else frame

        def column(name: str | None) -> Any:
            return (
                None
                if name is None
                else nw.col(alias := source.encoded(name)).cast(nw.Int64 if alias[0] == "c" else nw.Float64)
            )

        by_role = {role: column(name) for role, name in roles.outcome.items()}
        by_role |= {role: nw.col(name).cast(nw.Int64) for role, name in zip(self.grids, placed, strict=True)}
        weight = column(roles.weight) * column(roles.second_weight) if roles.second_weight else column(roles.weight)
        terms = self.terms(by_role, weight, nw.col("centre") if "centre" in routed else self.centre)
        addends, blocks = terms.addends(column(roles.frequency), True)
        slot, strata = nw.col("slot").cast(nw.Int64) if routed else nw.lit(0, nw.Int64), self.strata
        cell = slot * strata if terms.stratum is None else slot * strata + terms.stratum
        if scores:
            listed = {f"u{i}": Listed("cell", score.ravel()) for i, (_, score) in enumerate(scores)}
            carried += listed
            frame = source.backend.derive(frame.with_columns(cell=cell), [listed], [*coded, *carried])
            addends = scored_addends(
                addends, blocks, ((b, nw.col(u)) for (b, _), u in zip(scores, listed, strict=True))
            )
            cell, strata, blocks = slot, 1, list(range(len(addends)))
        # All the joint tables share one key, so one grouping does it all.
        packs, keys = packs_of(sizes, _MOST_JOINT_CELLS // (nodes * strata)) or [[]], {}
        for i, pack in enumerate(packs):
            key = cell
            for p in pack:
                key = key * sizes[p] + nw.col(f"p{p}").cast(nw.Int64)
            keys[f"k{i}"] = key * len(packs) + i
        result = source.backend.summed(frame, keys, addends, [name for name in carried if name != "slot"]).sort("value")
        places, pack_of = np.divmod(result["value"].to_numpy(), len(packs))
        sums, found = np.column_stack([result[f"s{block}"].to_numpy() for block in blocks]), []
        for i, pack in enumerate(packs):
            shape = [sizes[p] for p in pack] or [1]
            node, stratum, *codes = np.unravel_index(places[pack_of == i], (nodes, strata, *shape))
            for size, code in zip(shape, codes, strict=True):
                table = np.zeros((nodes, size, strata, len(blocks)))
                np.add.at(table, (node, code, stratum), sums[pack_of == i])
                found.append(table.transpose(0, 1, 3, 2).reshape(nodes, size, -1))
        return found

    def divide(self, members: Sequence[int], tests: Sequence[Test]) -> list[Division]:
        """The children's figures are sums of their parent's table, so splitting costs no scan."""
        first, splits, sums, centres = self._nodes, [], [], []
        for node, test in zip(members, tests, strict=True):
            p, (centre, tables) = self.position[test.column], self._sums[node]
            bins, cells = self.bins[p], tables[p]
            child = test.place(bins.examples if bins else np.arange(len(cells)), self.sample.features[p].column).astype(
                np.intp
            )
            cases = cells[:, : 1 if self.scored else self.strata].sum(1)
            fallback = int(np.bincount(child, cases, test.children + 1)[:-1].argmax())
            child[child == test.children] = fallback
            self._routes[node] = (f"p{p}", child + self._nodes)
            splits.append(Split(test, fallback))
            sums += [cells[child == i].sum(0) for i in range(test.children)]
            centres += [float(centre)] * test.children
            self._nodes += test.children
        self._sums.clear()
        if self.scored and sums:
            sums = list(self._by_node(range(first, self._nodes), np.array(centres), [])[0][:, 0])
        children = enumerate(map(self.summary, sums, centres), first)
        return [Division(split, list(islice(children, split.test.children))) for split in splits]

    def runs(self, columns: Sequence[Binned]) -> Callable[[int], Runs]:
        steps: dict[str, Step] = {}
        sizes, found = [], {}
        for feature, special, starts_of in columns:
            name = feature.column.name
            if feature.column.is_categorical:
                steps[name] = self.source.step(name)
                sizes.append(len(feature.column.categories) + 1)
                continue
            buckets = self.source.buckets[name]
            code, ordinary = np.zeros(len(buckets.low), np.intp), ~np.isin(buckets.low, special)
            below = running_cases(buckets.cases[ordinary], buckets.rows[ordinary].sum() if buckets.weighted else None)
            ladder = Ladder(buckets.low[ordinary], buckets.high[ordinary], below)
            runs = len(starts := starts_of(ladder))
            code[ordinary] = np.repeat(np.arange(runs), np.diff(starts, append=ordinary.sum()))
            code[~ordinary] = runs + np.searchsorted(special, buckets.low[~ordinary])
            cases = np.bincount(code, buckets.cases, runs + len(special))
            missing = self.sample.cases - cases.sum()
            found[name] = Runs(
                ladder, starts, np.append(cases, missing * (missing > 1e-9 * self.sample.cases))[:, None]
            )
            ends = np.flatnonzero(np.diff(code))
            codes = np.concatenate([code[ends], code[-1:] if len(code) else [0], [len(cases)]])
            steps[name] = Intervals(f"v{self.source.number[name]}", buckets.high[ends], codes)
            sizes.append(len(cases) + 1)
        # Without an outcome or weights, the buckets' cases are all that there is to know.
        tables = self._tabulated(steps, sizes, {}, 1) if self.response or self.roles.weight else []
        for (feature, _, starts_of), table in zip(columns, tables, strict=False):
            name, cells = feature.column.name, table[0]
            if feature.column.is_categorical:
                present = np.flatnonzero(cells[:-1, : self.strata].any(1))
                ladder, counted = Ladder(present, present, None), cells[present] if len(present) else 0 * cells[:1]
                found[name] = Runs(ladder, starts_of(ladder), np.vstack([counted, cells[-1:]]))
            else:
                found[name] = found[name]._replace(cells=cells)
        return lambda i: found[columns[i].feature.column.name]
