"""Masked output is true, names no rare category, and pins down no small count."""

import re
from collections import defaultdict

import pytest

from disclosure.cases import KINDS, MIN_CELLS, generate
from disclosure.reading import publish

# The library still gives counts away in these kinds, at these values of min_cell. Delete each entry with its leak.
LEAKING = {
    "rows left out": (2,),  # "Left out under 2 rows" can only be one
    "cart whole amounts": MIN_CELLS,  # a mean of whole numbers gives its masked size away
    "kmeans whole amounts": MIN_CELLS,  # likewise
    "compare amounts with blanks": MIN_CELLS,  # the clusters' means and the overall one give the sizes
    "mixture": MIN_CELLS,  # the table of fits has the smallest cluster's share
}
AUDITED = {kind: kept for kind in KINDS if (kept := [n for n in MIN_CELLS if n not in LEAKING.get(kind, ())])}


def audited(case, folder):
    documents = publish(case.model, case.min_cell, folder)
    system = case.audit(case).read(documents)
    assert system.false == []
    assert system.pinned() == []
    for ending, document in documents.items():
        assert [name for name in case.rare() if re.search(rf"\b{name}\b", document.raw)] == [], ending
    return system


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("kind", AUDITED)
def test_no_small_count_is_pinned_down(kind, tmp_path):
    def small_counts(seed):
        return sum(len(audited(generate(kind, n, seed), tmp_path).counts) for n in AUDITED[kind])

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
