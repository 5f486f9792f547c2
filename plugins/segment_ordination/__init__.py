"""Ordination: principal components, factor analysis, correspondence analysis and multidimensional scaling."""

import segment as sg
from segment_ordination import correspondence, factor, mds, pca, scoring


@sg.hookimpl
def segment_analyses() -> list[sg.Analysis]:
    return [
        sg.Analysis(
            "pca",
            pca.fit,
            "The few directions in which numbers vary most",
            verb="reduce",
            title="Principal components",
            takes="numbers",
            takes_frequency=True,
            settings=pca.PcaSettings,
            predict=scoring.predict,
        ),
        sg.Analysis(
            "factor",
            factor.fit,
            "The common factors behind correlated columns, by default rotated by promax",
            verb="reduce",
            title="Factor analysis",
            takes="numbers",
            takes_frequency=True,
            settings=factor.FactorSettings,
            predict=scoring.predict,
        ),
        sg.Analysis(
            "correspondence",
            correspondence.fit,
            "A map of the rows and columns of a table of counts",
            verb="reduce",
            title="Correspondence analysis",
            takes="counts",
            takes_frequency=True,
        ),
        sg.Analysis(
            "mds",
            mds.fit,
            "A map that keeps the distances between rows, by any measure",
            verb="reduce",
            title="Multidimensional scaling",
            takes="measure",
            takes_missing=True,
            settings=mds.MdsSettings,
        ),
    ]
