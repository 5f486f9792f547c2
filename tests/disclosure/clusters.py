"""What a clustering, or a comparison across its clusters, says about each cluster's categories and blanks."""

import re
from typing import ClassVar

import numpy as np

from disclosure.auditing import Audit, only, pass_over
from disclosure.figures import FIGURE, UnreadError, has_figures, is_blank, span_of
from disclosure.outcomes import ABOUT_CASES, Amounts, Outcome
from disclosure.reading import of_text
from disclosure.solving import total
from segment.render.text import as_text

# These figures, criteria and remarks rest on the rows' joint values, which no reader has, or count no cases.
_FIT = r"(?:BIC|Silhouette|Log-likelihood|Within-cluster \D*|Calinski-Harabasz|Davies-Bouldin|Cophenetic \w+): #"
_CRITERIA = """k chosen covariance converged parameters log_likelihood aic bic adjusted_bic caic icl entropy
    screened change ratio_of_changes ratio_of_distances mixture_bic valley divided"""
_OF_FITTING = [
    r"Items still related within the classes, by bivariate residual: .*",
    r"A residual well above 3\.84 \D*",
    r"\D*One estimated at 0 or 1 has no standard error\.",
    r"\d+ of the \d+ starts that were run \D*",
    r"Set aside, since a cluster collapsed .*",
    r"G2 is # on \d+ degrees of freedom\.\D*",
    r"\D*entropy, which is 1 when \D*",
    r"This partition is \D*: .* when halves of the cases were clustered again\.",
    r"\D*, so k is 1\.",
    r"Valleys divide \d+ clusters \D*",
    r"Some rows lie over \d+ standard deviations out \D*",
    r"A silhouette near 1 means well apart, and near 0 overlapping\.(\D*below 0.6 it does not hold\.)?",
]
_VERDICT = r"There is \D*: between two groups the cases thin out by #, \D*"


