"""What the user asked of each column: a method with its settings, or cuts or groups by hand; and special codes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from segment.base.errors import SegmentError
from segment.binning.fitting import Binner, without
from segment.binning.record import BinningOptions, Special
from segment.columns.column import Column
from segment.columns.divisions import Test, named_groups, refuse_scattered, stated_children
from segment.columns.encoding import Feature, points_on
from segment.io.values import as_list, label_of
from segment.registry.configured import Configured, configure
from segment.registry.contracts import Discretizer
from segment.registry.settings import checked

MOST_PREBINS = 2_000  # where each is a branch of a query, or has many sums
_OWN = ("method", "max_bins", "cuts", "groups", "special")


def default_method(settings: Mapping[str, Any], supervised: bool) -> str:
    return "optimal" if "trend" in settings else "chaid" if supervised else "quantile"


def prebins_of(method: Configured[Discretizer], most: int, limited: bool) -> int | None:
    wanted = method.method.prebins
    return wanted(method.settings, most) if wanted else MOST_PREBINS if limited else None


class Order(NamedTuple):
    method: Configured[Discretizer]
    max_bins: int | None
    cuts: Any = None
    groups: Any = None
    special: Any = None

    @property
    def most(self) -> int:
        return self.max_bins or self.method.method.max_bins

    def amended(self, name: str, own: Any, shared: Mapping[str, Any]) -> "Order":
        """With one column's own settings. It keeps those that the user gave for all, if its method has them."""
        if not isinstance(own, Mapping):
            raise SegmentError(
                f'per_column takes settings by column, as in {{"{name}": {{"max_bins": 3}}}}, not {own!r}.'
            )
        settings = {key: value for key, value in own.items() if key not in _OWN}
        method = self.method.method.name
        if "trend" in settings and "trend" not in self.method.values():
            method = default_method(settings, True)
        valid = configure(Discretizer, method := own.get("method", method), {}).values()
        kept = {key: value for key, value in shared.items() if key in valid}
        most = checked(BinningOptions, {"max_bins": own.get("max_bins", self.max_bins)}).max_bins
        by_hand = {key: own[key] for key in _OWN[2:] if key in own}
        return self._replace(method=configure(Discretizer, method, kept | settings, _OWN), max_bins=most, **by_hand)

    def binner(self, feature: Feature, limited: bool) -> Binner:
        column, special = feature.column, special_groups(feature.column, self.special)
        if self.cuts is not None or self.groups is not None:
            return Binner(feature, stated_test(feature, self.cuts, self.groups, special), special=special)
        if column.is_categorical and not self.method.method.groups_categories:
            return self._replace(method=configure(Discretizer, "chaid", {})).binner(feature, limited)
        return Binner(feature, self.method, self.most, prebins_of(self.method, self.most, limited), special)


def special_groups(column: Column, given: Any) -> tuple[Special, ...]:
    """From a list of codes, which each get a bin, or from named lists."""

    def codes(values: Any) -> tuple[float, ...]:
        if column.is_categorical:
            return tuple(sorted({float(column.code_of(value)) for value in as_list(values)}))
        return points_on(column, values)

    if not isinstance(given, Mapping):
        return () if given is None else tuple(Special((code,)) for code in codes(given))
    groups = tuple(Special(codes(values), label_of(name)) for name, values in given.items())
    every = [code for group in groups for code in group.codes]
    if len(set(every)) < len(every) or not all(group.codes for group in groups):
        raise SegmentError(f"The special groups of {column.name!r} must each have codes, and share none.")
    return groups


def stated_test(feature: Feature, cuts: Any, groups: Iterable[Any] | None, special: Iterable[Special]) -> Test:
    """Categories that no group lists form one more."""
    column, child = feature.column, stated_children(feature.column, cuts, groups)
    if not column.is_categorical:
        return Test(column.name, points_on(column, cuts))
    codes = [int(code) for group in special for code in group.codes]
    for code in (*codes, -1):
        if groups is not None and child[code] >= 0:
            value = [*column.categories, None][code]
            raise SegmentError(
                f"Missing values and special codes of {column.name!r} keep their own bins. Leave {value!r} out."
            )
    child = child[:-1]
    child[child < 0] = child.max() + 1
    ordinary = np.setdiff1d(np.arange(len(child)), codes)
    firsts = list(dict.fromkeys(child[ordinary].tolist()))
    refuse_scattered(column, child[ordinary])
    order = firsts if column.level == "ordinal" else sorted(firsts)
    child = np.array([order.index(number) if number in order else -1 for number in child.tolist()])
    return without(Test(column.name, groups=named_groups(column, child, max(len(order), 1))), feature, codes)
