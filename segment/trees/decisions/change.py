"""Why a rate moved between two cohorts: Kitagawa's (1955) parts, with average weights."""

from dataclasses import replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from segment.base.arrays import Floats
from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.tabulating import frame_of, whole_counts
from segment.base.wording import counted, figure, percent
from segment.io.reading import Data
from segment.models.result import Result
from segment.outcomes.masking import protected_counts
from segment.outcomes.totals import Totals
from segment.trees.tables import TreeTables
from segment.trees.training import counts_these, other_rows, unplaced_in

_Z = 1.959964
_MOST_STEPS = 6


class Cohort(NamedTuple):
    """Each array has an entry for each segment."""

    totals: Totals
    share: Floats
    estimate: Floats
    variance: Floats
    size: float  # effective
    notes: list[str]
    cautions: list[str]

    def spread(self, values: Floats) -> float:
        """The variance of their mean over the segments, from the luck of the shares."""
        return float(self.share @ (values - self.share @ values) ** 2 / self.size)


def _cohort(view: TreeTables, data: Data, reading: dict[str, Any], when: str) -> Cohort:
    (rows, left_out), tree = other_rows(view.record, data, reading), view.tree
    sample = rows.sample
    if view.response.setup.weighted and sample.weight is None:
        sample = replace(sample, weight=np.ones(len(sample)))
    every = tree.totals_on(sample, tree.totals.centre[0])
    totals, response = every[view.ranked], view.response
    low, high = response.interval(totals)
    notes = [f"{when}: left out {counted(n, 'row')} with {reason}." for reason, n in left_out.items()]
    notes += [f"{when}: {note}" for feature in sample.features for note in feature.notes]
    notes += [
        f"{when}, node {n}: {text}."
        for n, text, held in zip(view.ranked, response.remarks(totals), totals.n, strict=True)
        if text and held
    ]
    if not view.record.refreshed and counts_these(view.record, sample):
        notes.append(
            f"{when} is the tree's own data, whose extreme segments would move towards the middle by chance alone."
        )
    cautions = [f"{when}: {text}" for text in unplaced_in(view.record, sample)]
    share, size = response.size(totals) / response.size(totals).sum(), float(response.effective_n(every[:1])[0])
    return Cohort(
        totals, share, response.estimate(totals), np.nan_to_num(((high - low) / 2 / _Z) ** 2), size, notes, cautions
    )


def change(view: TreeTables, before: Data, after: Data, reading: dict[str, Any]) -> Result:
    old, new = _cohort(view, before, reading, "Before"), _cohort(view, after, reading, "After")
    # A segment that one cohort lacks takes the other's estimate, so that it is all mix.
    was, now = (
        np.nan_to_num(np.where(np.isnan(a.estimate), b.estimate, a.estimate)) for a, b in ((old, new), (new, old))
    )
    moved, usual, level, variance = (
        new.share - old.share,
        (old.share + new.share) / 2,
        (was + now) / 2,
        old.variance + new.variance,
    )
    mix, within = moved * level, usual * (now - was)
    variances = {
        "change": sum(c.share**2 @ c.variance + c.spread(own) for c, own in ((old, was), (new, now))),
        "mix": old.spread(level) + new.spread(level) + moved**2 @ variance / 4,
        "within": usual**2 @ variance,
    }
    stats = {
        "before": old.share @ was,
        "after": new.share @ now,
        "change": (mix + within).sum(),
        "mix": mix.sum(),
        "within": within.sum(),
    }
    for name, each in variances.items():
        stats |= {f"{name}_low": stats[name] - _Z * each**0.5, f"{name}_high": stats[name] + _Z * each**0.5}
    stats = {name: float(value) for name, value in stats.items()}

    measure, half = view.measure, _Z * usual * np.sqrt(variance)
    mix_half = _Z * np.sqrt(
        level**2 * sum(c.share * (1 - c.share) / c.size for c in (old, new)) + moved**2 * variance / 4
    )
    figures = frame_of(
        **{f"n_{when}": whole_counts("n", c.totals.n) for when, c in (("before", old), ("after", new))},
        **{"share_before": old.share, "share_after": new.share},
        **{f"{measure}_before": old.estimate, f"{measure}_after": new.estimate},
        **{"mix": mix, "mix_low": mix - mix_half, "mix_high": mix + mix_half},
        **{"within": within, "within_low": within - half, "within_high": within + half},
    )
    frame = view.identities(view.ranked).hstack(figures)
    shares = figures.columns[2:] if view.response.is_share else ["share_before", "share_after"]
    shown = [name for name in frame.columns if not name.startswith(("share_", "mix_"))]
    headings = headings_for(
        shown,
        n_before="Cases before",
        n_after="after",
        within_low="Within, 95% from",
        within_high="to",
        **{f"{measure}_after": "after"},
    )
    about = "Mix is what its change in size added to the whole, and within what the change in its own figure added."
    about += " Both are in percentage points." * view.response.is_share
    sheet = Sheet("segments", "Segments", frame, about, shares, headings, printed=True)
    behind = [n for c in (old, new) for n in protected_counts(view.response, c.totals)]
    totals = Sheet(
        "parts",
        "The change in parts",
        _parts(stats),
        "",
        ["points", "low", "high"] * view.response.is_share,
        {"part": "Part", "points": "Change", "low": "95% from", "high": "to"},
        appendix=True,
    )
    wholes = [n for c in (old, new) for n in protected_counts(view.response, c.totals.pooled())]
    findings = [
        *map(totals.backs, _findings(view, stats)),
        *map(sheet.backs, _drivers(view, stats, old, new, moved * (level - usual @ level), within, half)),
    ]
    page = Page(
        f"Change in the {view.response.label} of {view.response.subject}",
        f"{counted(float(old.totals.n.sum()), 'case')} before and {counted(float(new.totals.n.sum()), 'case')} after",
        findings,
        parts=[_waterfall(view, stats, within).resting_on(behind), sheet.resting_on(behind), totals.resting_on(wholes)],
        notes=[
            *old.notes,
            *new.notes,
            "Within is all that these segments do not account for; it need not be anyone's doing.",
        ],
        cautions=[*old.cautions, *new.cautions],
    )
    return Result.of(page, stats)


