"""Bringing a model of an earlier format version up to today's."""

from collections.abc import Iterator
from typing import Any

import msgspec

from segment.io.units import ANY, FRACTION, PERCENT


def migrated(content: msgspec.Raw, kind: str, version: int) -> msgspec.Raw:
    model = msgspec.json.decode(content)
    for step in _STEPS[version - 1 :]:
        step(model, kind)
    return msgspec.Raw(msgspec.json.encode(model))


def _from_version_1(model: Any, kind: str) -> None:
    _name_the_units(model)
    if "omissions" in model:
        names = [column["name"] for column in _columns_in(model)]
        model["omissions"]["remarks"] = [_note(text, names) for text in model["omissions"].pop("reading")]
    if kind in ("tree", "validation"):
        _tree(model)
    elif kind == "binning":
        _binning(model)
    elif kind == "clustering" and model.get("quality"):
        _quality(model["quality"])


def _quality(old: Any) -> None:
    """Version 1 judged by the silhouette, beside that of reference data."""
    reference, refitted, width = old.pop("reference"), old.pop("refitted", None), old["silhouette"]
    old["figures"] = old.pop("variation") | {"reference_silhouette": reference}
    old["grounds"] = "the rows form one group" if width is None else f"the silhouette is {width:.2f}"
    if refitted is not None and reference is not None and refitted <= reference < width:
        old["grounds"] += f" and falls to {refitted:.2f} in a refit on a sample"
    if reference is not None:
        old["grounds"] += f", where similar data with no clusters can reach {reference:.2f}"


def _note(text: str, columns: list[str]) -> dict[str, str]:
    column = next((name for name in columns if text.startswith(f"{name}: ")), "")
    return {"text": text.removeprefix(f"{column}: "), "column": column}


def _outcome(model: Any, settings: dict[str, Any], weighted: bool) -> dict[str, Any]:
    target, event = model.pop("target"), model.pop("event")
    setup = {"columns": {"target": target}, "event": event, "weighted": weighted}
    name = "amounts" if event is None else "classes"
    return {"name": name, "plugin": "outcomes", "settings": {} if event is None else settings, "setup": setup}


def _summary(old: Any, centre: float) -> dict[str, Any]:
    """Version 1 kept counts, or a mean with sums about it. Those of the third powers were not kept, nor are needed."""
    n, shift = old["n"], old.get("mean", 0) - centre
    sums = [n * shift, old.get("squares", 0) + n * shift**2]
    cells = (
        [*old["counts"], *old.get("weighted", ())]
        if "counts" in old
        else [n, n, *sums, *sums, 0, old.get("fourths", 0)]
    )
    return {"n": n, "cells": cells, "centre": centre}


def _tree(model: Any) -> None:
    recipe, options = model["recipe"], model["recipe"]["options"]
    settings = {name: options.pop(name) for name in ("costs", "priors", "scores")}
    model["outcome"] = _outcome(model, settings, "weight" in recipe["roles"])
    del model["loss"]
    recipe["splitter"] = {
        "name": recipe.pop("method"),
        "plugin": recipe.pop("plugin"),
        "settings": recipe.pop("settings"),
    }
    bundled = recipe["splitter"]["plugin"] in ("chaid", "quest")
    recipe["adjusts_p"] = bundled and recipe["splitter"]["settings"].get("adjust") != "none"
    recipe["grower"] = {
        "name": "best_subtree" if options["max_leaves"] else "greedy",
        "plugin": "growers",
        "settings": {},
    }
    for node in model["nodes"]:
        node["outcome"] = _summary(node["outcome"], node["outcome"].get("mean", 0))
        node["fixed"] = "by hand" in str(node.get("stop"))
    if held_out := model.get("held_out"):
        held_out["estimates"] = held_out.pop("levels")
        held_out["figures"] = {
            name: held_out.pop(name) for name in ("table", "auc", "gains", "roc") if name in held_out
        }


def _binning(model: Any) -> None:
    outcome = _outcome(model, {}, False)
    model["outcome"] = outcome if outcome["setup"]["columns"]["target"] else None
    model["roles"] = {"target": outcome["setup"]["columns"]["target"]["name"]} if model["outcome"] else {}
    outcome["setup"]["raw_evidence"] = True
    for bins in model["columns"]:
        own = bins.get("method") == model["method"]
        bins |= {"settings": model["settings"] if own else {}, "max_bins": model["options"]["max_bins"] if own else 10}
        bins["special"] = [{"codes": [code]} for code in bins.get("special", ())]
        centre = max(bins["outcomes"], key=lambda old: old["n"]).get("mean", 0)
        bins["outcomes"] = [_summary(old, centre) for old in bins["outcomes"]]


def _name_the_units(model: Any) -> None:
    """Version 1 knew only "percent" and "fraction", and took small percentages and prices for fractions."""
    for column in _columns_in(model):
        unit, numeric = column.get("unit", ""), column["kind"] in ("integer", "number")
        if unit == "percent":
            column["unit"] = PERCENT
        elif numeric and column.get("formatted") and not (unit == FRACTION and column.get("decimal") == ","):
            column["unit"] = ANY


def _columns_in(item: Any) -> Iterator[dict[str, Any]]:
    if isinstance(item, dict) and item.keys() >= {"name", "level", "kind"}:
        yield item
    elif isinstance(item, dict | list):
        for inner in item.values() if isinstance(item, dict) else item:
            yield from _columns_in(inner)


_STEPS = [_from_version_1]
