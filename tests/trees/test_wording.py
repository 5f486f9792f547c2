"""What a tree says of itself must be so."""

import numpy as np
import polars as pl
import pytest

import segment as sg


def test_an_ordinal_target_is_shown_by_its_mean_score_and_distribution(students):
    tree = sg.tree(students, "family_income", force_first="first_generation", max_depth=1)
    scored = students.hstack(tree.predict(students)).drop_nulls("family_income")
    means = scored.group_by("node").agg(pl.col("family_income").to_physical().mean() + 1)
    assert dict(tree.tables["segments"]["node", "mean_score"].rows()) == pytest.approx(dict(means.rows()))
    assert [label for label, _ in tree.page().diagram.boxes[0].rows] == [
        "mean score",
        *students["family_income"].dtype.categories,
    ]
    named = sg.tree(students, "family_income", event=students["family_income"].dtype.categories[0])
    assert "rate" in named.tables["segments"]


def test_a_column_that_only_stands_in_is_called_a_surrogate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    data = pl.DataFrame({"x": x, "twin": x + rng.normal(0, 0.2, 2000), "y": (x > 0) ^ (rng.random(2000) < 0.1)})
    tree = sg.tree(data, "y", method="cart", max_depth=1)
    assert dict(tree.tables["importance"]["column", "surrogate_only"].rows()) == {"x": False, "twin": True}
    assert "twin (only as a surrogate; no split uses it)" in " ".join(tree.page().findings)


def test_only_a_corrected_p_is_called_adjusted(registry, students):
    def first_apart(table, settings):
        return sg.Proposal(1.0, groups=[0] + [1] * (len(table.cells) - 1), log_p=np.log(0.02))

    sg.register(sg.Splitter("first_apart", first_apart))
    for settings, adjusted in (({"method": "first_apart"}, False), ({"adjust": "none"}, False), ({}, True)):
        evidence = sg.tree(students, "retained", "load", **settings).page().diagram.boxes[0].evidence[-1]
        assert evidence.startswith("adj. p" if adjusted else "p ")
