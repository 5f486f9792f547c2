"""Predictors as a few bins each, with round cuts, so that any split that the search finds is fit to print."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from segment.plugin import Column, Flags, Floats, Ints, Predictor, Test, named_groups, roundest

_INTERVALS = 48
_MOST_CATEGORIES = 250  # so that a bin's number fits in a byte


class Bins(NamedTuple):
    """A number's `cuts`, or each category's bin. The last of its `size` bins is for missing values."""

    column: Column
    size: int
    cuts: Floats
    of_category: Ints

    @classmethod
    def of(cls, column: Column, values: Floats) -> "Bins":
        values = values[~np.isnan(values)]
        if not column.is_categorical:
            marks = np.unique(values)
            if len(marks) > _INTERVALS:
                marks = np.unique(np.quantile(values, np.linspace(0, 1, _INTERVALS + 1), method="inverted_cdf"))
            cuts = [roundest(low, high, low / 2 + high / 2, column.kind) for low, high in pairwise(marks.tolist())]
            return cls(column, len(cuts) + 2, np.array(cuts), np.zeros(0, np.uint8))
        bins = np.arange(many := len(column.categories))
        if many > _MOST_CATEGORIES and column.level == "ordinal":
            bins = bins * _MOST_CATEGORIES // many
        elif many > _MOST_CATEGORIES:  # the rarest share one bin
            commonest = np.argsort(-np.bincount(values.astype(np.intp), minlength=many), kind="stable")
            bins = np.minimum(commonest.argsort(), _MOST_CATEGORIES - 1)
        return cls(column, min(many, _MOST_CATEGORIES) + 1, np.zeros(0), bins)

    def place(self, values: Floats) -> Ints:
        missing = np.isnan(values)
        if not self.column.is_categorical:
            return np.where(missing, self.size - 1, np.searchsorted(self.cuts, values))
        return np.append(self.of_category, self.size - 1)[np.where(missing, -1, values).astype(np.intp)]

    def test(self, left: Flags, values: Floats) -> tuple[Test, Flags]:
        """The question that parts these bins from the rest in a node, and which bins go to its first child."""
        places, name = self.place(values), self.column.name
        first = left if left[places.min()] else ~left
        missing = int(not first[self.size - 1]) if (places == self.size - 1).any() else None
        if not self.column.is_categorical:
            above = places[~first[places] & (places < self.size - 1)]
            if not len(above):
                return Test(name, missing=missing), first
            below, within = places[first[places] & (places < self.size - 1)].max(), above.min()
            cuts = self.cuts[below:within].tolist()  # the node has no row between them, so any would do
            return Test(name, cuts=(min(cuts, key=_digits),), missing=missing), first
        held = np.bincount(values[~np.isnan(values)].astype(np.intp), minlength=len(self.of_category)) > 0
        child = np.where(held, ~first[self.of_category], -1)
        return Test(name, groups=named_groups(self.column, child, child.max() + 1), missing=missing), first


def _digits(cut: float) -> int:
    return len(f"{cut:e}".partition("e")[0].rstrip("0"))


def binned(bins: Sequence[Bins], predictors: Sequence[Predictor], rows: Ints) -> Ints:
    """Rows by columns."""
    found = np.empty((len(rows), len(bins)), np.uint8)
    for at, (own, predictor) in enumerate(zip(bins, predictors, strict=True)):
        found[:, at] = own.place(predictor.values[rows])
    return found
