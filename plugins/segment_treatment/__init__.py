"""Whom a treatment helps: trees that split where the difference between two arms differs."""

import segment as sg
from segment.plugin import Role
from segment_treatment.arms import TreatmentSettings, requirements
from segment_treatment.effects import Effects


@sg.hookimpl
def segment_outcomes() -> list[sg.Outcome]:
    return [
        sg.Outcome(
            "treatment",
            Effects,
            "The effect of a treatment on an event or an amount",
            settings=TreatmentSettings,
            roles=(Role("treatment", "nominal", "The arm that each case was assigned to."),),
            requires=requirements,
            for_trees_only=("better",),
        )
    ]
