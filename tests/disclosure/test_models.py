"""Masked output is true, names no rare category, and pins down no small count."""

import re
from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import segment as sg
from disclosure.cases import KINDS, MIN_CELLS, generate
from disclosure.reading import publish


def audited(case, folder):
    documents = publish(case.model, case.min_cell, folder)
    system = case.audit(case).read(documents)
    assert system.false == []
    assert system.pinned() == []
    for ending, document in documents.items():
        assert [name for name in case.rare() if re.search(rf"\b{name}\b", document.raw)] == [], ending
    return system


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("kind", KINDS)
def test_no_small_count_is_pinned_down(kind, tmp_path):
    def small_counts(seed):
        return sum(len(audited(generate(kind, n, seed), tmp_path).counts) for n in MIN_CELLS)

    assert any(map(small_counts, range(4))), "no seed gives a small count to protect"


@pytest.mark.parametrize("kind", ["chaid two classes", "bins two classes", "twostep"])
def test_drawn_charts_name_no_rare_category(kind, tmp_path):
    case = generate(kind, 20, seed=1)
    assert case.rare()
    audited(case, tmp_path)
    assert "<svg" in (tmp_path / "out.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("undrawn")
def test_figures_marked_about_are_not_the_true_ones(tmp_path):
    """The audit allows them a tolerance, which would hide it if they were."""
    hits = defaultdict(list)
    for kind in ("chaid amounts", "chaid two classes", "chaid three classes", "bins alone", "twostep"):
        for sort, found in audited(generate(kind, 20, seed=2), tmp_path).about.items():
            hits[sort] += found
    assert {sort for sort, found in hits.items() if not all(found)} == {"share", "gain", "estimate", "bar", "trait"}


def sheet(model, min_cell, name):
    return next(each.frame for each in model.page(min_cell).sheets if each.name == name)


def test_counts_that_are_all_at_their_ceiling_are_not_pinned_by_the_total():
    bins = sg.discretize(pl.DataFrame({"x": np.arange(190.0)}), "x", method="quantile")
    assert set(sheet(bins, 20, "bins")["n"]) == {"under 40"}


def test_rare_answers_are_not_named_even_if_together_they_are_many():
    rng = np.random.default_rng(0)
    answers = np.where((rng.random((400, 1)) < 0.5) ^ (rng.random((400, 4)) < 0.25), "first", "other")
    answers[np.flatnonzero((answers == "first").all(1))[:12], 0] = ["RARE"] * 6 + ["ODD"] * 6
    model = sg.cluster(pl.DataFrame(answers), method="latent_class", k=2)
    assert ["RARE" in repr([each.frame.rows() for each in model.page(n).sheets]) for n in (0, 10)] == [True, False]
