"""The measures of a classification table, shared by every classifier (Fielding and Bell 1997)."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from segment.base.arrays import Floats
from segment.base.page import Sheet
from segment.base.tabulating import whole_counts
from segment.columns.column import Column

LABELS = {
    "accuracy": "Accuracy: cases classed rightly",
    "misclassification_rate": "Misclassification rate",
    "sensitivity": "Sensitivity: events that are caught",
    "specificity": "Specificity: other cases that are cleared",
    "false_positive_rate": "False positive rate",
    "false_negative_rate": "False negative rate",
    "positive_predictive_value": "Positive predictive value: alarms that are right",
    "negative_predictive_value": "Negative predictive value: clearances that are right",
    "prevalence": "Prevalence: cases that are events",
    "diagnostic_power": "Diagnostic power: cases that are not events",
    "odds_ratio": "Odds ratio",
    "kappa": "Cohen's kappa",
    "nmi": "Normalised mutual information",
}


def classification_measures(table: Floats, event: int) -> dict[str, float]:
    """From counts of actual by predicted class. Rates take the event against the rest; NaN where undefined.

    Parameters
    ----------
    table : array of shape (classes, classes)
        [actual, predicted].
    event : int
        The number of the class of interest.

    Examples
    --------
    >>> plugin.classification_measures(np.array([[8.0, 2], [1, 9]]), 0)["sensitivity"]
    0.8
    """
    n, actual, predicted = table.sum(), table.sum(1), table.sum(0)
    hit = table[event, event]
    missed, alarm = actual[event] - hit, predicted[event] - hit
    cleared = n - hit - missed - alarm
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = actual @ predicted / n**2
        entropy = -np.nansum(actual * np.log(actual / n))
        values = (
            *(np.trace(table) / n, 1 - np.trace(table) / n),
            *(hit / (hit + missed), cleared / (cleared + alarm), alarm / (cleared + alarm), missed / (hit + missed)),
            *(hit / (hit + alarm), cleared / (cleared + missed), (hit + missed) / n, (cleared + alarm) / n),
            hit * cleared / (alarm * missed),
            (np.trace(table) / n - chance) / (1 - chance),
            # Forbes (1995): the share of the actual class's entropy that the prediction removes
            1 + np.nansum(table * np.log(table / predicted)) / entropy,
        )
    return dict(zip(LABELS, map(float, values), strict=True))


def cost_matrix(target: Column, stated: Mapping[str, Mapping[str, float]] | None) -> Floats | None:
    """The costs of errors as [actual, predicted], or None if none is stated.

    Parameters
    ----------
    target : Column
        Its categories are the classes.
    stated : mapping or None
        `{actual: {predicted: cost}}`. An error that is not named costs 1.

    Examples
    --------
    >>> plugin.cost_matrix(plugin.Column("retained", "nominal", "text", ("no", "yes")), {"no": {"yes": 4}}).tolist()
    [[0.0, 4.0], [1.0, 0.0]]
    """
    if not stated:
        return None
    costs = 1 - np.eye(len(target.categories))
    for actual, row in stated.items():
        for predicted, cost in row.items():
            costs[target.code_of(actual, "class"), target.code_of(predicted, "class")] = cost
    return costs


def classification_frame(table: Floats, classes: Sequence[str]) -> pl.DataFrame:
    with np.errstate(invalid="ignore"):
        correct = np.diag(table) / table.sum(1)
    columns = [whole_counts(f"predicted_{name}", counts) for name, counts in zip(classes, table.T, strict=True)]
    return pl.DataFrame([pl.Series("actual", classes), *columns, pl.Series("correct", correct, nan_to_null=True)])


def classification_sheet(table: Floats, classes: Sequence[str], about: str, rows: str = "") -> Sheet:
    """A classification table for a report.

    Parameters
    ----------
    table : array of shape (classes, classes)
        [actual, predicted].
    classes : sequence of str
        Their names.
    about : str
        The table's caption.
    rows : str, optional
        Which rows it is of, for its title: "training rows", say.

    Examples
    --------
    >>> plugin.classification_sheet(np.array([[8.0, 2], [1, 9]]), ["no", "yes"], "Training rows.").frame.columns
    ['actual', 'predicted_no', 'predicted_yes', 'correct']
    """
    frame, title = classification_frame(table, classes), f"Classification ({rows})" if rows else "Classification"
    headings = {"actual": "Actual", **{f"predicted_{n}": f"Predicted {n}" for n in classes}, "correct": "Correct"}
    return Sheet("classification", title, frame, about, ["correct"], headings, printed=True, counts=frame.columns[1:-1])
