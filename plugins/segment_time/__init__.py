"""When the event comes, where most people have not had it yet: log-rank trees with Kaplan-Meier curves."""

import segment as sg
from segment.plugin import Role
from segment_time.columns import TimeSettings, hint, requirements
from segment_time.times import Times


@sg.hookimpl
def segment_outcomes() -> list[sg.Outcome]:
    watched = "How long each case was watched: until it left, or until now."
    elapsed = "How long each has stayed so far, as a column or a number. The chance is then for the next horizon."
    return [
        sg.Outcome(
            "time",
            Times,
            "The time until an event, ranked by the share who have it by a horizon",
            settings=TimeSettings,
            targets=("nominal", "ordinal"),
            roles=(Role("time", "continuous", watched, gridded=True, hint=hint),),
            requires=requirements,
            needs_event=True,
            scoring=(Role("elapsed", "continuous", elapsed),),
            for_checks={"event": 1, "censored": 0},
        )
    ]
