"""What a tree, or its validation, says about its leaves."""

import re
from typing import ClassVar

from disclosure.auditing import Audit, only, pass_over
from disclosure.figures import FIGURE, UnreadError, has_figures

_STATISTICS = ("statistic", "df", "df2", "p_adjusted", "log10_p")
# Each of these comes after the tests for purity, depth and size.
_TRIED = r"no significant|split withheld|the best split would|no split improves|no predictor gives"
_SILENT = r"not split further|pruned\D*|a leaf"


class TreeAudit(Audit):
    titles: ClassVar = {name.title(): name for name in ("segments", "gains", "splits", "predictors", "importance")}
    titles |= {"All nodes": "nodes", "Classification": "classification"}
    titles |= {"Surrogates": "surrogates", "Pruning": "pruning", "Who is helped": "verdicts", "Quality": "sizes"}
    titles |= {"The segments, from": "segments", "The five highest": "segments"}
    headings: ClassVar = {"id": "node", "adjusted_p": "p_adjusted", "p": "p_adjusted", "found_again": "recurrence"}
    headings |= {"training_cases": "n", "test_cases": "held_out_n"}
    charts = ("gains", "lift", "roc", "importance", "segments", "qini", "sizes")

    def __init__(self, case):
        super().__init__(case)
        # The shape of the tree is no secret: every rule is printed.
        self.nodes = case.fitted.nodes
        groups = {node: self._leaves(node) for node in range(len(self.nodes))}

        def outcome(name, data):
            return case.outcome(self.system, name, groups, case.fitted.predict(data)["node"], data)

        self.training = outcome("node", case.data)
        self.test = None if case.test is None else outcome("test node", case.test)

    def _leaves(self, node):
        return [leaf for child in self.nodes[node].children for leaf in self._leaves(child)] or [node]

    def read(self, documents):
        system = super().read(documents)
        system.source = "the settings"
        for cell in self.training.cells([0]):  # a class is named only if somebody has it
            system.between(cell, low=min(1, system.value(cell)))
        for number, node in enumerate(self.nodes):
            if number:
                system.between(self.training.n(number), low=float(self.settings["min_child"]))
            if node.children:
                self._tried(number)
        return system

    def _tried(self, node):
        self.system.between(self.training.n(node), low=float(self.settings["min_parent"]))
        self.training.mixed(node)

    def _derived(self, *texts):
        for text in texts:
            self.system.derived(self.training.cells(), text)

    def _table_sizes(self, row, above):
        self._held_out(*list(row.values())[1:])

    def _held_out(self, *texts):
        for text in texts:
            self.system.derived((self.test or self.training).cells(), text)

    def sentences(self):
        def overall(text):
            self.training.read(0, "estimate", text)

        def extreme(estimate, size, node):
            self.training.read(int(node), "estimate", estimate)
            self.training.read(int(node), "n", size)

        return [
            (
                r"(#) cases?(?: weighted by \w+)?, \d+ predictors?, \d+ segments?",
                lambda n: self.training.read(0, "n", n),
            ),
            (r"(#) cases?(?: weighted by \w+)?, by .*", lambda n: (self.test or self.training).read(0, "n", n)),
            (r"Overall, (#)(?:, weighted,)? have \D*(?:6 months\.)?", overall),
            (r"Overall, the effect \D* is (#)\.", overall),
            (r"(?:Helped|No clear effect|Put off) \((#) of cases\).* the held-out effect is (.*)", self._held_out),
            (
                r"On held-out rows, treating the half ranked highest \w+ (#) for every 100 \D* everyone \w+ (#)\.",
                self._held_out,
            ),
            (r"On held-out rows, the tree tells \D* first (#) of the time; chance would give 50%\.", self._held_out),
            (r"\d+ segments? cannot be shown\.|CHAID tree for \D* within 6 months", pass_over),
            (r"Overall, the \D* is (#)(?:, where \w+ scores \d and \w+ scores \d)?\.", overall),
            (
                r"\D* (?:highest|lowest) \D*? is (#), in the (#) cases where .* "
                r"\(node (\d+)(?:; unstable: found in \d+ of \d+ regrown trees)?\)\.",
                extreme,
            ),
            (r"(#) of \D*, in \d+ segments?, holds? (#) of those with \D*(?:6 months\.)?", self._derived),
            (r"On held-out rows, the fifth \D*? holds (#) of those \D*; chance would give 20%\.", self._held_out),
            (r"On held-out rows, the tree explains (#) of the variation \D*", self._held_out),
            (r"(?:\D*\(risk\)|AUC|Concordance|Qini), training: (#)(?: \(SE #\))?", self._derived),
            (r"(?:\D*\(risk\)|AUC|Concordance|Qini), held out: (#)(?: \(SE #\))?", self._held_out),
            (r"Key: \D*?(?:6 months)? (#) (#) \(overall\) (#)\D*", self._derived),
            (r"No segments were found: (.*)\.", lambda reason: self._stop(0, reason)),
            (r"Nodes? \d+(?:(?:,| and) \d+)*(?: more)?: \D*", pass_over),
        ]

    def _stop(self, node, reason):
        if reason.startswith("pure"):
            self.training.pure(node)
        elif found := re.fullmatch(r"too small to split \(min_parent (\d+)\)", reason):
            self.system.between(self.training.n(node), high=int(found[1]) - 1)
            self.training.mixed(node)
        elif reason.startswith("at the depth limit"):
            self.training.mixed(node)
        elif re.match(_TRIED, reason):
            self._tried(node)
        elif not re.fullmatch(_SILENT, reason):
            raise UnreadError(f"the reason {reason!r}")

    def _statistic(self, node, text):
        if has_figures(text):
            self.system.derived(self.training.cells(self.nodes[node].children), text)

    def _rule(self, node, rule):
        for words in re.findall(r"\bregion is (.*?)(?:\)| and |$)", rule):
            self._categories(self.training.n(node), words, whole=self.nodes[node].depth == 1)

    def _box(self, node, label, text):
        if label == "Who":
            self._rule(node, text)
        elif label == "Cases":
            size, share = re.fullmatch(rf"({FIGURE})(?: \(({FIGURE}) of \D*\))?", text).groups()
            self.training.read(node, "n", size)
            self.training.read(node, "share", share)
        elif label == "Split by":
            self._statistic(node, text)
        elif label == "Not split":
            self._stop(node, text)
        elif label == "95% interval":
            self.system.derived(self.training.cells([node]), text)
        elif label == "On held-out rows":
            self._held_out(text)
        elif label == "" or f" {self.case.target} " in f" {label} ":
            self.training.read(node, "estimate", text)
        elif label != "Found again":  # a share of trees, not of cases
            self.training.read(node, label.lower().replace(" ", "_"), text)

    def _table_nodes(self, row, above):
        node = int(row.pop("node"))
        self._rule(node, row.pop("rule"))
        if reason := row.pop("stop_reason"):
            self._stop(node, reason)
        for column, text in row.items():
            if column in _STATISTICS:
                self._statistic(node, text)
            elif column not in ("parent", "depth", "split_by"):
                self.training.read(node, column, text, row)

    def _table_segments(self, row, above):
        node, test = int(row.pop("node")), {"n": row.get("held_out_n")}
        self._rule(node, row.pop("rule"))
        # Under headings, the only interval beside a test sample is the test sample's.
        theirs = ("low", "high") if self.test and "held_out_low" not in row else ()
        for column, text in row.items():
            if self.test and (column in theirs or column.startswith(("held_out_", "test_"))):
                self.test.read(node, re.sub("^(held_out|test)_", "", column), text, test)
            elif column.startswith("held_out"):
                self._held_out(text)
            elif column != "remark":  # it counts regrown trees, or compares stand-ins
                self.training.read(node, column.removeprefix("training_"), text, row)

    def _table_gains(self, row, above):
        if "node" not in row:  # by tenths of the held-out rows
            self._held_out(row.pop("gain"), row.pop("lift"))
            return only(row, "share")
        top, node = [int(each["node"]) for each in above], int(row.pop("node"))
        for column, text in row.items():
            if column in ("index", "cum_index", "cum_mean", "mean", "sd"):
                self._derived(text)
            elif column != "rule":
                self.training.read(top if column.startswith("cum_") else node, column.removeprefix("cum_"), text, row)

    def _table_splits(self, row, above):
        for name in _STATISTICS:
            self._statistic(int(row["node"]), row.pop(name, None))
        only(row, "node", "split_by", "branches", "recurrence")

    def _table_verdicts(self, row, above):
        self._held_out(*(row.pop(name) for name in ("share", "effect", "low", "high")))
        only(row, "node", "verdict")

    def _table_predictors(self, row, above):
        only(row, "column", "level", "splits")

    def _table_importance(self, row, above):
        self._derived(row.pop("improvement"), row.pop("importance"))
        only(row, "column", "surrogate_only")

    def _table_classification(self, row, above):
        self._derived(*row.values())

    _table_surrogates = _table_pruning = _table_classification
