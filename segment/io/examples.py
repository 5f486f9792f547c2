"""Synthetic data to try things on. No row describes a real person."""

import datetime as dt
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from segment.base.arrays import Array, Flags
from segment.base.errors import unknown
from segment.base.forks import refuse_if_forked

_STUDENTS = 4_000
_INCOMES = ["low", "middle", "high"]
_COLLEGES = ["Arts", "Business", "Education", "Engineering", "Health", "Science"]
_CODES = {  # name -> the column that it codes, its label, and the labels of the values that get the codes from 1
    "LOAD": ("load", "Load", {"full-time": "full-time", "part-time": "part-time"}),
    "HOUSE": ("housing", "Housing", {"on campus": "on campus", "off campus": "off campus"}),
    "COLL": ("college", "College", dict(zip(_COLLEGES, _COLLEGES, strict=True))),
    "FGEN": ("first_generation", "First generation", {"true": "yes", "false": "no"}),
    "STATUS": ("retained", "Status", {"yes": "stayed", "no": "left"}),
}


def example(name: str = "retention") -> pl.DataFrame:
    """A synthetic data set, the same on every call.

    Parameters
    ----------
    name : str, default "retention"
        "retention" is 4,000 first-year students; "enrolment" is 6,000 students, with how many terms each has stayed;
        "outreach" is 12,000 students, of whom half were called at random. "cohort-2024" and "cohort-2025" are
        like the first, in codes, with "codebook" for their labels; "cohort-2026" has no outcomes yet.

    Examples
    --------
    >>> sg.example().shape
    (4000, 12)
    """
    refuse_if_forked()
    makers: dict[str, Callable[[], pl.DataFrame]] = {
        "retention": _retention,
        "enrolment": _enrolment,
        "outreach": _outreach,
    }
    makers |= {f"cohort-{year}": partial(_cohort, year) for year in (2024, 2025, 2026)} | {"codebook": _codebook}
    if name not in makers:
        raise unknown("example", name, makers)
    return makers[name]()


def _background(rng: np.random.Generator, n: int) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "student_id": [f"S{number}" for number in range(200_001, 200_001 + n)],
            "high_school_gpa": np.clip(rng.normal(3.1, 0.45, n), 1.5, 4).round(1),
            "load": np.where(rng.random(n) < 0.25, "part-time", "full-time"),
            "housing": np.where(rng.random(n) < 0.45, "on campus", "off campus"),
            "college": rng.choice(["Arts", "Business", "Engineering", "Health", "Science"], n),
            "first_generation": rng.random(n) < 0.35,
        }
    )


def _enrolment() -> pl.DataFrame:
    """Later cohorts have been watched for fewer terms, and leave no faster."""
    rng = np.random.default_rng(2028)
    students = _background(rng, n := 6_000)
    gpa, load, housing = (students[name].to_numpy() for name in ("high_school_gpa", "load", "housing"))
    hazard = 0.025 * np.exp(1.0 * (gpa <= 2.6) + 0.8 * (load == "part-time") + 0.5 * (housing == "off campus"))
    cohort = rng.integers(2019, 2026, n)
    ends = [rng.geometric(hazard), np.where(load == "part-time", 10, 7) + rng.geometric(0.55, n), 2 * (2026 - cohort)]
    status = np.array(["dropped out", "graduated", "enrolled"])[np.argmin(ends, axis=0)]
    return students.with_columns(cohort=cohort, terms=np.min(ends, axis=0), status=status)


def _outreach() -> pl.DataFrame:
    """Low grades put students most at risk, but a call keeps first-generation ones, and puts part-timers off."""
    rng = np.random.default_rng(2029)
    students = _background(rng, n := 12_000)
    gpa, load, first = (students[name].to_numpy() for name in ("high_school_gpa", "load", "first_generation"))
    called, effect = rng.random(n) < 0.5, np.where(first, -0.14, 0.09 * (load == "part-time"))
    left = rng.random(n) < 0.2 + 0.3 * (gpa <= 2.6) + called * effect
    return students.with_columns(called=np.where(called, "yes", "no"), left=np.where(left, "yes", "no"))


