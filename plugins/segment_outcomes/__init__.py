"""The two plain outcomes: classes, and amounts."""

import segment as sg
from segment_outcomes.amounts import Amounts
from segment_outcomes.classes import ClassesSettings
from segment_outcomes.grades import classes_or_grades


@sg.hookimpl
def segment_outcomes() -> list[sg.Outcome]:
    return [
        sg.Outcome(
            "classes",
            classes_or_grades,
            "Which class a case falls in, ranked by the rate of one",
            settings=ClassesSettings,
            targets=("nominal", "ordinal"),
            for_trees_only=("costs", "priors"),
        ),
        sg.Outcome("amounts", Amounts, "A quantity, ranked by its mean", targets=("continuous",)),
    ]
