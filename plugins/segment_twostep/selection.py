"""Choosing the number of clusters, and the table that shows why."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Ints
from segment_twostep.layout import Layout
from segment_twostep.merging import Hierarchy

_SMALL_GAIN = 0.04  # of the gain from one cluster to two
_CLEAR_LEAD = 1.15
_NO_DISTANCE = 1e-10  # but for rounding


def choose_k(criterion: Floats, ratios: Floats) -> int:
    """SPSS's two stages. Both arrays run from k = 1; a ratio is the distance of the merge from k over that from k + 1.

    The criterion sets a ceiling, where its gains become small. Up to that, the largest ratio wins if it has a clear
    lead, and otherwise the larger k of the best two.
    """
    gains = -np.diff(criterion)
    if not len(gains) or gains[0] <= 0:
        return 1
    small = np.flatnonzero(gains < _SMALL_GAIN * gains[0])
    ceiling = int(small[0]) + 1 if len(small) else len(criterion)
    ranked = sorted((k for k in range(2, ceiling + 1) if not np.isnan(ratios[k - 1])), key=lambda k: -ratios[k - 1])
    if len(ranked) < 2:
        return ranked[0] if ranked else 2
    best, second = ranked[:2]
    return best if ratios[best - 1] > _CLEAR_LEAD * ratios[second - 1] else max(best, second)


@dataclass(frozen=True)
class Selection:
    """Figures for each k from 1."""

    log_likelihood: Floats
    parameters: Ints
    criteria: dict[str, Floats]
    ratios: Floats
    valleys: pl.DataFrame | None = None

    @classmethod
    def of(cls, layout: Layout, hierarchy: Hierarchy, max_k: int) -> Self:
        parts, most = layout.parts(hierarchy.totals), min(max_k, hierarchy.totals.shape[1])
        rescaling = float(layout.number_weights * np.log(layout.spread) @ parts.counts.sum(1))
        log_likelihood = np.append(0, hierarchy.losses[::-1][: most - 1].cumsum()) - hierarchy.cost - rescaling
        each = 2 * np.count_nonzero(layout.ranges) + int((layout.categories_seen(hierarchy.totals) - 1).sum())
        parameters = each * np.arange(1, most + 1)
        prices = {"bic": np.log(max(parts.size.sum(), 1)), "aic": 2}
        criteria = {name: price * parameters - 2 * log_likelihood for name, price in prices.items()}
        distances = np.concatenate([[np.nan], hierarchy.distances[::-1], [np.nan]])[: most + 1]
        ratios = distances[:-1] / np.where(distances > _NO_DISTANCE, distances, np.nan)[1:]
        return cls(log_likelihood, parameters, criteria, ratios)

    def stats(self, k: int) -> dict[str, float]:
        figures = {"log_likelihood": self.log_likelihood, "parameters": self.parameters} | self.criteria
        return {name: values[k - 1].item() for name, values in figures.items()}

    def parts(self, criterion: str, k: int, rule: str, given: bool) -> list[sg.Sheet | sg.Chart]:
        values, name = self.criteria[criterion], criterion.upper()
        ks, change = np.arange(1, len(values) + 1), np.append(np.nan, np.diff(values))
        first = change[1] if len(change) > 1 and change[1] else np.nan
        columns = {"change": change, "ratio_of_changes": change / first, "ratio_of_distances": self.ratios}
        frame = pl.DataFrame({"k": ks} | self.criteria | columns, nan_to_null=True)
        headings = {"k": "k", criterion: name, "ratio_of_changes": "Ratio of changes"}
        headings["ratio_of_distances"] = "Ratio of distances"
        about = f"{name} and the ratios are SPSS's, and its k need not have the least {name}."
        if self.valleys is not None:
            frame = frame.join(self.valleys, "k", "left", maintain_order="left")
            headings |= {"mixture_bic": "Mixture's BIC", "valley": "Least valley", "divided": "Divided"}
            about += " A mixture is divided if it beats one cluster, and its valleys are deep and significant."
        frame, label = frame.with_columns(chosen=pl.col("k") == k), "Given" if given else "Chosen"
        chart = sg.Chart("selection", "Choice of k", "lines", [], "Clusters", name)
        if rule == "separated" and k > 1:
            name, values = "Least valley", frame["valley"].to_numpy()
            chart = replace(chart, y_label="Fall in density", percent="y", baseline=("Deep enough", 1 / 3))
        shares = ["valley"] * ("valley" in frame)
        series = [
            sg.Series(name, ks.tolist(), values.tolist()),
            sg.Series(label, [k], [float(values[k - 1])], form="points"),
        ]
        return [
            sg.Sheet("selection", "Choice of k", frame, about, shares, headings | {"chosen": label}, printed=not given),
            replace(chart, series=series),
        ]
