"""An outcome's sums as they may be shown. Findings, tables and charts are all made from these."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property, partial
from itertools import product

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.coarsening import blur_for, count_range, counts_in_words, figure_range, in_words, share_range
from segment.base.errors import SegmentError
from segment.base.masking import ranges_of
from segment.base.page import MASKED
from segment.base.tabulating import whole_counts
from segment.base.wording import count, figure, percent
from segment.outcomes.choosing import rooted
from segment.outcomes.response import Response
from segment.outcomes.totals import Totals


class Masked:
    """The sums of a tree's nodes, or of bins. Each method gives the plain figures if no count is small.

    `parts` are those that share the cases out, and `add_up` makes every entry from them; `whole` is all as one. In
    `shown`, each group of strata is scaled to the middle of its range. Entries that are `hidden` show no figures.
    """

    def __init__(
        self,
        response: Response | None,
        totals: Totals,
        whole: Totals,
        min_cell: float,
        parts: slice | np.ndarray = slice(None),
        add_up: Callable[[Floats], Floats] = np.asarray,
        least: float = 1,
    ) -> None:
        self.shown, self.whole, self.response = totals, whole, response
        self.exact, self.hidden, self.coarse = np.ones(len(totals), bool), np.zeros(len(totals), bool), False
        self.low = self.high = totals.n[:, None]
        self._blur = np.zeros(len(totals))
        self.worded = False  # whether tables give their figures as text
        if not min_cell:
            return
        if (groups := response.protected() if response else np.zeros(1, int)) is None:
            raise SegmentError("This outcome does not say which of its sums count people, so it cannot be masked.")
        self._groups = groups
        counts, spare = self._counts(totals), response.setup.event if response else None
        of_parts = ranges_of(counts[parts], min_cell, least=least, spare=-1 if spare is None else spare)
        if of_parts.exact.all():
            return
        ranges, middle = of_parts.summed(add_up), of_parts.middle()
        self.low, self.high, self.exact, self.coarse = ranges.low[:-1], ranges.high[:-1], ranges.exact[:-1], True
        self.worded = True
        self.hidden, self._true, self._root = (totals.n < min_cell) & ~self.exact, totals, whole
        if response and not response.target.is_categorical:
            # The mean of a few is their secret; and that of a sum of rows would tell their sizes, given their means.
            self.hidden = ~self.exact & (
                (counts < min_cell).any(1) | ~np.isin(np.arange(len(totals)), np.arange(len(totals))[parts])
            )
        self._middle = np.clip(add_up(middle[:-1, :-1]), self.low[:, :-1], self.high[:, :-1])
        self.shown, self.whole = self._scaled(self._middle), self._rescaled(whole, middle[-1:, :-1])
        self.response = response and rooted(response, self.whole)
        if self.response and not self.response.target.is_categorical:
            self._blur_the_amounts(self.response)

    def _blur_the_amounts(self, response: Response) -> None:
        low, high = response.interval(self.shown)
        self._blur = np.where(self.exact, 0, blur_for((high - low) / 4))
        if response.centred:  # which charts are drawn from
            place, step = response.location(self.shown), np.where(self._blur > 0, self._blur, 1)
            shift = np.where(self._blur > 0, (np.floor(place / step) + 0.5) * step - place, 0)
            self.shown = replace(self.shown, centre=self.shown.centre + shift)

    def _counts(self, totals: Totals) -> Floats:
        groups = self._groups
        return np.column_stack([totals.cells[:, : len(groups)][:, groups == g].sum(1) for g in range(groups.max() + 1)])

    def _rescaled(self, totals: Totals, counts: Floats) -> Totals:
        """A group that has no case takes the shape that it has at the root, or failing that is a bare count."""
        groups, true, cells = self._groups, self._counts(totals), totals.cells
        column = np.tile(groups, cells.shape[1] // len(groups))
        usual = self._root.cells / np.maximum(self._counts(self._root), 1e-300)[:, column]
        usual[0, np.unique(groups, return_index=True)[1]] += self._counts(self._root)[0] == 0
        each = np.where((true > 0)[:, column], cells / np.maximum(true, 1e-300)[:, column], usual)
        return Totals(counts.sum(1), each * counts[:, column], totals.centre)

    def _scaled(self, counts: Floats) -> Totals:
        own, root, like_root = self._true, self._root, self.hidden
        n, cells = np.where(like_root, root.n, own.n), np.where(like_root[:, None], root.cells, own.cells)
        return self._rescaled(Totals(n, cells, np.where(like_root, root.centre, own.centre)), counts)

    def _towards(self, pull: Floats) -> Totals:
        """The counts within the ranges that go furthest in a direction."""
        low, room = self.low[:, :-1], (self.high - self.low)[:, :-1]
        pull = np.broadcast_to(pull, low.shape)
        extra = np.clip((low + room * (pull > 0)).sum(1), self.low[:, -1], self.high[:, -1]) - low.sum(1)
        order, added = np.argsort(-pull, axis=1), np.zeros(low.shape)
        rooms = np.take_along_axis(room, order, 1)
        np.put_along_axis(added, order, np.clip(extra[:, None] - (rooms.cumsum(1) - rooms), 0, rooms), 1)
        return self._scaled(low + added)

    @cached_property
    def _extremes(self) -> list[Totals]:
        """Each count at each end of its range, the estimate at each end of its own, and the truth among them."""
        if not self.coarse or self.response is None:
            return [self.shown]
        steps, estimate = np.eye(self._middle.shape[1]), self.response.estimate
        start = estimate(self._scaled(self._middle))
        slope = np.column_stack([estimate(self._scaled(self._middle + step)) - start for step in steps])
        corners = np.array([*product((-0.5, 0.5), repeat=len(steps))]) if len(steps) <= 4 else steps - 0.5
        pulls = [*corners, np.nan_to_num(slope)]
        return [self._true, *(self._towards(sign * pull) for pull in pulls for sign in (1, -1))]

    def ends(self, figures: Callable[[Totals], Floats]) -> tuple[Floats, Floats]:
        """The least and the most that a figure of each entry could be."""
        found = np.array([figures(totals) for totals in self._extremes], float)
        return np.fmin.reduce(found), np.fmax.reduce(found)

    def size(self, entry: int) -> str:
        return count_range(self.low[entry, -1], self.high[entry, -1])

    def sizes(self) -> pl.Series:
        return (
            counts_in_words("n", self.low[:, -1], self.high[:, -1]) if self.worded else whole_counts("n", self.shown.n)
        )

    def shares(self, size: Callable[[Totals], Floats]) -> pl.Series:
        shares = size(self.shown) / size(self.whole)[0]
        if not self.worded:
            return pl.Series("share", shares)
        return in_words(
            "share", [percent(s) if e else f"about {s:.0%}" for s, e in zip(shares, self.exact, strict=True)]
        )

    def _spellers(self, is_share: bool) -> list[Callable[[float, float], str]]:
        return [share_range if is_share else partial(figure_range, blur=blur) for blur in self._blur]

    def estimates(self, digits: int) -> list[str]:
        assert self.response is not None
        response, texts = self.response, []
        values, (low, high) = response.estimate(self.shown), self.ends(response.estimate)
        for i, spell in enumerate(self._spellers(response.is_share)):
            certain = self.exact[i] or (high[i] - low[i] < 1e-12 and not self._blur[i])
            if self.hidden[i] or np.isnan(low[i]):
                texts.append("masked")
            else:
                texts.append(response.show(values[i], digits) if certain else spell(low[i], high[i]))
        return texts

    def frame(self, figures: Callable[[Totals], pl.DataFrame], shares: Collection[str]) -> pl.DataFrame:
        """A row of figures for each entry. A masked one has their ranges, and the words that hold throughout."""
        frame = figures(self.shown)
        if not self.worded:
            return frame
        others = [figures(totals) for totals in self._extremes]
        return pl.DataFrame(
            [self._column(own, [each[own.name] for each in others], own.name in shares) for own in frame]
        )

    def _column(self, own: pl.Series, others: list[pl.Series], is_share: bool) -> pl.Series:
        if not own.dtype.is_numeric() or (own.name == "prediction" and own.dtype.is_integer()):
            certain = self.exact | (~self.hidden & np.all([own.eq_missing(other) for other in others], axis=0))
            return own.cast(pl.String).scatter(np.flatnonzero(~certain), MASKED)
        values, is_count = np.array([each.cast(pl.Float64).to_numpy() for each in others]), others[0].dtype.is_integer()
        unknowable = (np.isnan(values) & [totals.n > 0 for totals in self._extremes]).any(0)  # a median may not exist
        low, high = np.where(unknowable, np.nan, np.fmin.reduce(values)), np.fmax.reduce(values)
        plain = percent if is_share else count if is_count else figure
        spellers: list[Callable[[float, float], str]]
        spellers = [count_range] * len(own) if is_count else self._spellers(is_share)
        if own.name in ("low", "high"):  # the widest interval of any
            spellers = [partial(_outwards, own.name == "high", is_share, blur) for blur in self._blur]
        texts = [
            ("" if value is None else plain(value)) if exact else MASKED if hidden or np.isnan(a) else spell(a, b)
            for value, a, b, exact, hidden, spell in zip(own, low, high, self.exact, self.hidden, spellers, strict=True)
        ]
        return in_words(own.name, texts)


def _outwards(upper: bool, is_share: bool, blur: float, low: float, high: float) -> str:
    value, end = (high, 1) if upper else (low, -1)
    step = 0.01 if is_share else blur or 10.0 ** np.floor(np.log10(abs(value) or 1) - 2)
    rounded = end * np.ceil(end * value / step - 1e-7) * step
    return f"{rounded:z.0%}" if is_share else figure(rounded)


def protected_counts(response: Response, totals: Totals) -> list[float]:
    """All the counts that `min_cell` protects in these sums; or a 1, if the outcome cannot say."""
    if (groups := response.protected()) is None:
        return [1.0]
    return [n for cells in totals.cells for n in np.bincount(groups, cells[: len(groups)]).tolist()]
