"""QUEST (Loh and Shih 1997): a significance test picks the predictor, and discriminant analysis places the cut."""

import segment as sg
from segment_quest.splitting import QuestSettings, judge, split, surrogates


@sg.hookimpl
def segment_splitters() -> list[sg.Splitter]:
    return [
        sg.Splitter(
            "quest",
            split,
            "Two-way splits that do not favour predictors with many values",
            settings=QuestSettings,
            input="rows",
            batch=True,
            targets=("nominal",),
            takes_weights=False,
            max_depth=5,
            title="QUEST",
            judge=judge,
            adjusts_p=lambda settings: True,
            surrogates=surrogates,
        )
    ]
