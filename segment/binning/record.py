"""All that is saved of a binning."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import polars as pl

from segment.base.arrays import Array, Floats, Ints, code_type, looked_up
from segment.base.errors import SegmentError, unknown
from segment.columns.column import Column
from segment.columns.divisions import Test, branch
from segment.columns.roles import Roles
from segment.columns.sample import Omissions
from segment.io.table import ReadOptions
from segment.outcomes.choosing import OutcomeRecord, rooted
from segment.outcomes.response import Response
from segment.outcomes.totals import Summary, Totals
from segment.registry.settings import Settings, about

Output = Literal["labels", "numbers", "woe"]
OUTPUTS = ("labels", "numbers", "woe")
BY_HAND = "by hand"
CATEGORIES = "categories"  # why a column was set aside
MOST_NAMED = 6


class BinningOptions(Settings, frozen=True):
    max_bins: Annotated[
        Annotated[int, msgspec.Meta(ge=1, le=1000)] | None,
        about("The most bins for a column, apart from missing values and special codes. Each method has a default."),
    ] = None
    into: Annotated[Output, about("What scoring gives: labels, bin numbers or weights of evidence.")] = "labels"


class Special(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Values that have a bin of their own.

    Attributes
    ----------
    codes : tuple of float
        The numbers; or, of a column of categories, their positions.
    name : str
        The bin's label, if the user gave one.

    Examples
    --------
    >>> plugin.Special((998, 999), "never asked").codes
    (998, 999)
    """

    codes: tuple[float, ...]
    name: str = ""


class ColumnBins(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The bins of one column.

    Bins are numbered from 0: those of the test, then one for each special code, then one for missing values.

    Attributes
    ----------
    column, test : Column, Test
        The column, and its cuts or groups.
    outcomes : list
        The saved sums of each bin, which `Totals.of` takes.
    special : tuple of Special
        The special codes.
    method, settings, max_bins
        What made the bins.
    whole_because : str
        Why it has just one ordinary bin, if the method said.

    Examples
    --------
    >>> column, test = plugin.Column("age", "continuous", "number"), plugin.Test("age", cuts=(21.0,))
    >>> sums = plugin.Totals(np.ones(3), np.ones((3, 1)), np.zeros(3)).summaries()
    >>> plugin.ColumnBins(column, test, sums).missing
    2
    """

    column: Column
    test: Test
    outcomes: list[Summary]
    special: tuple[Special, ...] = ()
    method: str = ""
    settings: dict[str, Any] = {}
    max_bins: int = 0
    whole_because: str = ""

    def __post_init__(self) -> None:
        if len(self.outcomes) - self.test.children - len(self.special) not in (0, 1) or self.test.missing is not None:
            raise ValueError(f"the bins of {self.column.name} do not fit their counts")

    @property
    def missing(self) -> int | None:
        """The bin of missing values, if training saw any."""
        number = self.test.children + len(self.special)
        return number if number < len(self.outcomes) else None

    @property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """Each bin's categories, the special ones too; nothing for a continuous column."""
        names = self.column.categories
        return (*self.test.groups, *(tuple(names[int(code)] for code in g.codes) for g in self.special if names))

    def place(self, values: Array) -> Ints:
        """Each value's bin. The two numbers after the last are for a newly missing and an unseen value."""
        bins, regular = len(self.outcomes), self.test.children
        placed = msgspec.structs.replace(self.test, missing=regular).place(values, self.column)
        table = [*range(regular), bins if self.missing is None else self.missing, bins + 1]
        found = looked_up(np.array(table, code_type(bins + 1)), placed)
        for i, group in enumerate(self.special):
            found[np.isin(values, group.codes)] = regular + i
        return found

    def labels(self, min_cell: float = 0) -> list[str]:
        """Each bin in words."""
        names = [branch(self.test, i, self.column, min_cell).values(MOST_NAMED) for i in range(self.test.children)]
        names = ["any value"] if names == ["not missing"] else names
        names += [group.name or self._spelt(group.codes[0], min_cell) for group in self.special]
        names += [] if self.missing is None else ["missing"]
        return [name if names.count(name) == 1 else f"{name} (bin {i + 1})" for i, name in enumerate(names)]

    def _spelt(self, code: float, min_cell: float) -> str:
        if not self.column.is_categorical:
            return f"code {self.column.spell(code)}"
        alone = Test(self.column.name, groups=((self.column.categories[int(code)],),))
        return branch(alone, 0, self.column, min_cell).values()

    @property
    def totals(self) -> Totals:
        """The outcome's sums in each bin."""
        return Totals.of(self.outcomes)

    def results(self, into: str, outcome: OutcomeRecord | None) -> pl.Series:
        """What each number from `place` becomes."""
        if into not in OUTPUTS:
            raise unknown("form of result", into, OUTPUTS)
        if into == "numbers":
            return pl.Series([*range(1, len(self.outcomes) + 1), None, None], dtype=pl.Int32)
        if into == "woe":
            if outcome is None:
                raise SegmentError("Weights of evidence need a target with classes. Ask for labels or numbers instead.")
            woe = rooted(outcome.response(), self.totals.pooled()).weights_of_evidence(self.totals)
            return pl.Series(np.append(woe, [0, 0]))  # what training never saw is no evidence
        labels = self.labels()
        if self.column.level == "nominal":
            return pl.Series([*labels, None, "unseen"], dtype=pl.Categorical)
        return pl.Series([*labels, None, None], dtype=pl.Enum(labels))

    def result_name(self, into: str) -> str:
        """The name of the column that scoring adds."""
        return f"{self.column.name}_{'woe' if into == 'woe' else 'bin'}"


def sizes_of(bins: Totals, response: Response | None) -> Floats:
    """Each bin's cases or weight. Without a target, that is the last cell."""
    return response.size(bins) if response else bins.cells[:, -1]


class BinningRecord(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    method: str
    settings: dict[str, Any]
    options: BinningOptions
    outcome: OutcomeRecord | None
    columns: list[ColumnBins]
    other_columns: list[str]
    omissions: Omissions
    notes: list[str] = []
    roles: Roles = Roles()
    reading: ReadOptions = ReadOptions()

    @property
    def weight(self) -> str | None:
        return self.roles.weight
