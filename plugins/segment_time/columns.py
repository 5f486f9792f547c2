"""What the user says of the time and the status."""

import re
from collections.abc import Mapping
from typing import Annotated

import msgspec

import segment as sg
from segment.plugin import Column, Requirement, Setup, listed

Status = str | bool | float
_UNIT = r"(day|week|month|year|yr|term|semester|quarter)s"
_STAY = r"(enroll?ed|employed|active|subscribed|registered|attended|served|(at|with|in|on|of|as) (the |a )?{place})"
_PLACE = r"(company|firm|us|book|job|service|employment|study|customer|member|school|college|university|program(me)?)"
_LIKE_A_TIME = re.compile(
    rf"\b(tenure|seniority|account (length|age)|length of (stay|service)|({_UNIT}|time) {_STAY.format(place=_PLACE)})\b"
    rf"|^({_UNIT}|time|duration)$"
)


class TimeSettings(sg.Settings, frozen=True):
    horizon: Annotated[
        Annotated[float, msgspec.Meta(gt=0, le=1e60)] | None,
        sg.about("The time that rates are given for. Default: a round time that most segments were watched for."),
    ] = None
    censored: Annotated[
        Status | tuple[Status, ...] | None,
        sg.about('With more than two statuses, those that mean "still here". The others compete with the event.'),
    ] = None


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def unit_of(time: Column) -> str:
    """Such as "months", if the column says so."""
    found = re.search(rf"\b{_UNIT}?\b", words_of(f"{time.name} {time.label}"))
    return "days" if time.kind == "duration" else found[1].replace("yr", "year") + "s" if found else ""


def hint(name: str) -> str | None:
    if not _LIKE_A_TIME.search(words_of(name)):
        return None
    return (
        f"{name} may be how long each case has stayed. If so, it is part of the outcome and these rates mislead: "
        f"give it as time= (--time) to get the share who leave within a set time."
    )


def requirements(columns: Mapping[str, Column], settings: TimeSettings) -> list[Requirement]:
    time = columns["time"]
    if time.is_temporal:
        raise sg.SegmentError(
            f"time= needs a length of time, and {time.name!r} holds dates or times of day. Subtract each one's start."
        )
    if time.is_categorical:
        raise sg.SegmentError(f"time= needs numbers, but {time.name!r} is declared {time.level}. Leave that out.")
    return [Requirement("time", lambda values: values >= 0, f"a negative value for {time.name}")]


def competing_statuses(setup: Setup, settings: TimeSettings) -> list[int]:
    target, stated = setup.columns["target"], settings.censored
    assert setup.event is not None
    others = [code for code in range(len(target.categories)) if code != setup.event]
    if stated is None and len(others) > 1:
        names = listed((repr(target.categories[code]) for code in others), most=8)
        raise sg.SegmentError(
            f'{target.name!r} also has {names}. Say which mean "still here" with censored= (--censored); '
            "the rest are other ways to leave."
        )
    if stated is None:
        return []
    censored = [target.code_of(name, "status") for name in (stated if isinstance(stated, tuple) else [stated])]
    if setup.event in censored:
        raise sg.SegmentError(f"{target.categories[setup.event]!r} is both the event and censored. Choose one.")
    return [code for code in others if code not in censored]
