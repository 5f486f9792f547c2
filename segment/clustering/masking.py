"""Clusters' profiles as they may be shown. Each column is a table of counts, whose rows add up to their sizes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.coarsening import blur_for, count_range, figure_range, in_words, share_range
from segment.base.masking import ranges_of
from segment.base.wording import percent
from segment.clustering.profiles import of_counts
from segment.clustering.record import ClusteringRecord


class Shown(NamedTuple):
    profile: pl.DataFrame  # with stand-ins for masked counts, their ranges, and whether each row is `exact`
    tests: pl.DataFrame  # likewise
    coarse: bool

    def worded(self) -> pl.DataFrame:
        """The profile for a reader."""
        profile = self.profile
        if not self.coarse:
            return profile.drop("exact", "blur", "ranges", "share_ranges", strict=False)
        shares = [
            "" if share is None else percent(share) if exact else ranges
            for share, exact, ranges in profile["share", "exact", "share_ranges"].rows()
        ]
        means = [
            "" if mean is None else figure_range(mean, mean, blur) for mean, blur in profile["mean", "blur"].rows()
        ]
        profile = profile.with_columns(in_words("mean", means)) if profile["blur"].gt(0).any() else profile
        known = pl.when(pl.col("exact") | pl.col("category").is_null())
        profile = profile.with_columns(in_words("n", profile["ranges"].to_list()), in_words("share", shares))
        return profile.with_columns(known.then(pl.col("overall", "effect"))).drop(
            "exact", "blur", "ranges", "share_ranges"
        )


def shown_profile(record: ClusteringRecord, min_cell: float) -> Shown:
    assert record.profile is not None
    return masked_profile(record.profile["profile"], record.profile["tests"], record.listed_sizes, min_cell)


def masked_profile(profile: pl.DataFrame, tests: pl.DataFrame, sizes: Floats, min_cell: float) -> Shown:
    """`sizes` are those of the clusters from 1, and then of any noise. Rare categories and small clusters go."""
    tests = tests.with_columns(exact=pl.lit(True))
    if not min_cell or not profile.height:
        return Shown(profile.with_columns(exact=pl.lit(True)), tests, False)
    k, parts, unnamed_any = profile["cluster"].n_unique(), [], False
    loose = np.flatnonzero(~ranges_of(sizes[:, None], min_cell).exact[:-1])
    for (name,), rows in profile.group_by("column", maintain_order=True):
        counts, categories = rows["n"].to_numpy().reshape(k, -1), rows["category"].head(rows.height // k)
        common = counts.sum(0) >= min_cell
        table = np.zeros((len(sizes), common.sum() + 1))
        table[:k, :-1] = counts[:, common]
        table[:, -1] = np.maximum(sizes - table.sum(1), 0)  # blanks, and the categories that are not named
        ranges = ranges_of(table, min_cell, loose)
        low, high = ranges.low[:k, :-2], ranges.high[:k, :-2]
        exact = np.repeat(ranges.exact[:k] & ranges.exact[-1], common.sum())
        rows, unnamed_any = rows.filter(np.tile(common, k)).with_columns(blur=0.0), unnamed_any or not common.all()
        if not ranges.exact.all():
            test = {"strength": round(20 * (tests.filter(column=name)["strength"][0] or 0)) / 20}
            if categories[0] is None:
                rows = _with_blurred_means(rows, pl.Series(exact, dtype=pl.Boolean))
            elif common.any():
                rest = table[:k, -1:].sum() >= min_cell and not common.all()  # they are then more than a few blanks
                middle = ranges.middle()[:k, : -1 if rest else -2]
                rows, test = of_counts(name, [*categories.filter(common), *[""] * int(rest)], middle, every=True)
                rows = rows.filter(pl.col("category") != "").with_columns(blur=0.0)
            changes = {"statistic": None, "df": None, "df2": None, "exact": False, "strength": test["strength"]}
            changes |= {"p": test["p"]} if "p" in test else {}
            own = pl.col("column") == name
            tests = tests.with_columns(pl.when(own).then(v).otherwise(key).alias(key) for key, v in changes.items())
        others = [ends.sum(1, keepdims=True) - ends for ends in (low, high)]
        unnamed = ranges.high[:k, -2:-1]
        with np.errstate(invalid="ignore", divide="ignore"):
            least, most = np.nan_to_num(low / (low + others[1] + unnamed)), np.nan_to_num(high / (high + others[0]))
        rows = rows.with_columns(
            exact=pl.Series(exact, dtype=pl.Boolean),
            ranges=pl.Series(list(map(count_range, low.flat, high.flat)), dtype=pl.String),
            share_ranges=pl.Series(list(map(share_range, least.flat, most.flat)), dtype=pl.String),
        )
        enough = np.repeat(sizes[:k], common.sum()) if categories[0] is not None else table[:k, :-1].ravel()
        parts.append(rows.filter(enough >= min_cell))
    tests = tests.sort("strength", descending=True, nulls_last=True, maintain_order=True)
    return Shown(pl.concat(parts).sort("cluster", maintain_order=True), tests, unnamed_any or not tests["exact"].all())


def _with_blurred_means(rows: pl.DataFrame, exact: pl.Series) -> pl.DataFrame:
    """Each stands at the middle of its range."""
    blur = pl.Series("blur", np.where(exact, 0, blur_for((rows["high"] - rows["low"]).fill_null(0).to_numpy() / 4)))
    mean = pl.when(blur > 0).then(((pl.col("mean") / blur).floor() + 0.5) * blur).otherwise("mean")
    effect = pl.when(blur > 0).then(pl.col("effect").round(1)).otherwise("effect")
    return rows.with_columns(pl.when(exact).then(pl.col("sd", "low", "high")), blur, mean=mean, effect=effect)
