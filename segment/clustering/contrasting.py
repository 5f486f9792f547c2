"""Columns that played no part in a clustering, across its clusters."""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl

from segment.base.contents import Contents
from segment.base.keywords import Names
from segment.base.page import Chart, Page, Sheet, headings_for
from segment.base.wording import figure, format_p, percent
from segment.base.words import Words, retitled, with_labels
from segment.clustering.masking import masked_profile
from segment.clustering.profile_charts import by_cluster
from segment.clustering.profiles import describe
from segment.clustering.record import ClusteringRecord
from segment.clustering.scoring import assigned
from segment.clustering.training import Training
from segment.columns.roles import declare, level_keywords
from segment.models.result import Result, ResultRecord
from segment.proximity.space import learn_space
from segment.sources.drawing import draw_sample

_MOST_DESCRIBED = 5


def contrast_of(record: ClusteringRecord, training: Training, columns: Names, levels: dict[str, Any]) -> Contents:
    table = training.table.take(np.flatnonzero(record.fit["labels"] >= 0))
    roles = declare(table, columns=columns, **level_keywords(levels), **levels)
    sample, omissions = draw_sample(table, roles, keep_blank_rows=True)
    frequency, method, notes, own = training.prepared.sample.frequency, record.clusterer(), omissions.notes(), []
    if record.sizes[0]:
        notes.append("The cases in no cluster were left out of the comparison.")
    if method.method.compare and record.fit["soft"]:
        probabilities = assigned(record, training.prepared.points, training.covariates)[:, np.argsort(record.numbers)]
        outside = learn_space(sample.features, "mixed", None).points(sample.features, frequency)
        own = list(method.guarded(method.method.compare, probabilities, outside))
    profile, tests = describe(sample.features, record.own_labels, record.k, frequency)
    words = {
        "titles": {name: column.label for name, column in sample.columns.items() if column.label},
        "values": {name: column.labels for name, column in sample.columns.items() if column.labels},
        "clusters": record.titles,
        "own_columns": [column.name for column in record.space.columns],
        "dates": {name: column.is_temporal for name, column in sample.columns.items()},
    }
    return Contents(profile=profile, tests=tests, own=own, sizes=record.listed_sizes, notes=notes, **words)


def joined(earlier: Contents, later: Contents) -> Contents:
    """A column that was compared again has its later figures."""
    kept = ~pl.col("column").is_in(later["tests"]["column"].to_list())
    frames = {name: pl.concat([earlier[name].filter(kept), later[name]]) for name in ("profile", "tests")}
    words = {name: earlier[name] | later[name] for name in ("titles", "values", "dates")}
    return Contents(**later.items | frames | words | {"notes": list(dict.fromkeys(earlier["notes"] + later["notes"]))})


class ContrastRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    found: Contents  # profile, tests, sizes, notes, the labels of columns and clusters, and the method's own sheets


class Contrast(Result):
    """Columns that played no part in a clustering, across its clusters."""

    kind = "contrast"
    _record_type = ContrastRecord

    @cached_property
    def _result(self) -> ResultRecord:
        return ResultRecord.of(self._page(0), {"k": self._record.found["profile"]["cluster"].max()})

    def _saved_record(self) -> msgspec.Struct:
        return self._record  # type: ignore[no-any-return]

    def _page(self, min_cell: float) -> Page:
        return contrast_page(self._record.found, self._record.found["clusters"], min_cell)


def contrast_page(found: Contents, names: dict[str, str], min_cell: float) -> Page:
    words = Words(titles=found["titles"], values=found["values"])
    shown = masked_profile(found["profile"], found["tests"], found["sizes"], min_cell)
    several, charts = found["profile"]["cluster"].n_unique() > 1, []
    findings = [] if several else ["There are no two clusters to compare."]
    for test in shown.tests.drop_nulls("strength").head(_MOST_DESCRIBED * several).iter_rows(named=True):
        name, title = test["column"], words.titles.get(test["column"], test["column"])
        findings.append(_finding(test | {"column": title}))
        if name in found["own_columns"]:
            findings[-1] = f"{title} helped to form the clusters, so a test of it means nothing."
        elif (rows := shown.profile.filter(column=name)).height and not found["dates"][name]:
            charts.append(retitled(by_cluster(rows, name, title, words.values.get(name, {})), names))
            findings[-1] += _extremes(charts[-1]) if test["p"] <= 0.05 and test["exact"] else ""
    profile = shown.worded().drop("effect").sort("column", maintain_order=True)
    overall, is_mean = pl.col("overall"), pl.col("category").is_null()
    profile = profile.with_columns(
        overall=pl.when(is_mean).then(overall), overall_share=pl.when(~is_mean).then(overall)
    )
    tests = shown.tests.with_columns(pl.when("exact").then(pl.col("strength", "p"))).drop("exact")
    about, hidden = (
        "Each p-value is for one column, with no correction.",
        (~shown.tests["exact"]).arg_true().to_list(),
    )
    of_tests = headings_for(tests.columns, strength="Variation explained", df="df", df2="df2", p="p")
    used = [series.name for series in profile if series.count()]
    headings = headings_for(used, overall="All cases", overall_share="Of all cases")
    sheets = [
        Sheet("tests", "Tests", tests, about, ["strength"], of_tests, printed=True, hidden=hidden),
        Sheet("profile", "By cluster", profile, "", ["share", "overall_share"], headings, printed=True),
    ]
    own = [] if shown.coarse else found["own"]
    page = Page("Other columns across the clusters", "", findings, parts=[*charts, *own, *sheets], notes=found["notes"])
    return with_labels(page, words)


def _extremes(chart: Chart) -> str:
    """For a mean, or the share of one category."""
    if len(chart.series) > 1:
        return ""
    bars, spelt = chart.series[0], (lambda share: percent(share, 0)) if chart.percent else figure
    low, high = (f"{spelt(bars.y[i])} in {bars.x[i]}" for i in (int(np.nanargmin(bars.y)), int(np.nanargmax(bars.y))))
    return f" The {chart.y_label[0].lower()}{chart.y_label[1:]} runs from {low} to {high}."


def _finding(test: dict[str, Any]) -> str:
    share, differs = max(test["strength"], 0), test["p"] <= 0.05
    if not test["exact"]:
        verb = "seems to differ" if differs else "does not seem to differ"
        return f"{test['column']} {verb} between the clusters; they account for about {share:.0%} of its variation."
    verb = "differs" if differs else "does not clearly differ"
    p = format_p(test["p"])
    return f"{test['column']} {verb} between the clusters ({p}); they account for {percent(share, 0)} of its variation."
