"""The smallest counts behind a model's parts, recorded at fitting so that a saved page can be masked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from segment.base.arrays import Floats, Ints
from segment.base.page import Chart, Page, Sheet, claim, grounds_of
from segment.base.tabulating import whole_counts
from segment.outcomes.ranking import GRID, Ranking
from segment.registry.points import Design


def guarded(page: Page, design: Design, method_notes: int) -> Page:
    """One rare category withholds every term, since the intercept and the other terms would give it away."""
    assert design.outcome is not None
    classes = design.outcome.astype(np.intp) if design.classes else np.zeros(len(design.points), np.intp)
    sizes, counts = np.bincount(classes, design.points.frequency), _category_counts(design, classes)
    cells = [count for table in counts.values() for count in table]
    parts = [part.resting_on(cells) if _shows_terms(part) else part for part in page.parts]
    # Nearly every figure depends on the size of each class. With one predictor, any figure could give its table away.
    behind_all = sizes.tolist() + (cells if len(set(design.points.columns)) == 1 else [])
    parts = [part if part.name == "left_out" else part.resting_on(behind_all) for part in parts]
    frame = pl.DataFrame([pl.Series("class", design.classes or ["All"]), whole_counts("n", sizes.astype(float))])
    cases = Sheet("cases", "Cases used", frame, appendix=True)
    terms = [part.name for part in parts if _shows_terms(part)] + [cases.name] if counts else []

    def grounded(texts: Sequence[str]) -> list[str]:
        """A sentence that does not say what it rests on could be about any category."""
        return [text if grounds_of(text) else claim(text, *terms) for text in texts]

    return replace(
        page,
        parts=[*parts, cases.resting_on(behind_all)],
        findings=list(map(cases.backs, grounded(page.findings))),
        figures={label: cases.backs(value) for label, value in page.figures.items()},
        notes=[*grounded(page.notes[:method_notes]), *page.notes[method_notes:]],  # what was left out always shows
        cautions=list(map(cases.backs, page.cautions)),
    )


def curve_steps(ranking: Ranking, events: float, cases: float) -> list[float]:
    """The events and other cases between neighbouring points of the gains and ROC curves."""
    caught = np.diff(ranking.gains) * events
    steps = [caught, np.diff(GRID) * cases - caught, np.diff(ranking.roc, prepend=0) * events]
    return list(map(float, np.concatenate(steps)))


def _shows_terms(part: Sheet | Chart) -> bool:
    return "term" in part.frame.columns if isinstance(part, Sheet) else part.name in ("effects", "groups")


def _category_counts(design: Design, classes: Ints) -> dict[str, list[float]]:
    """Each category's cases in each class, the reference included. A number with two values counts as a category."""
    points, counts = design.points, dict[str, list[float]]()
    cases = points.cases
    sizes, rest = np.bincount(classes, cases).astype(float), dict[str, Floats]()
    for column, values in zip(points.columns, points.values.T, strict=True):
        if len(np.unique(values[:200])) > 2:
            continue
        marked = values == values.max()
        if (marked | (values == values.min())).all():
            own = np.bincount(classes, cases * marked).astype(float)
            counts.setdefault(column, []).extend(own.tolist())
            rest[column] = rest.get(column, sizes) - own
    return {column: own + rest[column].tolist() for column, own in counts.items()}
