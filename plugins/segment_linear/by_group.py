"""A regression within each group, beside the pooled one."""

from dataclasses import replace

import numpy as np
import polars as pl

import segment as sg
from segment.plugin import Floats, Ints, format_p, listed
from segment_linear.groups import members
from segment_linear.least_squares import Line, f_test
from segment_linear.scatter import Scatter
from segment_linear.showing import INTERCEPT, MOST_POINTS, SIGNIFICANT, counts_of, matrix_frame

_POOLED = "(Pooled)"


def _extremes(values: Floats) -> Floats:
    return np.array([values.min(), values.max()])


class GroupLines:
    """`both` holds the terms and then the outcome."""

    def __init__(self, design: sg.Design, both: Floats, pooled: Line) -> None:
        assert design.groups is not None
        self.design, self.pooled = design, pooled

        def line_of(rows: Ints) -> Line:
            return Line(Scatter.of_rows(both, design.points.frequency, rows))

        groups = dict(zip(design.group_names, members(design.groups, len(design.group_names)), strict=True))
        lines = {name: line_of(rows) for name, rows in groups.items() if len(rows)}
        self.own = {name: line for name, line in lines.items() if line.df > 0}
        self.sizes = [line.scatter.n for line in lines.values()]
        self.sizes.append(pooled.scatter.n - sum(self.sizes))  # the rows without a group follow by subtraction
        self.too_small = [name for name in lines if name not in self.own]
        drawn = self.own if len(design.points.names) == 1 else {}
        self.spans = {name: _extremes(both[groups[name], 0]) for name in drawn}
        self.f = self.p = np.nan
        if len(self.own) > 1:  # Chow's (1960) test, on the rows that have a line of their own
            rows = np.concatenate([groups[name] for name in self.own])
            common = pooled if len(rows) == len(both) else line_of(rows)
            residual, df = np.sum([(line.residual, line.df) for line in self.own.values()], axis=0)
            self.f, self.p = f_test(max(0.0, common.residual - residual), common.df - df, residual, df)

    def lines(self) -> list[Line]:
        return [self.own.get(name, self.pooled) for name in self.design.group_names]

    def stats(self) -> dict[str, float]:
        return {"groups_f": self.f, "groups_p": self.p}

    def findings(self) -> list[str]:
        if np.isnan(self.p):
            return []
        verdict = "fit better than" if self.p < SIGNIFICANT else "do not clearly improve on"
        return [f"Separate lines for the {len(self.own)} groups {verdict} the pooled one ({format_p(self.p)})."]

    def notes(self) -> list[str]:
        names = self.design.points.names
        notes = [
            note
            for name, line in self.own.items()
            for note in line.scatter.redundancies(self.pooled.kept, line.kept, names, f" in group {name}")
        ]
        if self.too_small:
            notes.append(
                f"Too few cases for a line of their own, so the pooled one serves: {listed(self.too_small, most=8)}."
            )
        return notes

    def parts(self) -> list[sg.Sheet | sg.Chart]:
        lines, names = {_POOLED: self.pooled} | self.own, self.design.points.names
        fits = sg.frame_of(
            group=list(lines),
            n=counts_of([line.scatter.n for line in lines.values()]),
            r2=[line.r2 for line in lines.values()],
            residual_se=[line.variance**0.5 for line in lines.values()],
            p=[line.overall_test()[1] for line in lines.values()],
        )
        tables = [line.coefficients(names) for line in lines.values()]
        estimates = np.full((len(names) + 1, len(lines)), np.nan)
        for column, line, table in zip(estimates.T, lines.values(), tables, strict=True):
            column[[0, *(j + 1 for j in line.kept)]] = table["estimate"]
        in_full = pl.concat(
            table.select(pl.lit(name).alias("group"), pl.lit(n, fits["n"].dtype).alias("n"), pl.all())
            for name, n, table in zip(lines, fits["n"], tables, strict=True)
        )
        headings = {"group": "Group", "n": "Cases", "r2": "R²", "residual_se": "Standard error", "p": "p"}
        side_by_side = matrix_frame("term", [INTERCEPT, *names], list(lines), estimates)
        summary = sg.Sheet("groups", "Fit within each group", fits, headings=headings, printed=True)
        details: list[sg.Sheet | sg.Chart] = [
            sg.Sheet("group_estimates", "B within each group", side_by_side, printed=True),
            sg.Sheet("group_coefficients", "Coefficients within each group", in_full, appendix=True),
            *self._charts(),
        ]
        # The pooled line would give away a group that was masked alone, so a small one withholds them all.
        counts = [*self.sizes, *self._category_counts()]
        return [summary.resting_on(self.sizes), *(part.resting_on(counts) for part in details)]

    def _category_counts(self) -> list[float]:
        """Within each group: the cases of each term of 0s and 1s, and of each column's reference category."""
        points, counts = self.design.points, list[float]()
        binary = ((points.values == 0) | (points.values == 1)).all(0)
        owners = np.array(points.columns)
        for line in self.own.values():
            n, marked = line.scatter.n, line.scatter.n * line.centre
            counts.extend(marked[binary])
            counts.extend(n - marked[owners == column].sum() for column in set(owners[binary]))
        return counts

    def _charts(self) -> list[sg.Chart]:
        """Only lines on a single term can be drawn. The chart without points serves where rows may not be shown."""
        if not self.spans:
            return []

        def drawn(name: str, line: Line, ends: Floats) -> sg.Series:
            heights = line.level + (ends - line.centre) * line.slopes
            return sg.Series(name, ends.tolist(), heights.tolist(), reference=line is self.pooled)

        series = [drawn(name, self.own[name], ends) for name, ends in self.spans.items()]
        series.append(drawn(_POOLED, self.pooled, _extremes(np.array(list(self.spans.values())))))
        lines = sg.Chart(
            "groups", "Each group's line", "lines", series, self.design.points.names[0], self.design.target
        )
        sampled = len(self.design.points) > MOST_POINTS
        about = f"The points are from a sample of {MOST_POINTS:,} rows." if sampled else ""
        return [lines, replace(lines, series=[*self._points(), *series], about=about, rows=True)]

    def _points(self) -> list[sg.Series]:
        """A sample of each drawn group, in the colour of its line."""
        design = self.design
        assert design.groups is not None
        assert design.outcome is not None
        sample, series = sg.sample_rows(len(design.points), MOST_POINTS, design.seed), []
        for colour, name in enumerate(self.spans):
            rows = sample[design.groups[sample] == design.group_names.index(name)]
            x, y = design.points.values[rows, 0].tolist(), design.outcome[rows].tolist()
            series.append(sg.Series("", x, y, colour=colour, form="points", faint=True))
        return series
