"""Ways to bin a column, with a target and without."""

import segment as sg
from segment_binning import by_chaid, mdlp, optimal, unsupervised


@sg.hookimpl
def segment_discretizers() -> list[sg.Discretizer]:
    return [
        sg.Discretizer(
            "chaid",
            by_chaid.cut,
            "Merge neighbouring intervals that do not differ in the outcome",
            settings=by_chaid.ChaidBinSettings,
            outcomes=None,
            uses=("merger",),
            batch=True,
            prebins=lambda settings, most: settings.intervals,
            groups_categories=True,
        ),
        sg.Discretizer(
            "optimal",
            optimal.cut,
            "The bins of greatest information value, with an optional trend",
            settings=optimal.OptimalSettings,
            max_bins=8,
            prebins=lambda settings, most: settings.prebins,
            groups_categories=True,
        ),
        sg.Discretizer(
            "mdlp",
            mdlp.cut,
            "Cut by entropy while a cut pays for its own description",
            settings=mdlp.MdlpSettings,
            targets=("nominal", "ordinal"),
            max_bins=50,
            prebins=lambda settings, most: settings.prebins,
        ),
        sg.Discretizer(
            "quantile", unsupervised.quantile, "Bins of equal size", targets=(), prebins=lambda settings, most: most
        ),
        sg.Discretizer("width", unsupervised.width, "Bins of equal width", targets=()),
        sg.Discretizer(
            "jenks", unsupervised.jenks, "Natural breaks: exact k-means in one dimension", targets=(), max_bins=5
        ),
    ]
