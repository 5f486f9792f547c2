"""What a user can set."""

from typing import Annotated, Literal, Self

import msgspec

import segment as sg

Covariance = Literal[
    "auto",
    "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV",
    "spherical", "diag", "tied", "full",
]  # fmt: skip


class EmSettings(sg.Settings, frozen=True):
    starts: Annotated[int, sg.about("Short starts. The best quarter are run to convergence.", ge=1, le=10_000)] = 48
    max_iter: Annotated[int, sg.about("The most EM iterations of a start.", ge=1)] = 3_000
    tolerance: Annotated[
        float, sg.about("Stop when the log-likelihood of a case gains less. 0 runs every iteration.", ge=0)
    ] = 1e-8
    bootstrap: Annotated[
        int, sg.about("Replicates of the likelihood-ratio test of k against k - 1, such as 99.", ge=0, le=100_000)
    ] = 0

    def at_most(self, starts: int, tolerance: float) -> Self:
        """With no more effort than this."""
        looser = max(self.tolerance, tolerance) if self.tolerance else 0.0  # 0 asks for every iteration
        return msgspec.structs.replace(self, starts=min(self.starts, starts), tolerance=looser)


class NormalSettings(EmSettings, frozen=True):
    covariance: Annotated[
        Covariance, sg.about("Volume, shape and orientation: Equal, Variable or Identity. By default BIC chooses.")
    ] = "auto"


class LatentSettings(EmSettings, frozen=True):
    equal_variances: Annotated[bool, sg.about("Give a continuous item the same variance in every class.")] = False
    standard_errors: Annotated[
        bool | None, sg.about("Compute standard errors. By default they are, unless the problem is large.")
    ] = None
