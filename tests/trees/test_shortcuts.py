"""The grower's shortcuts change no tree."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import segment as sg
from helpers import messy
from segment.plugin import configure
from segment.registry import rows
from segment.trees.count_search import TableSearch
from segment_chaid import splitting
from segment_outcomes.association import Anova, chi_square_for


def with_tall_columns(data, seed):
    """One is noise, one a weak sign of the outcome, and one a strong sign."""
    rng, place = np.random.default_rng(seed), data["y"].rank("dense").fill_null(0).to_numpy()
    sign = place > np.median(place)
    codes = (rng.integers(0, 45, data.height) + shift * sign for shift in (0, 3, 6 + 4 * seed))
    return data.with_columns(pl.Series(f"tall{j}", values).cast(pl.String) + "a" for j, values in enumerate(codes))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target", ["binary", "classes", "continuous"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"adjust": "none"}, {"test": "likelihood_ratio"}, {"method": "exhaustive_chaid", "adjust": "spss"}],
)
def test_ruling_out_tall_tables(seed, target, settings, monkeypatch):
    data = with_tall_columns(messy(seed, target=target), seed)
    quick = sg.tree(data, "y", min_parent=40, min_child=15, **settings)
    offers = TableSearch.offers
    monkeypatch.setattr(TableSearch, "offers", lambda self, members, nodes, _: offers(self, members, nodes))
    slow = sg.tree(data, "y", min_parent=40, min_child=15, **settings)
    assert_frame_equal(quick.tables["nodes"], slow.tables["nodes"], rel_tol=1e-12)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("adjust", ["full", "spss", "none"])
def test_no_merit_exceeds_its_ceiling(classes, adjust):
    rng = np.random.default_rng(classes)
    if classes:
        cells = rng.poisson(rng.gamma(rng.uniform(0.5, 30, (200, 1, 1)), size=(200, 25, classes))) + np.eye(1, classes)
    else:
        values = rng.normal(size=(200, 25, 9)) + rng.normal(size=(200, 25, 1)) * rng.random((200, 1, 1))
        cells = np.stack([np.full((200, 25), 9.0)] * 2 + [values.sum(2), np.square(values).sum(2)], 2)
    task, no = sg.Task("nominal" if classes else "continuous", classes, min_child=12), np.zeros(200, bool)
    test = chi_square_for(task, False) if classes else Anova()
    tables = sg.CountTables(cells, np.full(200, 25), no, no, replace(task, association=lambda variant: test))
    for method in ("chaid", "exhaustive_chaid"):
        chaid = configure(sg.Splitter, method, {"adjust": adjust})
        ceiling = splitting._most_merit(tables, chaid.settings, chaid.parts["merger"].method, test)
        assert np.isfinite(ceiling).all()
        assert not (chaid(tables).merit > ceiling + 1e-9).any()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("method", "target"), [("cart", "binary"), ("cart", "classes"), ("cart", "continuous"), ("quest", "classes")]
)
def test_stacking_predictors(seed, method, target, monkeypatch):
    data = with_tall_columns(messy(seed, target=target), seed)
    stacked = sg.tree(data, "y", method=method, min_parent=40, min_child=15)
    monkeypatch.setattr(rows, "_MOST_STACKED_VALUES", 1)
    alone = sg.tree(data, "y", method=method, min_parent=40, min_child=15)
    for name in ("nodes", "surrogates"):
        assert_frame_equal(stacked.tables[name], alone.tables[name])
