"""What the readers of all kinds of model share. Any figure that none of them knows is an error."""

import re
from typing import ClassVar

from disclosure.figures import FIGURE, UnreadError, has_figures, is_blank
from disclosure.solving import System

# Sentences with digits in them that say nothing about a count of cases.
_HARMLESS = [
    r"\D*A 95% interval is the range\D*",
    r"Counts below \d+ are masked: \D*",
    r"\D*(6 months\D*)?\d+-fold cross-validation\D*",
    r"\D*an interval clear of 0\.",
    r"\D*one in 20 will by luck alone\.",
    r"\D*an index of 200% is twice the overall rate\.",
    r"\D*\(WoE\) below 0 means\D*",
]
_HEADINGS = {
    "cases": "n",
    "who": "rule",
    "95%_from": "low",
    "to": "high",
    "share_of_weight": "share",
    "predicts": "prediction",
}


class Audit:
    """A subclass reads the table "x" in `_table_x`, and lists its sentences in `sentences`."""

    titles: ClassVar = {}  # how a table's title begins, and its name in a workbook
    headings: ClassVar = {}  # the columns' names in a workbook, where the headings differ
    charts: ClassVar = ()  # drawn from stand-ins; they are searched for names, but not measured

    def __init__(self, case):
        self.case, self.system = case, System(case.min_cell)
        self.left_out = self.system.unknown(case.left_out)
        self.system.protect("rows left out", self.left_out)

    def sentences(self):
        """Pairs of a pattern, in which # is a figure, and what to do with its groups."""
        return []

    def read(self, documents):
        self.settings = documents["xlsx"].settings
        for ending, document in documents.items():
            for sentence in document.sentences:
                self.system.source = f"{ending}: {sentence}"
                self._sentence(sentence)
            for title, rows in document.tables:
                self._table(ending, title, rows)
            for node, label, text in document.boxes:
                self.system.source = f"{ending}: node {node}, {label} {text}"
                self._box(node, label, text)
            if unknown := {name.removesuffix("%20by%20cluster") for name in document.charts} - {
                *self.charts,
                *self.case.data.columns,
            }:
                raise UnreadError(f"the charts {unknown}")
        return self.system

    def _sentence(self, sentence):
        for pattern, action in [*self.sentences(), (r"Left out (#) rows? with \D*", self._left_out)]:
            if found := re.fullmatch(pattern.replace("#", FIGURE), sentence):
                return action(*found.groups())
        if has_figures(sentence) and not any(re.fullmatch(pattern, sentence) for pattern in _HARMLESS):
            raise UnreadError(f"the sentence {sentence!r}")

    def _table(self, ending, title, rows):
        name = next((name for start, name in self.titles.items() if title.startswith(start)), title)
        name = "left_out" if name == "Rows and columns left out" else name
        if not (method := getattr(self, f"_table_{name}", None)):
            raise UnreadError(f"the table {title!r}")
        names, above = _HEADINGS | self.headings, []
        for row in rows:
            self.system.source = f"{ending}: {title}: {row}"
            keys = [heading.lower().replace(".", "").replace(" ", "_") for heading in row]
            keys = [
                "rate"
                if re.fullmatch(r"rate_of_.*|(?!cum|held|test|training|event|control|treated)\w+_rate", k)
                and name == "segments"
                else k
                for k in keys
            ]
            above.append({names.get(key, key): text for key, text in zip(keys, row.values())})
            method(dict(above[-1]), above)

    def _table_left_out(self, row, above):
        what, _ = row.values()
        if has_figures(what):
            self._left_out(what.rpartition(" ")[0])

    def _left_out(self, text):
        self.system.count(self.left_out, text)
        self.system.between(self.left_out, low=1)

    def _categories(self, size, words, whole):
        """An unnamed category has under N rows. A named one has N or more, and a `whole` group holds them all."""
        if found := re.fullmatch(r"(\d+) other values?", words):
            self.system.between(size, high=int(found[1]) * (self.case.min_cell - 1))
        if whole:
            named = sum(bool(re.search(rf"\b{name}\b", words)) for name in self.case.categories)
            others = sum(map(int, re.findall(r"(\d+) other value", words)))
            self.system.between(size, low=named * self.case.min_cell + others)


def pass_over(*texts):
    """For text that is known to hold no count of cases."""


def only(row, *harmless):
    """Nothing may be left in the row but these columns."""
    if unknown := [name for name, text in row.items() if name not in harmless and not is_blank(text)]:
        raise UnreadError(f"the columns {unknown}")
