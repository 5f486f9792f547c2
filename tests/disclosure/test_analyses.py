"""The analyses withhold whole tables, so it is enough that they print no small count. A confusion table is solved."""

import re

import numpy as np
import polars as pl
import pytest

import segment as sg
from disclosure.cases import GRADES, MIN_CELLS, people
from disclosure.figures import FIGURE, is_blank, span_of
from disclosure.reading import publish
from disclosure.solving import System, total

pytestmark = pytest.mark.usefixtures("undrawn")
_COUNTS = r"n|cases|(observed|predicted)[_ ].*|events|selected|caught"
ANALYSES = {
    "logistic": lambda data: sg.classify(data, "left", ["region", "age"]),
    "discriminant": lambda data: sg.classify(data, "plan", ["age", "score"], method="discriminant"),
    "regression by group": lambda data: sg.regress(data, "spend", ["age"], by="region"),
    "correspondence": lambda data: sg.reduce(data, ["region", "plan"], method="correspondence"),
    "confusion": lambda data: sg.confusion(data["grade"], data["plan"].replace(["basic", "plus", "top"], GRADES)),
}


def small_counts(documents, min_cell):
    texts = []
    for document in documents.values():
        cells = [cell for _, rows in document.tables for row in rows for cell in row.items()]
        texts += [text for heading, text in cells if re.fullmatch(_COUNTS, heading.lower())]
        texts += re.findall(rf"(?<!expect fewer than )({FIGURE}) (?:cases?|rows?)\b", " ".join(document.sentences))
    spans = [span_of(text) for text in texts if not is_blank(text)]
    return [round(span.high) for span in spans if span.kind == "exact" and 0 < round(span.high) < min_cell]


@pytest.mark.parametrize("name", ANALYSES)
def test_no_small_count_is_printed(name, tmp_path):
    data = people(np.random.default_rng(0), 200)
    model, regions = ANALYSES[name](data), data["region"].value_counts()
    assert small_counts(publish(model, 0, tmp_path), max(MIN_CELLS))
    for min_cell in MIN_CELLS:
        documents = publish(model, min_cell, tmp_path)
        assert small_counts(documents, min_cell) == []
        for rare in regions.filter(pl.col("count") < min_cell)["region"]:
            assert not any(rare in document.raw for document in documents.values())


@pytest.mark.parametrize("min_cell", MIN_CELLS)
@pytest.mark.parametrize("size", [2, 3])
def test_no_cell_of_a_confusion_table_is_pinned_down(size, min_cell, tmp_path):
    rng, classes = np.random.default_rng([size, min_cell]), GRADES[:size]
    table = rng.integers(0, 2 * min_cell, (size, size)) + 60 * np.eye(size, dtype=int)
    table[0, 1] = rng.integers(1, min_cell)
    model = sg.confusion(np.repeat(classes, size), np.tile(classes, size), frequency=table.ravel())
    system, pairs = System(min_cell), [(actual, guess) for actual in classes for guess in classes]
    cells = dict(zip(pairs, map(system.unknown, table.flat)))
    for pair, cell in cells.items():
        system.protect(pair, cell)
    for name in classes:  # the totals may well be published elsewhere
        system.derived([total(cells[name, each] for each in classes), total(cells[each, name] for each in classes)], 1)
    for document in publish(model, min_cell, tmp_path).values():
        ((_, rows),) = document.tables
        for actual, *texts, correct in map(dict.values, rows):
            for heading, text in zip(list(rows[0])[1:-1], texts, strict=True):
                system.count(cells[actual, heading[len("predicted_") :]], text)
            system.ratio(cells[actual, actual], total(cells[actual, each] for each in classes), correct)
        for sentence in document.sentences:
            if re.match(r"\D*: -?\d|[\d.]+%", sentence):  # a measure that is not marked "about"
                system.derived(cells.values(), sentence)
    assert system.counts
    assert (system.pinned(), system.false) == ([], [])
