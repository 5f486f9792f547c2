"""What is at stake in each segment, and what an offer would return."""

from typing import Any

import numpy as np
import polars as pl

from segment.base.errors import SegmentError
from segment.base.page import Chart, Page, Series, Sheet, headings_for
from segment.base.tabulating import frame_of, whole_counts
from segment.base.wording import counted, figure, percent
from segment.io.values import share_of
from segment.models.result import Result
from segment.outcomes.masking import protected_counts
from segment.trees.decisions.scored import Scored


def payoff(scored: Scored, value: Any, cost: Any, saved: Any) -> Result:
    view, response, frequency = scored.view, scored.view.response, scored.view.record.recipe.roles.frequency
    saved = _checked_share(scored, saved)
    worth, price = scored.numbers("value", value), scored.numbers("cost", cost)
    cases = (
        scored.numbers("frequency", frequency) if frequency and scored.table.match(frequency) else np.ones(len(worth))
    )
    chance = response.aim * scored.expected if response.signed else scored.predicted
    usable = np.isfinite(worth) & np.isfinite(price) & np.isfinite(chance) & (cases > 0)
    if not usable.any():
        raise SegmentError(
            f"No row of {scored.table.name} has a value, a cost and a prediction. Check {value!r} and {cost!r}."
        )
    n, at_risk, expected, spent = (
        np.bincount(scored.leaf[usable], (cases * each)[usable], len(view.estimate))
        for each in (1, chance * worth, scored.expected * worth, price)
    )
    net = saved * at_risk - spent
    order = np.flatnonzero(n)[np.argsort(-net[n > 0] / n[n > 0], kind="stable")]
    n, at_risk, expected, spent, net = (each[order] for each in (n, at_risk, expected, spent, net))
    figures = frame_of(n=whole_counts("n", n.astype(float)), at_risk=at_risk, cost=spent, net=net, cum_net=net.cumsum())
    if checked := scored.basis == "held-out" and not response.signed:
        figures = figures.hstack(frame_of(held_out_net=saved * expected - spent))
    if not response.signed:
        figures = figures.hstack(frame_of(break_even=np.divide(spent, at_risk, where=at_risk > 0, out=n * np.nan)))
    frame = view.identities(order).hstack(figures).with_columns(offer=pl.Series(net > 0))

    paying, best = int((net > 0).sum()), float(net[net > 0].sum())
    of_all = float((saved * expected - spent if checked else net).sum())
    everyone = f"would {'return' if of_all >= 0 else 'lose'} {figure(abs(of_all))}"
    stake = "to be gained" if response.signed else "at risk"
    findings = [f"The offer pays in no segment. Making it to everyone {everyone}."]
    to_expect = float(figures["held_out_net"][:paying].sum()) if checked else best
    if paying:
        basis = f", by the held-out {response.label}s ({figure(best)} by those of training, which flatter)" * checked
        findings = [
            f"{'Make the offer' if to_expect > 0 else 'The offer may not pay. At best, make it'} to "
            f"{counted(float(n[:paying].sum()), 'case')} in {counted(paying, 'segment')}, for a net "
            f"return of {figure(to_expect)} on {figure(spent[:paying].sum())} spent{basis}."
        ]
    if 0 < paying < len(order):
        last = int(order[paying - 1])
        findings.append(f"Stop after the cases {view.described(last)} (node {last}). Making it to everyone {everyone}.")
    if not response.signed:
        findings.append(
            f"In all, {figure(at_risk.sum())} is at risk. That the offer keeps {percent(saved, 0)} of it is your "
            "assumption; a segment pays if it keeps more than its break-even share."
        )
    own = {"at_risk": f"Value {stake}", "cum_net": "Net so far", "break_even": "Break-even"}
    own |= {"held_out_net": "Net, held out"}
    sheet = Sheet(
        "segments",
        "Segments, by net return for each case",
        frame,
        "",
        ["break_even"],
        headings_for(frame.columns, **own),
        printed=True,
    )
    curve = Series("", [0.0, *n.cumsum()], [0.0, *net.cumsum()])
    chart = Chart(
        "payoff",
        "Net return",
        "lines",
        [curve],
        "Offers made, best segment first",
        "Net return",
        "Stop at the top of the curve.",
    )
    basis = scored.basis if response.signed else "training"
    notes = [f"Segments are chosen by the tree's {basis} {response.label}s of {response.subject}.", *scored.notes]
    notes += (
        [f"Left out {counted(lost, 'row')} with no value, cost or prediction."]
        if (lost := int((~usable).sum()))
        else []
    )
    behind = [*n, *protected_counts(view.response, view.tree.totals[order])]
    page = Page(
        f"Payoff of an offer, for {response.topic}",
        counted(float(n.sum()), "case"),
        [*findings[:1], *map(sheet.backs, findings[1:])],
        parts=[sheet.resting_on(behind), chart.resting_on(behind)],
        notes=notes,
        cautions=scored.cautions
        + ["No value= (--value) or cost= was given, so each case is worth 1 and the offer is free."]
        * ((value, cost) == (1, 0)),
        settings={"value": value, "cost": cost, "saved": None if response.signed else saved},
    )
    stats = {
        "net": best,
        "expected_net": to_expect,
        "offers": float(n[:paying].sum()),
        "at_risk": float(at_risk.sum()),
        "net_of_all": float(net.sum()),
    }
    return Result.of(page, stats, scored.table.path)


def _checked_share(scored: Scored, saved: Any) -> float:
    response = scored.view.response
    if response.signed:
        if saved is not None:
            raise SegmentError("This tree has measured what the treatment saves. Leave saved= out.")
        return 1
    if not response.is_rate:
        raise SegmentError(
            f"payoff needs the chance of an event, and this tree gives a {response.label}. Name an event=."
        )
    try:
        share = float(share_of(saved))
    except (TypeError, ValueError):
        share = np.nan
    if not 0 <= share <= 1:
        raise SegmentError(f"saved= is the share of leavers whom the offer keeps, such as 0.25 or 25%, not {saved!r}.")
    return share
