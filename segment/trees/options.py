"""The settings that every grower shares."""

import math
from typing import Annotated

import msgspec

from segment.columns.sample import Sample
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
    seed: Annotated[int, about("Fixes the folds of cross-validation.", ge=0)] = 0


def in_cases(size: float, sample: Sample) -> float:
    """A limit given as a count or a share, less a hair so that rounding cannot exclude a size that equals it.

    In a fold it shrinks, so that a node which just meets it in the whole sample still does in 99 folds of 100.
    """
    kept, limit = sample.fraction, size * sample.cases / sample.fraction if size < 1 else size
    return max(kept * limit - 2.33 * math.sqrt(limit * kept * (1 - kept)), kept * limit / 2) * (1 - 1e-12)
