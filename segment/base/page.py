"""What a model has to show, as plain data. Printing, pictures, the report and Excel are all written from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import polars as pl

MASKED = "*"  # stands for a count that is too small to show
IN_WORDS = pl.Categorical(pl.Categories("masked figures"))  # the type of a column that holds ranges, such as "under 10"
Sketch = Literal["parts", "scale", "bars", "curve"]  # of one bar, unordered or in order; a bar each; or heights


def headings_for(columns: Sequence[str], **own: str) -> dict[str, str]:
    known = {"n": "Cases", "rule": "Who", "low": "95% from", "high": "to", "prediction": "Predicts"}
    known |= {"sd": "SD", "woe": "WoE", "iv": "IV"} | own
    known |= {name: name[2:] for name in columns if name.startswith("p_")}  # the share of a class
    return {name: known.get(name, name.replace("_", " ").capitalize()) for name in columns}


class Claim(str):
    """A finding, note or figure with the names of the parts it rests on. It goes if one is withheld or masked."""

    rests_on: tuple[str, ...] = ()


def grounds_of(text: str) -> tuple[str, ...]:
    return text.rests_on if isinstance(text, Claim) else ()


def claim(text: str, *parts: str) -> str:
    """The text, resting on these parts too."""
    if not parts:
        return text
    marked = Claim(text)
    marked.rests_on = tuple(dict.fromkeys([*grounds_of(text), *parts]))
    return marked


@dataclass(frozen=True, kw_only=True)
class _Part:
    least: float | None = None  # the smallest count that it gives away; a larger `min_cell` withholds it whole
    quoted_in: Sequence[str] = ()  # like `backs`, but it finds findings, notes and figures' labels by their text

    def backs(self, text: str) -> str:
        """A finding, a note or a figure's value, marked to go if `min_cell` withholds or masks this part."""
        return claim(text, self.name)  # type: ignore[attr-defined]

    def resting_on(self, counts: Iterable[float], quoted_in: Iterable[str] = ()) -> Self:
        """Marked as giving these counts away. A count of 0 is no secret."""
        least = min((n for n in (*counts, self.least or 0) if n > 1e-6), default=None)
        return replace(
            self, least=least and round(float(least), 6), quoted_in=list(dict.fromkeys([*self.quoted_in, *quoted_in]))
        )


@dataclass(frozen=True)
class Sheet(_Part):
    """A table with its explanation.

    Parameters
    ----------
    name : str
        Its key in `model.tables`.
    title, about : str
        Its heading, and a sentence on how to read it.
    frame : polars.DataFrame
        The table. Its first column names the rows, and is never masked.
    percent : sequence of str
        Columns that hold shares, from 0 to 1.
    headings : mapping, optional
        As {column: heading}. If given, a reader sees only these columns.
    printed : bool
        It is part of `str(model)`.
    appendix : bool
        It is folded away in the report.
    hidden : sequence of int
        Rows, from 0, whose blanks are masked small counts.
    counts : sequence of str
        Columns of counts. `min_cell` shows small ones as ranges, with any that would give them away, and blanks the
        other figures in their rows.
    lead, verdict : sequence of str, str
        Its first rows open a report, in these columns, with a plain sentence on how far to trust them.
    rows : bool
        It shows single rows, so it is neither saved nor shown under `min_cell`.
    least : float, optional
        The smallest count that it gives away. A larger `min_cell` withholds it whole. `resting_on` sets it.
    quoted_in : sequence of str
        Findings, notes and labels of figures, word for word, that go if it is withheld or masked. Prefer `backs`.

    Examples
    --------
    >>> sheet = sg.Sheet("sizes", "Group sizes", pl.DataFrame({"group": ["a", "b"], "n": [40, 3]}))
    >>> sheet.resting_on([40, 3, 0]).least
    3.0
    """

    name: str
    title: str
    frame: pl.DataFrame
    about: str = ""
    percent: Sequence[str] = ()
    headings: Mapping[str, str] = field(default_factory=dict)
    printed: bool = False
    appendix: bool = False
    hidden: Sequence[int] = ()
    counts: Sequence[str] = ()
    rows: bool = False
    lead: Sequence[str] = ()
    verdict: str = ""


@dataclass(frozen=True)
class Series:
    """One line, set of bars, cloud of points or row of a heat map in a `Chart`.

    Parameters
    ----------
    name : str
        Its name in the legend.
    x, y : sequences of shape (points,)
        Its coordinates. For bars and heat maps, `x` holds labels.
    low, high : sequences of shape (points,), optional
        The ends of an interval around `y`.
    reference : bool
        It is a dashed line to compare with.
    colour : int, optional
        Its place in the palette, with -1 for grey. By default the next.
    form : {"", "lines", "points", "steps"}
        How it is drawn, if not as the chart is. With "steps", each y holds until the next x.
    labels : sequence of shape (points,), optional
        Written at its points.
    faint : bool
        For many overlapping lines, or points behind a line.
    start : sequence of shape (points,), optional
        Where each bar starts, if not at 0, as in a waterfall.

    Examples
    --------
    >>> sg.Series("Chance", [0, 1], [0, 1], reference=True).y
    [0, 1]
    """

    name: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    reference: bool = False
    colour: int | None = None
    form: Literal["", "lines", "points", "steps"] = ""
    labels: Sequence[str] = ()
    faint: bool = False
    start: Sequence[float] = ()


