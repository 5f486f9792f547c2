"""The search behind k-means, k-modes and k-prototypes. Importing this module imports numba."""

from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

import segment as sg
from segment.plugin import Floats, Ints
from segment_partition import centre_kernels as kernels
from segment_partition.centre_kernels import BLOCK, Problem, Run
from segment_partition.common import SearchSettings, unconverged, value_order, without_empty

_SAMPLE = 20_000
_SAMPLED_PER_CLUSTER = 200
_FINALISTS = 2
_MOST_ROWS_TO_TRANSFER = 2_000
_WORK_OF_ALL_STARTS = 10_000_000  # in rows x terms x clusters
_WORK_BETWEEN_CHECKS = 500_000_000  # for Ctrl-C
_STARTS_FOR_REFITS = 5
_cost_of = attrgetter("cost")


class Solution(NamedTuple):
    cost: float
    centres: Floats
    iterations: int


class Partition(NamedTuple):
    labels: Ints
    centres: sg.Centres
    cost: float
    iterations: int
    notes: list[str]


def default_starts(points: sg.Points, k: int) -> int:
    return 1 if k == 1 else int(np.clip(_WORK_OF_ALL_STARTS // (points.values.size * k), 10, 500))


def cheaper(settings: SearchSettings) -> dict[str, int]:
    return {"starts": min(settings.starts or _STARTS_FOR_REFITS, _STARTS_FOR_REFITS)}


class CentreSearch:
    def __init__(self, points: sg.Points, weights: Floats, settings: SearchSettings) -> None:
        frequency = points.cases
        slots = np.cumsum([0, *(len(categories) or 2 for categories in points.categories)])
        categorical = np.array([bool(categories) for categories in points.categories])
        values, overall = np.require(points.values, float, ["C", "W"]), np.zeros(len(weights))
        nothing = 1e-4 * frequency[frequency > 0].min()
        self.settings = settings
        self.problem = Problem(values, frequency, np.array(weights, float), categorical, slots, overall, nothing)
        whole = _started(self.problem, overall[None])
        self._own_costs = _costs(self.problem, whole)
        overall[:] = whole.centres[0]
        self.total = float(self._own_costs.sum())
        if not np.isfinite(self.total):
            raise sg.SegmentError("These values are too large to square. Use standardize='z'.")
        variance = self.total / frequency.sum() / len(weights)
        self._settled = settings.tolerance * variance if settings.tolerance else -1.0

    def best(self, k: int, starts: int, seed: int) -> Partition:
        """On many rows, the starts run on a sample, and only the best of them go on to all the rows."""
        if k == 1:
            return self.from_centres(self.problem.overall[None])
        sample = self._sample(max(_SAMPLE, _SAMPLED_PER_CLUSTER * k), np.random.default_rng(seed))
        found = self._starts(sample, k, starts, seed)
        if sample is not self.problem:
            found = sg.in_parallel(
                lambda solution: self._descend(self.problem, solution.centres),
                found[:_FINALISTS],
                self.problem.values.size,
                "Refining on all rows: start",
            )
        return self._partition(min(found, key=_cost_of))

    def from_centres(self, centres: Floats) -> Partition:
        return self._partition(self._descend(self.problem, centres))

    def _starts(self, problem: Problem, k: int, starts: int, seed: int) -> list[Solution]:
        """The best first."""
        (n, width), trials = problem.values.shape, min(k, 2 + int(np.log(k)))

        def start(number: int) -> Solution:
            run = _new_run(problem, np.empty((k, width)))
            draws = np.random.default_rng([seed, number]).random((k, trials))
            kernels.seed(problem, run, draws, np.empty((trials, width)), np.empty(n), np.empty((trials, n)))
            return self._descend(problem, run.centres)

        found = sorted(sg.in_parallel(start, range(starts), 2 * n * width * k, "Start"), key=_cost_of)
        if n > _MOST_ROWS_TO_TRANSFER or problem.categorical.all():
            return found
        # Single moves cost several times as much as a start, so only the best third get them.
        better = sg.in_parallel(partial(self._transferred, problem), found[: -(-starts // 3)], 2 * n * width * k)
        return sorted(better, key=_cost_of)

    def _transferred(self, problem: Problem, solution: Solution) -> Solution:
        if solution.iterations == self.settings.max_iter:
            return solution
        run = _started(problem, solution.centres)
        _costs(problem, run)  # which moves the centres to their means
        kernels.transfer(problem, run, self.settings.max_iter)
        return Solution(float(_costs(problem, run).sum()), run.centres, solution.iterations)

    def _sample(self, size: int, rng: np.random.Generator) -> Problem:
        """Half is drawn by cost, so that a small and distant cluster is not missed; the frequencies undo the bias."""
        problem = self.problem
        if len(problem.values) <= 2 * size:
            return problem
        expected = (problem.frequency / problem.frequency.sum() + self._own_costs / (self.total or 1)) * (size / 2)
        rows = np.flatnonzero(rng.random(len(expected)) < expected)
        frequency = problem.frequency[rows] / np.minimum(expected[rows], 1)
        return problem._replace(values=problem.values[rows], frequency=frequency)

    def _descend(self, problem: Problem, centres: Floats) -> Solution:
        run, done, converged, most = _filled(problem, _started(problem, centres)), 0, False, self.settings.max_iter
        batch = max(1, _WORK_BETWEEN_CHECKS // (problem.values.size * len(centres)))
        for _ in sg.cancellable(range(most)):
            steps, converged = kernels.iterate(problem, run, min(batch, most - done), self._settled)
            done += steps
            if not run.members.all():
                run = _filled(problem, run)
                converged = not run.members.all() and self._settled >= 0  # no row is left to fill it with
            if converged or done == most:
                break
        centres = run.centres.copy()
        return Solution(float(_costs(problem, run).sum()), centres, done)

    def _partition(self, solution: Solution) -> Partition:
        centres = solution.centres[value_order(solution.centres)]
        run = _started(self.problem, centres)
        labels, kept, notes = without_empty(run.labels, len(centres))
        return Partition(
            labels,
            sg.Centres(centres[kept], self.problem.weights),
            float(_costs(self.problem, run).sum()),
            solution.iterations,
            notes + unconverged(solution.iterations, self.settings),
        )


def _new_run(problem: Problem, centres: Floats) -> Run:
    n, k = len(problem.values), len(centres)
    return Run(
        centres=np.array(centres, float, order="C"),
        labels=np.full(n, -1, np.int64),
        totals=np.zeros((k, problem.slots[-1])),
        members=np.zeros(k, np.int64),
        travel=np.zeros(k),
        safe_until=np.zeros(n),
        shifts=np.empty(k),
        rows=np.empty(BLOCK, np.int64),
        costs=np.empty((k + 3, BLOCK)),
    )


def _started(problem: Problem, centres: Floats) -> Run:
    run = _new_run(problem, centres)
    kernels.assign(problem, run)
    return run


def _costs(problem: Problem, run: Run) -> Floats:
    found = np.empty(len(problem.values))
    kernels.costs_at_means(problem, run, found)
    return found


def _filled(problem: Problem, run: Run) -> Run:
    """Each empty cluster takes the row that costs most, for as long as any row costs anything."""
    for _ in sg.cancellable(range(len(run.centres))):
        if run.members.all() or not (costs := _costs(problem, run)).any():
            break
        row = problem.values[costs.argmax()]
        run.centres[run.members.argmin()] = np.where(np.isnan(row), problem.overall, row)
        run = _started(problem, run.centres)
    return run