def _parts(stats: dict[str, float]) -> Any:
    names = ["mix", "within", "change"]
    return frame_of(
        part=names,
        **{
            key: [stats[name + end] for name in names]
            for key, end in (("points", ""), ("low", "_low"), ("high", "_high"))
        },
    )


def _signed(view: TreeTables, value: float) -> str:
    return f"{100 * value:+z.1f}" if view.response.is_share else "+" * (value > 0) + figure(float(f"{value:.3g}"))


def _findings(view: TreeTables, stats: dict[str, float]) -> list[str]:
    response = view.response

    def part(name: str) -> str:
        own, low, high = (_signed(view, stats[name + end]) for end in ("", "_low", "_high"))
        doubt = "" if _is_clear(stats, name) else "; it could be chance"
        return f"{own}{' points' * response.is_share} (95% interval {low} to {high}{doubt})"

    found = [
        f"The {response.label} went from {response.show(stats['before'])} to {response.show(stats['after'])}: "
        f"{part('change')}.",
        f"The mix of segments accounts for {part('mix')}.",
        f"Change within the segments accounts for {part('within')}.",
    ]
    if stats["mix"] * stats["within"] < 0 and _is_clear(stats, "mix") and _is_clear(stats, "within"):
        way = "rose" if stats["within"] > 0 else "fell"
        found.insert(
            1, f"That hides two changes that pull opposite ways: among like cases, the {response.label} {way}."
        )
    return found


def _is_clear(stats: dict[str, float], name: str) -> bool:
    return stats[f"{name}_low"] * stats[f"{name}_high"] > 0


def _drivers(
    view: TreeTables, stats: dict[str, float], old: Cohort, new: Cohort, mix: Floats, within: Floats, half: Floats
) -> list[str]:
    """Here `mix` is about the average, so that a safe segment which grows is seen to lower the rate."""
    found, show = [], view.response.show
    if _is_clear(stats, "mix"):
        at = int((mix * stats["mix"]).argmax())
        found.append(
            f"The mix moved most through the cases {view.described(node := int(view.ranked[at]))} (node {node}), who "
            "went from "
            f"{percent(old.share[at])} of all to {percent(new.share[at])}."
        )
    if (clear := np.abs(within) > half * _corrected(len(within))).any():
        at = int((np.abs(within) * clear).argmax())
        found.append(
            f"The largest change within is for the cases {view.described(node := int(view.ranked[at]))} (node "
            f"{node}): from "
            f"{show(old.estimate[at])} to {show(new.estimate[at])}."
        )
    return found


def _corrected(tests: int) -> float:
    """How much wider an interval must be, to hold for so many at once."""
    return NormalDist().inv_cdf(1 - 0.025 / tests) / _Z


def _waterfall(view: TreeTables, stats: dict[str, float], within: Floats) -> Chart:
    largest = np.argsort(-np.abs(within), kind="stable")[:_MOST_STEPS]
    steps = {"Mix of segments": stats["mix"]} | {
        f"Within: {view.label(int(view.ranked[at]))}": within[at] for at in largest
    }
    if len(within) > len(largest):
        steps["Within: all other segments"] = float(np.delete(within, largest).sum())
    scale = 100 if view.response.is_share else 1
    lengths = scale * np.array(list(steps.values()))
    bars = Series(
        "", [*steps, "The whole change"], [*lengths, lengths.sum()], start=[*(lengths.cumsum() - lengths), 0.0]
    )
    label = "Change, in points" if view.response.is_share else "Change"
    return Chart(
        "waterfall", "How the change adds up", "bars", [bars], "", label, "Each bar starts where the one above ends."
    )
