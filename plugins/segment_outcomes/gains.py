"""The table of gains: segments from the top, with running totals."""

from collections.abc import Callable

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Segments


class Running:
    """Each segment's share of all cases, and the figures for it and all above it. Masked ones are NaN."""

    def __init__(self, segments: Segments, size: Floats, estimate: Floats) -> None:
        self.n = segments.frame["n"].cast(pl.Float64).to_numpy()
        self.masked: Callable[[Floats], Floats] = lambda values: np.where(segments.hidden, np.nan, values)
        self.estimate, self.share = self.masked(estimate), np.where(np.isnan(self.n), np.nan, size / size.sum())
        self.cum_n, self.cum_share = (
            sg.whole_counts("cum_n", self.masked(self.n).cumsum()),
            self.masked(self.share).cumsum(),
        )
        self.cum_estimate = (self.share * self.estimate).cumsum() / self.cum_share


def gains_sheet(gains: pl.DataFrame, segments: Segments, more: str = "") -> sg.Sheet:
    about = "On the training rows. Cumulative columns add up the segments from the top." + more
    shares = [name for name in gains.columns if name.removeprefix("cum_") in ("share", "gain", "rate", "index")]
    headings = {n: n.replace("cum_", "Cum. ") for n in gains.columns if n not in ("rule", "cum_n", "cum_events")}
    headings = {name: {"n": "Cases", "sd": "SD"}.get(name, text.capitalize()) for name, text in headings.items()}
    hidden = np.flatnonzero(segments.hidden).tolist()
    return sg.Sheet("gains", "Gains and index", gains, about, shares, headings, printed=True, hidden=hidden)