@dataclass(frozen=True)
class Chart(_Part):
    """A picture, as plain data.

    Parameters
    ----------
    name : str
        The name that `model.plot` takes. Of two with one name the later is drawn, so a chart of `rows` can follow
        a plainer one that serves when it is left out.
    title, about : str
        Its heading, and a sentence on how to read it.
    form : {"lines", "bars", "points", "heat"}
        For "bars", `x` holds the labels and `y` the lengths. For "heat", each series is a row, and `x` the columns.
        A line breaks at NaN.
    series : sequence of Series
        What is drawn.
    x_label, y_label : str
        The titles of the axes.
    percent : {"", "x", "y", "xy"}
        Which coordinates are shares, from 0 to 1.
    baseline : (str, float), optional
        A named level of y.
    x_ticks, y_ticks : sequence of (float, str)
        Positions with their labels.
    footer : (str, sequence of (float, str)), optional
        A named row of figures under the x axis, such as the numbers at risk, with their positions.
    appendix : bool
        It comes last in the report.
    equal : bool
        Both axes are on one scale, as in a map.
    bare : bool
        It is a drawing without axes, and `x_label` is its caption.
    rows : bool
        It shows single rows, so it is neither saved nor shown under `min_cell`.
    least : float, optional
        The smallest count that it gives away. A larger `min_cell` withholds it whole. `resting_on` sets it.
    quoted_in : sequence of str
        Findings, notes and labels of figures, word for word, that go if it is withheld or masked. Prefer `backs`.

    Examples
    --------
    >>> chart = sg.Chart("rates", "Rates", "bars", [sg.Series("", ["a", "b"], [0.2, 0.5])], percent="y")
    >>> chart.resting_on([8, 20]).least
    8.0
    """

    name: str
    title: str
    form: Literal["lines", "bars", "points", "heat"]
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    about: str = ""
    percent: Literal["", "x", "y", "xy"] = ""
    baseline: tuple[str, float] | None = None
    x_ticks: Sequence[tuple[float, str]] = ()
    y_ticks: Sequence[tuple[float, str]] = ()
    equal: bool = False
    bare: bool = False
    rows: bool = False
    appendix: bool = False
    footer: tuple[str, Sequence[tuple[float, str]]] | None = None

    @property
    def is_wide(self) -> bool:
        """Whether its labels are so long or so many that it needs the width of a page."""
        labels = [text for series in self.series for text in (series.name, *series.x[:100]) if isinstance(text, str)]
        ticks = [text for _, text in (*self.x_ticks, *self.y_ticks)] + (labels if self.form == "heat" else [])
        named = any(series.labels for series in self.series) or self.footer is not None
        return (
            named
            or len(ticks) > 12
            or max(map(len, labels + ticks), default=0) > (24 if self.form == "bars" else 34 if not ticks else 16)
        )


@dataclass(frozen=True)
class Box:
    """One node of a diagram."""

    id: int
    parent: int | None
    depth: int
    branch: str  # on the line from the parent
    short_branch: str  # the same, without the column's name; a line break marks where it may best be broken
    size: str
    rows: Sequence[tuple[str, str]]  # label and figure; the one in focus comes first
    shares: Sequence[float]  # from 0 to 1, drawn as the diagram's `sketch` says
    tone: float | None  # from -1 (well below the root) to 1 (well above it)
    split_by: str = ""
    evidence: Sequence[str] = ()
    details: Mapping[str, str] = field(default_factory=dict)
    stop: str = ""
    name: str = ""


@dataclass(frozen=True)
class Diagram:
    title: str
    boxes: Sequence[Box]  # parents first
    key: tuple[str, str, str]  # what the tones -1, 0 and 1 stand for
    measure: str  # what the tones measure
    sketch: Sketch = "parts"
    legend: Sequence[str] = ()  # what each share of a box stands for


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str = ""
    findings: Sequence[str] = ()
    figures: Mapping[str, str] = field(default_factory=dict)
    diagram: Diagram | None = None
    parts: Sequence[Sheet | Chart] = ()
    notes: Sequence[str] = ()
    reading: Sequence[str] = ()  # what the reader skipped, merged or took as missing
    settings: Mapping[str, object] = field(default_factory=dict)
    cautions: Sequence[str] = ()  # what could make every finding misleading

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", {name: v for name, v in self.settings.items() if v is not None})

    @property
    def opening(self) -> list[str]:
        return [*self.cautions, *self.findings]

    @property
    def sheets(self) -> list[Sheet]:
        return [part for part in self.parts if isinstance(part, Sheet)]

    @property
    def charts(self) -> dict[str, Chart]:
        return {part.name: part for part in self.parts if isinstance(part, Chart)}
