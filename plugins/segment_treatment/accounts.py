"""What a tree of effects shows besides its segments: who is helped, and the Qini curve."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Account, HeldOut, Segments, Totals, counted, figure, listed

if TYPE_CHECKING:
    from segment_treatment.effects import Effects

HELPED, UNCLEAR, PUT_OFF = "helped", "no clear effect", "put off"
_GRID = np.linspace(0, 1, 101).tolist()


def of_training(effects: "Effects", segments: Segments) -> Account:
    own, verdicts = effects.assess([(segments.totals, segments.totals)]), _verdicts(effects, segments)
    event = effects.setup.event
    return Account(
        {"qini": own["qini"]} | ({} if event is None else {"event": effects.target.typed_categories()[event]}),
        {"verdicts": verdicts, "qini": _curve(own["curve"])},
        _findings(effects, segments, verdicts),
        {"Qini, training": _qini(own["qini"], segments)},
        _parts(effects, segments, verdicts),
    )


def of_held_out(effects: "Effects", segments: Segments, held_out: HeldOut) -> Account:
    qini, curve, verdicts = held_out.figures["qini"], held_out.figures["curve"], _verdicts(effects, segments)
    findings = []
    if len(segments.totals) > 1:
        half, whole = (_gain(effects, gain, segments.about) for gain in (curve[50], curve[-1]))
        findings.append(
            f"On held-out rows, treating the half ranked highest {half} for every 100 cases, and "
            f"treating everyone {whole}."
        )
    tables, figures = {"verdicts": verdicts, "qini": _curve(curve)}, {"Qini, held out": _qini(qini, segments)}
    return Account({"qini": qini}, tables, findings, figures, _parts(effects, segments, verdicts))


def _gain(effects: "Effects", gain: float, about: str) -> str:
    size = f"{100 * abs(gain):.1f}" if effects.is_share else figure(float(f"{100 * abs(gain):.3g}"))
    return f"{'loses' if gain < 0 else 'gains'} {about}{size}"


def _qini(value: float, segments: Segments) -> str:
    return figure(float(f"{round(value, 12):.{2 if segments.about else 3}g}"))


def _curve(curve: list[float]) -> pl.DataFrame:
    return pl.DataFrame({"share": _GRID, "gain": curve})


def _verdicts(effects: "Effects", segments: Segments) -> pl.DataFrame:
    """A segment's own rows must agree with its held-out ones, of which its folds have about as many."""
    node, totals, held_out = segments.frame["node"].to_numpy(), segments.totals, segments.held_out
    if held_out and held_out.cells:
        totals = Totals(np.array(held_out.cases)[node], np.array(held_out.cells)[node], totals.centre)
    effect, (low, high) = effects.estimate(totals), effects.interval(totals)
    if held_out and not held_out.cells:
        expected, wider = np.array(held_out.estimates, float)[node], totals.n / np.array(held_out.cases)[node].clip(1)
        effect, low, high = (expected + (each - effect) * np.sqrt(wider) for each in (effect, low, high))
    worst, best = np.sort(effects.aim * np.array([low, high]), axis=0)
    own_worst, own_best = np.sort(effects.aim * np.array(effects.interval(segments.totals)), axis=0)
    verdict = np.select([(worst > 0) & (own_worst > 0), (best < 0) & (own_best < 0)], [HELPED, PUT_OFF], UNCLEAR)
    size = effects.size(segments.totals)
    figures = sg.frame_of(share=size / size.sum(), effect=effect, low=low, high=high, verdict=verdict)
    frame = segments.frame.hstack(figures).filter(~pl.col("node").is_in(segments.hidden))
    return frame.sort(effects.aim * pl.col("effect"), descending=True, nulls_last=True, maintain_order=True)


def _findings(effects: "Effects", segments: Segments, verdicts: pl.DataFrame) -> list[str]:
    way, other = ("higher", "lower")[:: effects.aim]
    meaning, assumed = f"Helped means a {way} {effects.level} of {effects.outcome}", effects.settings.better is None
    meaning += (
        f", the way that the overall effect goes; if {other} is the aim, add better={other} (--better)."
        if assumed
        else "."
    )
    if len(segments.totals) == 1:
        return ["There is no sign that the effect differs from one group to another.", meaning]
    about, rows, found = segments.about, "held-out" if segments.held_out else "training", []
    for verdict, opening in ((HELPED, "Helped"), (UNCLEAR, "No clear effect"), (PUT_OFF, "Put off")):
        own = verdicts.filter(verdict=verdict)
        if own.is_empty():
            found += [f"No segment{' shown' * bool(segments.hidden)} is clearly {verdict}."] * (verdict != UNCLEAR)
            continue
        which, place = (
            ("Largest", own["share"].arg_max() or 0) if verdict == UNCLEAR else ("Most", -(verdict == PUT_OFF))
        )
        one = own.row(place, named=True)
        low, high = (
            effects.show(np.nan if end is None else end).removesuffix(" points") for end in (one["low"], one["high"])
        )
        effect = effects.show(np.nan if one["effect"] is None else one["effect"], 0 if about else 1)
        name = f'"{one["segment"]}", ' if one.get("segment") else ""
        share = f"{about}{sg.percent(own['share'].to_numpy().sum(), 0)} of {effects.whole}"
        nodes = f", in nodes {listed(map(str, own['node']), most=8)}. {which}:" if own.height > 1 else ":"
        again = segments.held_out.found_again if segments.held_out else []
        node = f"node {one['node']}" + "; unstable" * bool(again and again[one["node"]] <= 0.5)
        found.append(
            f"{opening} ({share}){nodes} {name}{one['rule']} ({node}), where the {rows} effect is {about}{effect}"
            + ("." if about else f" (95% interval {low} to {high}).")
        )
    least, most = effects.interval(effects.root)
    found.insert(0 if assumed and least[0] < 0 < most[0] else len(found), meaning)  # first, if it is a mere guess
    if segments.hidden:
        found.append(f"{counted(len(segments.hidden), 'segment')} cannot be shown.")
    return found


def _parts(effects: "Effects", segments: Segments, verdicts: pl.DataFrame) -> list[sg.Sheet | sg.Chart]:
    held_out, curves = segments.held_out, {"Training": effects.qini(segments.totals, segments.totals).tolist()}
    curves = ({"Held out": held_out.figures["curve"]} if held_out else {}) | curves
    series = [sg.Series(name, _GRID, [100 * gain for gain in curve]) for name, curve in curves.items()]
    chance = sg.Series("At random", [0.0, 1.0], [0.0, series[0].y[-1]], reference=True)
    about = "What treating the segments in turn gains. Where the curve falls, treating more people does harm."
    labels = (f"Share of {effects.whole} treated, most helped first", "Gain for every 100 cases")
    headings = {
        "node": "Node",
        "share": "Share",
        "effect": "Effect",
        "low": "95% from",
        "high": "to",
        "verdict": "Verdict",
    }
    headings = {"node": "Node", "segment": "Segment"} | headings if "segment" in verdicts else headings
    meaning = f"The treated arm's {effects.level} less the control arm's. A verdict needs an interval clear of 0."
    title = f"Who is helped ({'held out' if held_out else 'training rows'})"
    return [
        sg.Sheet("verdicts", title, verdicts.select(list(headings)), meaning, effects.shares, headings, printed=True),
        sg.Chart("qini", "Qini curve", "lines", [*series, chance], *labels, about, "x"),
    ]
