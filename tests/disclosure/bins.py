"""What a binning says about its bins. Its columns share their totals."""

import re
from typing import ClassVar

from disclosure.auditing import Audit, only, pass_over


class BinAudit(Audit):
    titles: ClassVar = {"Columns": "columns", "Bins": "bins", "Categories in": "members"}
    headings: ClassVar = dict.fromkeys(["information_value", "entropy_explained", "variance_explained"], "strength")
    charts = ("strength",)

    def __init__(self, case):
        super().__init__(case)
        self.columns, numbers = {}, case.model.transform(case.data, into="numbers")
        for (name,), bins in case.model.tables["bins"].group_by("column", maintain_order=True):
            groups = {number: [number] for number in bins["number"]}
            self.columns[name] = case.outcome(self.system, f"{name} bin", groups, numbers[name], case.data)
        self.first, *others = self.columns.values()
        for other in others:
            for own, theirs in zip(self.first.cells([None]), other.cells([None])):
                self.system.between(own - theirs, 0, 0)

    def read(self, documents):
        self.text = documents["txt"].raw
        rows = dict(documents["xlsx"].tables)["bins"]
        self.numbers = {(row["column"], row["bin"]): row["number"] for row in rows}
        return super().read(documents)

    def sentences(self):
        def ends(name, *pairs):
            for estimate, label in (pairs[:2], pairs[2:]):
                self.columns[name].read(self.numbers[name, label], "estimate", estimate)

        return [
            (r"(#) cases?(?: weighted by \w+)?, \d+ columns?", lambda n: self.first.read(None, "n", n)),
            (r"By (\w+), the \D*? (?:is|runs from) (#) \((.*?)\)(?:, against| to) (#) \((.*)\)\.", ends),
            (r"\d+ of \d+ columns? \w+ cut into bins\.\D*", pass_over),
        ]

    def _table_columns(self, row, above):
        for name in ("strength", "iv"):
            self.system.derived(self.columns[row["column"]].cells(), row.pop(name, None))
        only(row, "column", "level", "method", "bins")

    def _table_members(self, row, above):
        assert "are masked" not in self.text

    def _table_bins(self, row, above):
        name, label = row.pop("column"), row.pop("bin")
        outcome, number = self.columns[name], self.numbers[name, label]
        if name == "region":
            self._categories(outcome.n(number), re.sub(r" \(bin \d+\)", "", label), whole=True)
        if self.settings["method"] != "width":  # any other method cuts between rows
            self.system.between(outcome.n(number), low=1)
        for column, text in row.items():
            if column not in ("number", "lower", "upper"):
                outcome.read(number, column, text, row)
