"""A small tree that is fitted to a boosted model's scores, which are steadier than the outcome itself."""

import segment as sg
from segment_distilled import distilling


@sg.hookimpl
def segment_growers() -> list[sg.Grower]:
    return [
        sg.Grower(
            "distilled",
            distilling.grow,
            "The few segments that come closest to a boosted model",
            title="Distilled",
            outcomes=("classes", "amounts"),
            defaults={"max_leaves": 8, "min_parent": 50, "min_child": 25},
            ceiling=distilling.ceiling,
        )
    ]
