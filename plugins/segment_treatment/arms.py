"""Which two arms are compared, and whether they look randomized."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np

import segment as sg
from segment.plugin import Column, Floats, Requirement, listed, log_chi_square

Arm = str | bool | float | None
_CONTROLS = ("0", "false", "no", "control")
_ALPHA = 0.001  # a true experiment is doubted once in so many
_LEAST_EXPECTED = 5


class TreatmentSettings(sg.Settings, frozen=True):
    control: Annotated[Arm, sg.about("The arm that was not treated. Default: the one called 0, no or control.")] = None
    treated: Annotated[Arm, sg.about("The arm to compare with it, if there are more than two.")] = None
    better: Annotated[
        Literal["lower", "higher"] | None,
        sg.about("Whether a lower or a higher outcome is the aim. Default: the way that the overall effect goes."),
    ] = None
    min_arm: Annotated[float, sg.about("The fewest cases of each arm in a node.", ge=2)] = 25


def arms_of(column: Column, settings: TreatmentSettings) -> tuple[int, int]:
    """The codes of the control arm and of the treated one."""
    names = listed(map(repr, column.categories), most=8)
    if len(column.categories) < 2:
        raise sg.SegmentError(f"treatment= needs two arms, and {column.name!r} has {names or 'none'}. Check the data.")
    treated = None if settings.treated is None else column.code_of(settings.treated, "arm")
    rest = [code for code in range(len(column.categories)) if code != treated]
    usual = rest if len(rest) == 1 else [code for code in rest if column.categories[code].lower() in _CONTROLS]
    if settings.control is None and len(usual) != 1:
        raise sg.SegmentError(f"Say which arm was not treated, with control= (--control). {column.name!r} has {names}.")
    control = usual[0] if settings.control is None else column.code_of(settings.control, "arm")
    if control == treated:
        raise sg.SegmentError(f"{column.categories[control]!r} is both control= and treated=. Name two arms.")
    if treated is None and len(rest) > 2:
        raise sg.SegmentError(f"{column.name!r} has {names}. Say which to compare, with treated= (--treated).")
    return control, 1 - control if treated is None else treated


def requirements(columns: Mapping[str, Column], settings: TreatmentSettings) -> list[Requirement]:
    column = columns["treatment"]
    control, treated = arms_of(column, settings)
    return [Requirement("treatment", lambda arm: (arm == control) | (arm == treated), f"another arm of {column.name}")]


def foretelling(cases: Mapping[str, Floats]) -> list[str]:
    """The predictors whose categories differ in the share treated, strongest first. `cases` are arms x categories."""
    found = {name: _log_p(counts) for name, counts in cases.items()}
    return sorted((name for name in found if found[name] < np.log(_ALPHA / len(found))), key=found.__getitem__)


def _log_p(counts: Floats) -> float:
    shares = counts.sum(1, keepdims=True) / counts.sum()
    rare = counts.sum(0) * shares.min() < _LEAST_EXPECTED
    counts = np.column_stack([counts[:, ~rare], counts[:, rare].sum(1)])
    counts = counts[:, counts.sum(0) * shares.min() >= _LEAST_EXPECTED]
    expected = shares * counts.sum(0)
    statistic, df = ((counts - expected) ** 2 / expected).sum(), counts.shape[1] - 1.0
    return float(log_chi_square(np.array([statistic]), np.array([df]))[0])
