import numpy as np
import polars as pl
import pytest

import segment as sg
from segment.base.page import Page


@pytest.fixture
def cars():
    rng = np.random.default_rng(0)
    power = rng.normal(size=300)
    return pl.DataFrame(
        {
            "power": power,
            "make": ["Jaguar"] + ["Saab"] * 5 + ["Ford", "Opel"] * 147,
            "door": rng.choice(["two", "four"], 300),
            "price": power + rng.normal(size=300) + 50 * (np.arange(300) == 0),
            "sold": np.where(power + rng.normal(size=300) > 0.5, "yes", "no"),
        }
    )


def shown(model, tmp_path):
    model.save(tmp_path / "model.json")
    page = sg.load(tmp_path / "model.json").page(10)
    cells = [str(sheet.frame.rows()) + str(sheet.frame.columns) for sheet in page.sheets]
    text = " ".join([*page.findings, *page.notes, *cells, *map(repr, page.charts.values())])
    return {part.name for part in page.parts}, text


def test_small_groups_are_neither_shown_nor_named(cars, tmp_path):
    names, text = shown(sg.regress(cars, "price", ["power"], by="make"), tmp_path)
    assert "coefficients" in names
    assert "Jaguar" not in text
    assert "Saab" not in text
    assert "B within each group" in text


@pytest.mark.parametrize("reference", ["Ford", "Jaguar"])
@pytest.mark.parametrize("method", ["ols", "logistic", "discriminant"])
def test_a_rare_category_withholds_the_terms(cars, tmp_path, method, reference):
    verb, target = (sg.regress, "price") if method == "ols" else (sg.classify, "sold")
    names, text = shown(verb(cars, target, ["power", "make"], method=method, reference={"make": reference}), tmp_path)
    assert not names & {"coefficients", "effects", "standardized", "structure", "equal_means"}
    assert "Jaguar" not in text


def test_large_counts_withhold_nothing(cars, tmp_path):
    assert "Withheld" not in shown(sg.regress(cars[6:], "price", ["power", "door"], by="make"), tmp_path)[1]


def test_rates_of_few_cases_are_withheld(cars, tmp_path):
    names, _ = shown(sg.classify(cars, "sold", ["power"]), tmp_path)
    assert "coefficients" in names
    assert not names & {"calibration", "cutoffs", "gains", "lift", "roc"}


def test_a_small_class_withholds_every_figure(cars):
    page = sg.classify(cars, "make", ["power"], method="discriminant").page(10)
    assert [*(part.name for part in page.parts), *page.findings, *page.figures] == ["left_out"]


def test_a_small_cell_withholds_the_correspondence_map(cars, tmp_path):
    names, text = shown(sg.reduce(cars, ["make", "door"], method="correspondence"), tmp_path)
    assert not names & {"rows", "columns", "residuals", "biplot"}
    assert "Jaguar" not in text


def test_a_correlation_of_few_rows_is_withheld(cars, tmp_path):
    sparse = cars.with_columns(pl.when(pl.int_range(300) < 5).then("price"))
    assert not shown(sg.correlate(sparse, ["power", "price"]), tmp_path)[0] & {"matrix", "heat", "covariances"}


def test_a_lone_predictor_with_a_rare_category_withholds_every_figure():
    data = pl.DataFrame({"aid": ["yes"] * 4 + ["no"] * 96, "gpa": np.random.default_rng(0).normal(size=100)})
    page = sg.regress(data, "gpa").page(min_cell=10)
    assert (page.figures, page.findings, [sheet.name for sheet in page.sheets]) == ({}, [], ["left_out"])


def test_a_finding_goes_with_the_part_that_backs_it_whatever_it_says(tmp_path):
    few = sg.Sheet("few", "Few", pl.DataFrame({"n": [3]})).resting_on([3])
    page = Page("Title", findings=[few.backs("Same."), "Same."], figures={"A": few.backs("1"), "B": "1"}, parts=[few])
    sg.Result.of(page, {}).save(tmp_path / "model.json")
    masked = sg.load(tmp_path / "model.json").page(10)
    assert (masked.findings, masked.figures) == (["Same."], {"B": "1"})


def test_a_rare_category_hides_neither_a_leak_nor_what_was_left_out():
    rng = np.random.default_rng(0)
    gpa = rng.normal(size=300)
    data = pl.DataFrame({"aid": ["yes"] * 4 + ["no"] * 296, "final": gpa + rng.normal(0, 0.001, 300), "gpa": gpa})
    page = sg.regress(data.with_columns(data["gpa"].scatter(range(100, 120), None)), "gpa").page(min_cell=10)
    assert "coefficients" not in [sheet.name for sheet in page.sheets]
    assert any("final" in caution for caution in page.cautions)
    assert any(note.startswith("Left out 20 rows") for note in page.notes)
