"""All that is saved of a clustering."""

from copy import deepcopy
from typing import Any, NamedTuple

import msgspec
import numpy as np

from segment.base.arrays import Floats, Ints
from segment.base.contents import Contents
from segment.base.errors import SegmentError
from segment.clustering.naming import plain_name
from segment.clustering.quality import Quality
from segment.columns.column import Column
from segment.columns.roles import Roles
from segment.columns.sample import Omissions
from segment.io.table import ReadOptions
from segment.proximity.preparing import SpaceOptions
from segment.proximity.space import Space, Term
from segment.registry.configured import Configured, reconfigure
from segment.registry.point_contracts import Clusterer


class NearestCentre(NamedTuple):
    """A row belongs to the centre of least weighted squared distance, and to the first of equals.

    Parameters
    ----------
    columns, terms : list
        The columns that are read, and the `Term`s made from them.
    centres : array of shape (clusters, terms)
        On the terms' standardized scale. A categorical term holds a code, and counts 1 for a mismatch.
    weights : array of shape (terms,)
        Each term's weight.
    numbers : list of int
        The cluster number of each centre.
    training_columns : list of str
        The training table's columns, in order.
    names : list of str
        Once any cluster is named, the name of each centre's; otherwise empty.

    Examples
    --------
    >>> model = sg.cluster(pl.DataFrame({"x": [0.5, 1.5, 2.5, 20.5, 21.5]}), method="kmeans", k=2)
    >>> model.nearest_centre().centres.shape
    (2, 1)
    """

    columns: list[Column]
    terms: list[Term]
    centres: Floats  # clusters x terms
    weights: Floats  # one for each term
    numbers: list[int]  # of each centre's cluster
    training_columns: list[str]
    names: list[str]


class ClusteringRecord(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The fields with defaults are filled in when they are first needed."""

    method: str
    plugin: str
    title: str
    settings: dict[str, Any]
    measure: str
    measure_settings: dict[str, Any]
    options: SpaceOptions
    roles: Roles
    reading: ReadOptions
    seed: int
    space: Space
    covariates: Space | None
    column_order: list[str]  # of the training table
    numbers: list[int]  # the final number of each of the method's labels
    sizes: list[float]  # by final number; the first is noise
    # labels (-1 for a row left out), learned, state, stats, figures, parts, settled; centres, or rows and any linkage
    fit: Contents
    omissions: Omissions
    notes: list[str]
    profile: Contents | None = None
    quality: Quality | None = None
    stability: Contents | None = None
    names: dict[int, str] = {}
    compared: Contents | None = None  # what `Contrast` holds
    rules: Contents | None = None  # a sheet
    solutions: Contents | None = None  # sheets and charts

    def __post_init__(self) -> None:
        if (
            sorted(self.numbers) != list(range(1, len(self.sizes)))
            or not {"labels", "state", "parts"} <= self.fit.items.keys()
        ):
            raise ValueError("the clusters do not fit their sizes")

    @property
    def k(self) -> int:
        return len(self.numbers)

    @property
    def listed_sizes(self) -> Floats:
        """Of the clusters from 1, and then of the noise if there is any."""
        return np.array(self.sizes[1:] + self.sizes[:1] * bool(self.sizes[0]))

    @property
    def has_columns(self) -> bool:
        """False where columns were clustered, or a table of proximities."""
        return bool(self.space.terms) and self.options.between == "rows"

    @property
    def own_labels(self) -> Ints:
        """Of the points, which are the rows that were not left out: from 0, with -1 for noise."""
        labels: Ints = self.fit["labels"]
        return labels[labels >= 0].astype(np.intp) - 1

    @property
    def titles(self) -> dict[str, str]:
        return {plain_name(number): name for number, name in self.names.items()}

    @property
    def segments(self) -> list[str]:
        """What each cluster is called, from the noise at 0."""
        return [self.names.get(number, plain_name(number)) for number in range(self.k + 1)]

    def clusterer(self, settled: bool = False) -> Configured[Clusterer]:
        """With `settled`, as it is set for refitting on samples."""
        return reconfigure(
            Clusterer, self.method, self.settings | (self.fit["settled"] if settled else {}), self.plugin
        )

    def nearest_centre(self) -> NearestCentre:
        if "centres" not in self.fit.items or self.fit["assigns"] or not self.has_columns:
            raise SegmentError(
                f"{self.method} does not assign rows by centres, so it has no SQL. Use kmeans, kmodes or kprototypes."
            )
        space, (centres, weights) = self.space, self.fit["centres"]
        names = [self.segments[number] for number in self.numbers if self.names]
        return deepcopy(
            NearestCentre(space.columns, space.terms, centres, weights, self.numbers, self.column_order, names)
        )
