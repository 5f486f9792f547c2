"""A totals row goes only on proof."""

import numpy as np
import pytest

import segment as sg
from helpers import real

COLLEGES = ("Arts", "Health", "Law")


@pytest.fixture
def read(tmp_path):
    def read(rows, names="college,gpa,aid"):
        lines = [",".join("" if cell is None else str(cell) for cell in row) for row in rows]
        (tmp_path / "d.csv").write_text("\n".join([names, *lines]))
        return sg.read(tmp_path / "d.csv")

    return read


def groups(sizes=(12, 1, 4)):
    rng = np.random.default_rng(0)
    return [
        [(college, round(rng.uniform(1, 4), 2), int(rng.integers(100, 9000))) for _ in range(size)]
        for college, size in zip(COLLEGES, sizes)
    ]


TOTALS = {
    "Total": lambda rows: (None, sum(row[2] for row in rows)),
    "Average": lambda rows: (round(np.mean([row[1] for row in rows]), 2), round(np.mean([row[2] for row in rows]))),
    "Count": lambda rows: (len(rows), None),
    "Summe": lambda rows: (round(np.mean([row[1] for row in rows]), 1), f'"${sum(row[2] for row in rows):,}"'),
}


@pytest.mark.parametrize("word", TOTALS)
@pytest.mark.parametrize("above", [False, True])
def test_subtotals_and_a_grand_total(read, word, above):
    blocks = [[*rows, (f"{rows[0][0]} {word}", *TOTALS[word](rows))] for rows in groups()]
    data = [row for rows in groups() for row in rows]
    rows = [*(row for block in blocks for row in block), (f"Grand {word}", *TOTALS[word](data))]
    assert read(rows[::-1] if above else rows).rows() == (data[::-1] if above else data)


def test_nested_subtotals_in_a_later_column(read):
    rows, data = [], []
    for campus in ("North", "South"):
        own = [[(1, "x", "y", campus, *row) for row in group] for group in groups()]
        for group in own:
            rows += [*group, (None, None, None, campus, f"{group[0][4]} Total", None, sum(row[6] for row in group))]
            data += group
        rows.append((None, None, None, f"{campus} Total", None, None, sum(row[6] for group in own for row in group)))
    assert read(rows, "a,b,c,campus,college,gpa,aid").rows() == data


@pytest.mark.parametrize("label", [None, "Total"])
def test_a_long_sum_is_proof_even_without_a_label_or_beside_a_ratio(read, label):
    data = groups()[0]
    assert read([*data, (label, 0.123, sum(row[2] for row in data))]).rows() == data


@pytest.mark.parametrize("last", [("Total Fitness", None, 4000), ("Total", 2.5, 17), ("Average", 9.9, None)])
def test_a_word_alone_proves_nothing(read, last):
    with pytest.warns(sg.SegmentWarning, match=f"Kept 1 row as data.*'{last[0]}'"):
        assert read([*groups()[0], last]).row(-1) == last


def test_no_respondent_who_answered_average_is_lost(read):
    """Few rows and small whole numbers, where a chance match is likeliest."""
    rng = np.random.default_rng(0)
    for _ in range(300):
        size = rng.integers(15, 60)
        ratings = rng.choice(["Poor", "Average", "Good"], size)
        rows = [(rating, None if rating == "Average" else "price", rng.integers(1, 6)) for rating in ratings]
        assert read(rows, "rating,why,visits").height == size


@pytest.mark.parametrize(
    "rows",
    [
        [("A", "Good", 2), ("B", "Poor", 4), ("C", "Average", 3)],
        [("a", 2, 1), ("b", 2, 2), ("c", 2, 3), ("Total Wine", 2, 6)],
        [("A", 100, 1), ("B", 100, 1), ("Average Joe", 100, 1)],
    ],
)
def test_a_chance_match_in_a_tiny_file_is_no_proof(read, rows):
    assert read(rows).rows() == rows


@pytest.mark.parametrize("label", ["All", None, "{}", "Totaal {}"])
def test_subtotals_under_any_label(read, label):
    data = groups((12, 15, 11))
    rows = [row for own in data for row in (*own, (label and label.format(own[0][0]), *TOTALS["Total"](own)))]
    everyone = [row for own in data for row in own]
    assert read([*rows, ("Eindtotaal", *TOTALS["Total"](everyone))]).rows() == everyone


def test_each_row_that_looks_like_a_total_and_stays_is_named(read):
    data = groups((12, 15, 11))
    rows = [row for own in data for row in (*own, (f"{own[0][0]} Total", *TOTALS["Total"](own)))]
    with pytest.warns(sg.SegmentWarning, match="Kept 2 rows as data.*'Arts Total' and 'Median'"):
        assert read([*rows[1:], ("Median", None, 4000)]).height == 37 + 2


def test_one_number_that_happens_to_be_a_sum_is_no_proof(tmp_path):
    players = real("openintro", "mlb_players_18")  # its teams include MIN and SD
    players.write_csv(tmp_path / "d.csv")
    assert sg.read(tmp_path / "d.csv").height == players.height
