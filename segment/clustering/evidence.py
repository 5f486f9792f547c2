"""Whether the data hold clusters at all. It is a test of the rows, whatever a method made of them.

Two things count, each beside reference sets from one population: a valley, and answers that bunch into types.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.arrays import Floats, sample_rows
from segment.base.wording import percent
from segment.base.work import one_blas_thread, with_progress
from segment.clustering.embedding import Embedding
from segment.clustering.ordering import single_cases
from segment.clustering.reference import Reference, discrete, unordered
from segment.clustering.valleys import Valley, candidates, nearest_mean, ward_starts
from segment.proximity.preparing import plain_points
from segment.registry.points import Points

_CASES = 2_000
_OBJECTS = 1_000  # of a table of distances
_MOST_TERMS = 200  # beyond these, the principal components stand for the columns
_KS = range(2, 7)
_REFERENCES = 39  # of which at most one may match the data: p = 0.05
_REFERENCES_FOR_BUNCHING = 20
_PLAIN = 3.5  # standard errors
_BUNCHED = 3.0  # standard deviations above the reference sets
_LLOYD_STEPS = 15
_ONE_POPULATION = "one population with the same spread and associations"


class Evidence(NamedTuple):
    verdict: str
    grounds: str


def evidence_of(points: Points, seed: int) -> Evidence:
    """The objects of a table of proximities are first placed by their distances."""
    rng = np.random.default_rng(seed)
    with one_blas_thread():
        cases = (
            single_cases(replace(points, weights=np.ones_like(points.weights)), _CASES)
            if points.table is None
            else _scaled(points)
        )
        if len(cases.names) > _MOST_TERMS:
            cases = _as_points(Embedding.of(cases).scores)
        if valley := _significant_valley(cases, rng):
            grade = "good" if valley.floor < 1 / 3 else "some" if valley.floor < 2 / 3 else "scant"
            fall = f"between two groups the cases thin out by {percent(min(1 - valley.floor, 0.99), 0)}"
            return Evidence(f"{grade} evidence of clusters", f"{fall}, which {_ONE_POPULATION} rarely does")
        if _is_bunched(cases, rng):
            return Evidence("some evidence of clusters", f"the answers bunch into types more than in {_ONE_POPULATION}")
    return Evidence("no evidence of clusters", f"the data look like {_ONE_POPULATION}")


def evidence_among_columns(points: Points) -> Evidence:
    """Columns are no sample. They form groups if a second principal component passes Marchenko and Pastur's edge."""
    rows = sample_rows(len(points.names), _OBJECTS)
    columns = np.ma.masked_invalid(points.values[:, rows])
    standard = ((columns - columns.mean(1, keepdims=True)) / columns.std(1, keepdims=True)).filled(0)
    products = standard @ standard.T if len(standard) < len(rows) else standard.T @ standard
    edge = (np.sqrt(len(rows)) + np.sqrt(len(standard)) + 0.5) ** 2
    if (found := int((np.linalg.eigvalsh(products) > edge).sum())) > 1:
        return Evidence("some evidence of clusters", f"the columns vary together in {found} separate ways")
    return Evidence("no evidence of clusters", "the columns vary together in one way at most")


def _significant_valley(cases: Points, rng: np.random.Generator) -> Valley | None:
    if not (valley := _clearest_valley(cases)):
        return None
    reference, matched = Reference(cases, rng), 0
    for _ in with_progress(range(_REFERENCES), "Reference data set", _REFERENCES):
        theirs = _clearest_valley(reference.draw())
        matched += theirs is not None and theirs.z >= valley.z
        if matched > 1:
            return None
    return valley


def _clearest_valley(cases: Points) -> Valley | None:
    """Of those that part all the cases into two sides, in a mixture that fits better than one cluster.

    A curved or skewed population is fitted ever better by more components, and chance leaves dips between them. So a
    valley must be plain, unless BIC stops at its mixture.
    """
    fits, found = [min(each, key=lambda fit: fit.bic) for each in candidates(Embedding.of(cases), _KS)], []
    for fit in fits:
        if fit.bic < 0 and (pair := fit.dividing()) and (valley := fit.valleys[pair]).dips:
            stops = len(fit.means) < _KS[-2] and fit.bic == min(each.bic for each in fits)
            if (stops or valley.z > _PLAIN) and fit.beats_plateau(*pair):
                found.append(valley)
    return max(found, default=None)


def _is_bunched(cases: Points, rng: np.random.Generator) -> bool:
    """Categories have no valleys to speak of. Their columns must beat both kinds of reference, at one k."""
    if len(terms := discrete(cases)) < 3:
        return False
    answers = cases.select(terms)
    own = _bunching(answers)
    beyond = np.ones(len(own), bool)
    for as_scales in (True, False) if unordered(answers) else (True,):
        reference = Reference(answers, rng, as_scales)
        draws = with_progress(range(_REFERENCES_FOR_BUNCHING), "Reference data set", _REFERENCES_FOR_BUNCHING)
        theirs = np.array([_bunching(reference.draw()) for _ in draws])
        beyond &= own > theirs.mean(0) + _BUNCHED * np.maximum(theirs.std(0, ddof=1), 1e-3)
        if not beyond.any():
            return False
    return True


def _bunching(cases: Points) -> Floats:
    """For each k, the variation that k-means explains, over that of k - 1 principal components, which is its bound."""
    scores, found = Embedding.of(cases).scores, np.ones(len(_KS))
    for place, labels in enumerate(ward_starts(scores, _KS)):
        for _ in range(_LLOYD_STEPS):
            labels = nearest_mean(scores, labels)
        members = labels == np.unique(labels)[:, None]
        between = np.square(members @ scores).sum(1) @ (1 / members.sum(1))
        found[place] = between / np.square(scores[:, : _KS[place] - 1]).sum()
    return found


def _scaled(points: Points) -> Points:
    """By classical scaling."""
    assert points.metric is not None
    values = points.values[:: 1 + len(points) // _OBJECTS]
    squares = np.square(points.metric.distances(values, values))
    squares[np.isnan(squares)] = np.nanmean(squares)
    sizes, axes = np.linalg.eigh((squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares) / 2)
    kept = sizes >= max(sizes[sizes > 0].sum() / len(sizes), 1e-300)  # scaling would blow up the lesser ones
    return single_cases(_as_points(axes[:, kept][:, -_MOST_TERMS:]), _CASES)


def _as_points(coordinates: Floats) -> Points:
    return plain_points(coordinates, "continuous", np.ones(coordinates.shape[1]))
