"""The table of gains: segments from the top, with running totals."""

import polars as pl

import segment as sg
from segment.plugin import Account, Floats, Response, Segments


class Running:
    """Each segment's share of the whole, and the figures for it and all above it."""

    def __init__(self, response: Response, segments: Segments, estimate: Floats) -> None:
        size = response.size(segments.totals)
        self.estimate, self.share = estimate, size / size.sum()
        self.cum_n, self.cum_share = sg.whole_counts("cum_n", segments.totals.n.cumsum()), self.share.cumsum()
        self.cum_estimate = (self.share * estimate).cumsum() / self.cum_share


def gains_sheet(response: Response, segments: Segments, gains: pl.DataFrame, more: str = "") -> sg.Sheet:
    about = f"Cumulative columns add up the segments from the top. Shares are of {response.whole}.{more}"
    shares = [name for name in gains.columns if name.removeprefix("cum_") in ("share", "gain", "rate", "index")]
    headings = {n: n.replace("cum_", "Cum. ") for n in gains.columns if n not in ("rule", "cum_n", "cum_events")}
    if segments.about:  # the table of segments has the ranges of the others
        headings = {name: text for name, text in headings.items() if name == "node" or name.startswith("cum_")}
        gains = gains.select(list(headings))
    own = {"n": "Cases", "sd": "SD"} | ({"share": "Share of weight"} if response.setup.weighted else {})
    headings = {name: own.get(name, text.capitalize()) for name, text in headings.items()}
    return sg.Sheet("gains", "Gains and index (training rows)", gains, about, shares, headings, printed=True)


def of_means(response: Response, segments: Segments, sd: Floats) -> Account:
    each = Running(response, segments, response.estimate(segments.totals))
    own = sg.frame_of(share=each.share, mean=each.estimate, sd=sd)
    running = sg.frame_of(cum_n=each.cum_n, cum_share=each.cum_share, cum_mean=each.cum_estimate)
    gains = segments.frame.hstack(own).hstack(running)
    return Account(tables={"gains": gains}, parts=[gains_sheet(response, segments, gains)])
