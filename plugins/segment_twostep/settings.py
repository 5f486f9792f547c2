"""TwoStep's settings."""

from typing import Annotated, Literal

import segment as sg


class TwoStepSettings(sg.Settings, frozen=True):
    distance: Annotated[
        Literal["log_likelihood", "euclidean"],
        sg.about("How far apart two clusters are. Euclidean distance takes only numbers."),
    ] = "log_likelihood"
    rule: Annotated[
        Literal["auto", "spss", "separated"],
        sg.about("SPSS's clusters, or those that valleys divide; auto takes the second kind where there are any."),
    ] = "auto"
    criterion: Annotated[Literal["bic", "aic"], sg.about("The criterion from which SPSS's rule chooses k.")] = "bic"
    outliers: Annotated[bool, sg.about("Leave rows that are far from every cluster out, as noise.")] = False
    noise_share: Annotated[
        float, sg.about("With outliers, a remote group is noise if it has less than this share of rows.", gt=0, lt=1)
    ] = 0.02
    subclusters: Annotated[int, sg.about("The most subclusters that the first step keeps.", ge=16, le=4096)] = 512
    fit_rows: Annotated[
        int, sg.about("The most distinct rows that shape the clusters. Every row is then assigned.", ge=100)
    ] = 50_000