def _cohort(year: int) -> pl.DataFrame:
    """After 2024 the students are better prepared, and like students leave more often."""
    later = year > 2024
    students = _retention(year, readiness_shift=0.35 * later, risk_shift=0.3 * later)
    coded = {
        name: pl.col(column).cast(pl.String).replace_strict(list(values), range(1, len(values) + 1), default=None)
        for name, (column, _, values) in _CODES.items()
    }
    cohort = students.select("student_id", GPA1="first_term_gpa", AGE="age", NEED="unmet_need", **coded)
    return cohort.drop("STATUS") if year == 2026 else cohort


def _codebook() -> pl.DataFrame:
    rows = [("GPA1", None, "First-term GPA"), ("AGE", None, "Age"), ("NEED", None, "Unmet need")]
    values = [
        (name, code or None, text)
        for name, (_, label, texts) in _CODES.items()
        for code, text in enumerate([label, *texts.values()])
    ]
    return pl.DataFrame([*rows, *values], ["column", "value", "label"], orient="row")


def _retention(seed: int = 2027, readiness_shift: float = 0, risk_shift: float = 0) -> pl.DataFrame:
    rng, n = np.random.default_rng(seed), _STUDENTS
    readiness = rng.normal(readiness_shift, size=n)
    income = rng.choice(3, n, p=[0.3, 0.45, 0.25])
    first_generation = rng.random(n) < 0.5 - 0.16 * income
    age = 18 + np.where(rng.random(n) < 0.18, rng.geometric(0.14, n) + 2, rng.random(n) < 0.3)
    part_time = rng.random(n) < np.where(age > 21, 0.55, 0.15)
    on_campus = rng.random(n) < np.where(part_time | (age > 21), 0.12, 0.62)
    college = rng.choice(_COLLEGES, n)
    gpa = np.clip(2.85 + 0.5 * readiness + rng.normal(0, 0.5, n), 0, 4).round(1)
    unmet_need = (rng.gamma(2, 2600 - 950 * income) * (rng.random(n) < 0.8)).round(-2)
    no_aid_form = rng.random(n) < 0.09
    days_early = rng.gamma(3, 22, n).astype(int)

    struggling, middling = gpa <= 2.0, (gpa > 2.0) & (gpa <= 2.9)
    risk = risk_shift - 2.9 + 2.3 * struggling + 0.9 * middling + 0.6 * (days_early < 30) + 0.9 * no_aid_form
    risk += 1.4 * (middling & part_time) + 1.3 * (struggling & ~on_campus)
    risk += 1.5 * (~struggling & (unmet_need > 6000)) + 0.9 * (middling & np.isin(college, ["Engineering", "Science"]))
    leaves = rng.random(n) < 1 / (1 + np.exp(-risk))

    def blanked(values: Array, missing: Flags) -> pl.Series:
        return pl.Series(values).set(pl.Series(missing), None)

    return pl.DataFrame(
        {
            "student_id": [f"S{number}" for number in range(100_001, 100_001 + n)],
            "first_term_gpa": gpa,
            "high_school_gpa": blanked(
                np.clip(3.2 + 0.3 * readiness + rng.normal(0, 0.3, n), 1.5, 4).round(2), rng.random(n) < 0.06
            ),
            "load": np.where(part_time, "part-time", "full-time"),
            "housing": np.where(on_campus, "on campus", "off campus"),
            "college": college,
            "age": age,
            "first_generation": first_generation,
            "family_income": blanked(np.array(_INCOMES)[income], no_aid_form).cast(pl.Enum(_INCOMES)),
            "unmet_need": blanked(unmet_need.astype(int), no_aid_form),
            "registered": [dt.date(2025, 8, 25) - dt.timedelta(int(days)) for days in days_early],
            "retained": np.where(leaves, "no", "yes"),
        }
    )