class ClusterAudit(Audit):
    titles: ClassVar = {"Clusters": "clusters", "Importance": "importance", "Tests": "tests"}
    titles |= {"Profiles": "profile", "By cluster": "profile", "Centres": "centres", "Choice of k": "selection"}
    titles |= {"Fits": "selection", "Best fits": "best_fits", "Estimated shares": "shares"}
    titles |= {"Estimated means": "components", "Item probabilities": "items", "Bivariate residuals": "residuals"}
    titles |= {"Covariances": "covariances"}
    headings: ClassVar = {"variation_explained": "strength", "smallest": "smallest_class"}
    headings |= {"log-likelihood": "log_likelihood", "adj_bic": "adjusted_bic", "model": "covariance"}
    headings |= {"all_cases": "overall", "of_all_cases": "overall_share", "95%_from": "low", "to": "high"}
    headings |= {"mixture's_bic": "mixture_bic", "least_valley": "valley", "given": "chosen"}
    charts = ("heat", "importance", "selection", "dendrogram", "profile")

    def __init__(self, case):
        super().__init__(case)
        labels = case.fitted.labels.to_numpy()
        groups = {cluster: [cluster] for cluster in np.unique(labels).tolist()}
        self.clusters = [cluster for cluster in groups if cluster]  # 0 is noise, which has no profile
        self.sizes, self.columns = Outcome(self.system, "cluster", groups, labels, case.data), {}
        for cluster in groups:
            self.system.between(self.sizes.n(cluster), low=1)
        for name in case.columns:
            self._add(name, labels)

    def _add(self, name, labels):
        """A reader is taken to know which categories there are, and whether a column has any blanks."""
        values, groups = self.case.data[name], {cluster: [cluster] for cluster in self.clusters}
        known = values.is_not_null().to_numpy() & (labels > 0)
        rows = (self.system, f"{name} in cluster", groups, labels[known], self.case.data.filter(known))
        if values.dtype.is_numeric():
            column = Amounts(*rows, name)
        else:
            values = values.filter(known)
            column = Outcome(*rows, strata={each: (values == each).to_numpy() for each in values.unique().sort()})
        self.columns[name] = column
        for cluster in self.clusters:
            blanks = self.sizes.n(cluster) - column.n(cluster)
            self.system.between(blanks, 0, 0 if known[labels > 0].all() else np.inf)
            self.system.protect(f"{name} in cluster {cluster}, blank", blanks)

    def read(self, documents):
        """Whoever has a comparison has the clustering's own report too, with its sizes."""
        own = of_text(as_text(self.case.fitted.page(self.case.min_cell)))
        for row in dict(own.tables)["Clusters"]:
            self.sizes.read(int(row["Cluster"]), "n", row["Cases"])
        self.sizes.read(None, "n", own.sentences[1].partition(" case")[0])
        return super().read(documents)

    def sentences(self):
        def described(cluster, share, words):
            self.sizes.read(int(cluster), "share", share)
            self._description(int(cluster), words)

        def differs(name, share):
            self.system.derived(self._tested(name), share)

        return [
            (r"\D*: \d+ clusters?", pass_over),
            (r"(#) cases?, \d+ columns?", lambda n: self.sizes.read(None, "n", n)),
            (r"Cluster (\d+) \((#)\): (.*)\.", described),
            (r"(\w+) \D* between the clusters(?: \(p . #\))?; they account for (#) of its variation\.", differs),
            (r"Mismatches: (#)", self._mismatches),
            *((pattern, pass_over) for pattern in (_FIT, _VERDICT, *_OF_FITTING)),
        ]

    def _mismatches(self, text):
        """The cases outside each cluster's commonest category, which a reader is taken to know."""
        cells = [(column, cluster) for column in self.columns.values() for cluster in self.clusters]
        outside = (column.n(at) - max(column.cells([at]), key=self.system.value) for column, at in cells)
        self.system.count(total(outside), text)

    def _tested(self, name):
        """A test of amounts rests on sums of squares, which are unknowns of their own."""
        return [] if isinstance(self.columns[name], Amounts) else self.columns[name].cells()

    def _share(self, name, cluster, category, text, rough=False):
        column = self.columns[name]
        slack = ABOUT_CASES * self.case.min_cell * len(column.parts(cluster))
        text = f"about {text}" if rough else text
        self.system.ratio(column.n(cluster, category), column.n(cluster), text, slack, "trait")

    def _description(self, cluster, words):
        trait = rf"(?:(?:low|high) (\w+)|(\w+) is (?:less often |never )?(\w+)) \(({FIGURE}) against ({FIGURE})\)"
        for amount, name, category, own, overall in re.findall(trait, words):
            if amount:
                self.columns[amount].read(cluster, "mean", own)
                self.columns[amount].read(None, "mean", overall)
            else:  # one "about" covers both figures
                self._share(name, cluster, category, own)
                self._share(name, None, category, overall, rough=own.startswith("about"))
        if has_figures(re.sub(trait, "", words)):
            raise UnreadError(f"the description {words!r}")

    def _table_clusters(self, row, above):
        cluster = int(row.pop("cluster"))
        for name in ("n", "share"):
            self.sizes.read(cluster, name, row.pop(name))
        self._description(cluster, row.pop("description") or "")
        for name in ("silhouette", "stability"):  # they average to the overall figure, by size
            self.system.derived([self.sizes.n(cluster)], row.pop(name, None))
        only(row)

    def _table_profile(self, row, above):
        cluster, name, category = int(row.pop("cluster")), row.pop("column"), row.pop("category", None) or None
        column = self.columns[name]
        self.system.count(column.n(cluster, category), row.pop("n"))
        if category:
            self.system.between(column.n(None, category), low=self.case.min_cell)
            self._share(name, cluster, category, row.pop("share"))
            for overall in ("overall", "overall_share"):
                self._share(name, None, category, row.pop(overall, None))
            self.system.derived([column.n(cluster, category), column.n(None, category)], row.pop("effect", None))
            return only(row)
        column.read(cluster, "mean", row.pop("mean"))
        column.read(None, "mean", row.pop("overall", None))
        for end in ("low", "high"):  # with the SD, an interval gives the size
            self.system.derived([column.n(cluster)], row.pop(end, None))
        only(row, "sd", "effect")

    def _table_importance(self, row, above):
        self.system.derived(self._tested(row["column"]), row.pop("strength"))
        only(row, "column")

    def _table_tests(self, row, above):
        for name in ("strength", "statistic", "df", "p"):
            self.system.derived(self._tested(row["column"]), row.pop(name))
        if not is_blank(df := row.pop("df2")):
            self.system.derived([self.columns[row["column"]].n(None)], df)
        only(row, "column", "test")

    def _table_centres(self, row, above):
        """A method's own table can rest on any size and any category."""
        self.system.derived([*self.sizes.cells(), *(cell for name in self.columns for cell in self._tested(name))], 1)

    _table_shares = _table_components = _table_covariances = _table_items = _table_residuals = _table_centres

    def _table_selection(self, row, above):
        """The smallest cluster's share is a sum of chances. Where clusters lie well apart, that is its true size."""
        share, smallest = row.pop("smallest_class", None), min(self.sizes.cells(), key=self.system.value)
        if not is_blank(share) and int(row["k"]) == len(self.clusters):
            low, high, kind = span_of(share)
            cases = (low + high) / 2 * self.case.data.height
            if kind == "exact" and abs(cases - self.system.value(smallest)) < 0.1:
                self.system.derived([smallest], share)
        only(row, *_CRITERIA.split())

    _table_best_fits = _table_selection
