"""CHAID (Kass 1980) and Exhaustive CHAID (Biggs, de Ville and Suen 1991), as SPSS runs them."""

import segment as sg
from segment_chaid.bonferroni import log_exhaustive
from segment_chaid.mergers import KassSettings, exhaustive, kass
from segment_chaid.splitting import ChaidSettings, ExhaustiveSettings, judge, split


@sg.hookimpl
def segment_splitters() -> list[sg.Splitter]:
    variants = [
        (
            "chaid",
            "CHAID",
            "Multiway splits by significance tests, merging categories that do not differ",
            ChaidSettings,
        ),
        (
            "exhaustive_chaid",
            "Exhaustive CHAID",
            "CHAID that keeps the best grouping on the way down to two",
            ExhaustiveSettings,
        ),
    ]
    return [
        sg.Splitter(
            name,
            split,
            summary,
            settings=settings,
            outcomes=None,
            batch=True,
            uses=("merger",),
            title=title,
            judge=judge,
            adjusts_p=lambda settings: settings.adjust != "none",
            literal_weights=lambda settings: settings.adjust == "spss",
        )
        for name, title, summary, settings in variants
    ]


@sg.hookimpl
def segment_mergers() -> list[sg.Merger]:
    return [
        sg.Merger(
            "kass", kass, "Merge the most alike pair until all differ", settings=KassSettings, outcomes=None, batch=True
        ),
        sg.Merger(
            "exhaustive",
            exhaustive,
            "Merge down to two groups, and keep the most significant grouping met",
            outcomes=None,
            batch=True,
            log_comparisons=log_exhaustive,
        ),
    ]
