"""The settings that every grower shares."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
import numpy as np

from segment.base.arrays import Floats, tally
from segment.base.errors import SegmentError
from segment.base.wording import quoted
from segment.columns.sample import Sample
from segment.outcomes.classification import cost_matrix
from segment.registry.inputs import Task
from segment.registry.settings import Settings, about

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e100)]


class TreeOptions(Settings, frozen=True):
    max_depth: Annotated[
        Annotated[int, msgspec.Meta(ge=0, le=100)] | None,
        about("Levels below the root. By default 3 for CHAID and 5 for CART and QUEST, or deeper given max_leaves."),
    ] = None
    min_parent: Annotated[float, about("The fewest cases that may be split: a count, or a share below 1.", gt=0)] = 100
    min_child: Annotated[float, about("The fewest cases in a node: a count, or a share below 1.", gt=0)] = 50
    max_leaves: Annotated[
        Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None, about("Find the best tree of at most this many segments.")
    ] = None
    intervals: Annotated[int, about("The bins that a number is cut into, for methods like CHAID.", ge=2, le=1000)] = 10
    force_first: Annotated[str | None, about("Split the root by this column.")] = None
    prune: Annotated[
        Amount | None, about("Prune to the smallest tree within this many standard errors of the least held-out risk.")
    ] = None
    cp: Annotated[
        Amount | None, about("Prune splits that remove at most this share of the root's risk for each leaf they add.")
    ] = None
    costs: Annotated[
        dict[str, dict[str, Amount]] | None, about("The cost of each error, as {actual: {predicted: cost}}.")
    ] = None
    priors: Annotated[
        Literal["data", "equal"] | dict[str, Amount], about("Class priors: data, equal, or {class: share}.")
    ] = "data"
    scores: Annotated[dict[str, float] | None, about("An ordinal target's scores, as {class: score}.")] = None
    seed: Annotated[int, about("Fixes the folds of cross-validation.", ge=0)] = 0


def in_cases(size: float, sample: Sample) -> float:
    """A limit given as a count or a share, less a hair so that rounding cannot exclude a size that equals it."""
    return (size * sample.cases if size < 1 else size) * (1 - 1e-12)


def task_of(sample: Sample, options: TreeOptions, max_groups: int | None = None) -> Task:
    target, classes = sample.target, sample.classes
    if not classes and (options.costs or options.priors != "data"):
        raise SegmentError(f"Costs and priors apply to classes, but {target.name!r} is continuous. Leave them out.")
    if options.scores and target.level != "ordinal":
        raise SegmentError(f"Scores apply to an ordinal target, but {target.name!r} is {target.level}. Declare it so.")
    scores = priors = None
    if target.level == "ordinal":
        scores = _by_class(sample, options.scores, "score") if options.scores else np.arange(1.0, classes + 1)
        if classes > 1 and not (np.isfinite(scores).all() and np.ptp(scores) > 0):
            raise SegmentError("The scores must be finite, and not all the same.")
    if options.priors != "data":
        priors = np.ones(classes) if options.priors == "equal" else _by_class(sample, options.priors, "prior")
        if not priors.all():
            raise SegmentError("Every prior must be above 0. To leave a class out, filter its rows.")
        priors = priors / priors.sum()
    costs = cost_matrix(target, options.costs)
    min_child = in_cases(options.min_child, sample)
    return Task(
        target.level, classes, min_child, max_groups, sample.weight is not None, scores, costs, priors, options.seed
    )


def _by_class(sample: Sample, given: Mapping[str, float], what: str) -> Floats:
    values = {sample.target.code_of(name, "class"): value for name, value in given.items()}
    if lacking := [name for code, name in enumerate(sample.target.categories) if code not in values]:
        raise SegmentError(f"There is no {what} for {quoted(lacking)}. Give one for every class.")
    return np.array([values[code] for code in range(sample.classes)], float)


def loss_of(sample: Sample, task: Task) -> Floats | None:
    """Costs, with each actual class scaled from its share in the data to its prior."""
    if not task.classes:
        return None
    loss = 1 - np.eye(task.classes) if task.costs is None else task.costs
    if task.priors is None:
        return loss
    totals = tally(sample.outcome, task.classes, sample.frequency)
    scale = np.divide(task.priors * totals.sum(), totals, out=np.zeros(task.classes), where=totals > 0)
    return np.asarray(loss * scale[:, None])
