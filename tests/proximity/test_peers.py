from pathlib import Path

import numpy as np
import polars as pl
import pytest

import segment as sg

FIGURES = ["enrolment", "tuition", "retention", "staff"]


@pytest.fixture
def colleges():
    """Synthetic."""
    rng, n = np.random.default_rng(0), 200
    names = ["North State University", "North College", *(f"Campus {i:03}" for i in range(2, n))]
    figures = rng.lognormal([9, 10, 4, 6], 0.4, (n, 4))
    return pl.DataFrame(
        {"name": names, "sector": rng.choice(["public", "private"], n), **dict(zip(FIGURES, figures.T))}
    )


def test_peers_are_the_nearest_rows_and_the_parts_add_up(colleges):
    found, values = sg.peers(colleges, "north state", columns=FIGURES), colleges[FIGURES].to_numpy()
    squares = ((values - values[0]) / values.std(0, ddof=1)) ** 2
    nearest = squares.sum(1).argsort()[1:11]
    assert found.tables["peers"]["name"].to_list() == colleges["name"][nearest].to_list()
    assert found.tables["peers"]["distance"].to_numpy() == pytest.approx(np.sqrt(squares[nearest].sum(1)))
    assert found.tables["parts"][FIGURES].to_numpy() == pytest.approx(
        (squares.T / (squares.sum(1) + 1e-300)).T[nearest]
    )
    assert found.tables["standing"]["peer_median"].to_numpy() == pytest.approx(np.median(values[nearest], 0))
    assert found.tables["peers"]["stability"][0] == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [("North", "2 rows: 'North State University' and 'North College'"), ("Nort Colege", "you mean")],
)
def test_a_name_that_is_not_unique_lists_the_candidates(colleges, name, message):
    with pytest.raises(sg.SegmentError, match=message):
        sg.peers(colleges, name)


def test_same_and_within_restrict(colleges):
    found = sg.peers(colleges, "North College", same="sector", within={"enrolment": "25%"}, k=500)
    target = colleges.row(1, named=True)
    expected = colleges.filter((pl.col("enrolment") / target["enrolment"] - 1).abs() <= 0.25, sector=target["sector"])
    assert {*found.tables["peers"]["name"], "North College"} == set(expected["name"])


def test_a_row_of_mostly_blanks_is_no_peer(colleges):
    ghost = colleges[:1].select("enrolment", name=pl.lit("Ghost"))
    found = sg.peers(pl.concat([colleges, ghost], how="diagonal"), "North State", columns=FIGURES)
    assert "Ghost" not in found.tables["peers"]["name"]
    assert "Passed over 1 row" in str(found)


def test_the_command_reports_and_saves(run, colleges):
    colleges.write_csv("colleges.csv")
    outputs = ["--report", "r.html", "--save", "p.json", "-o", "ranked.csv"]
    status, out, _ = run("peers", "colleges.csv", "--of", "North State", "--within", "tuition=0.5", *outputs)
    assert status == 0
    assert str(sg.load("p.json")).strip() in out
    first = pl.read_csv("ranked.csv").filter(rank=1)["name"].item()
    assert f"are {first}" in Path("r.html").read_text(encoding="utf-8")


def test_ties_are_not_passed_off_as_a_ranking(colleges):
    findings = sg.peers(colleges, "North State", columns="sector").page().findings
    assert "rows tie" in findings[0]


def test_peers_cannot_be_masked(colleges):
    with pytest.raises(sg.SegmentError, match="single rows"):
        sg.peers(colleges, "North State").page(10)


def test_a_town_does_not_decide_the_peers_and_namesakes_are_told_apart():
    rng = np.random.default_rng(0)
    data = pl.DataFrame(rng.normal(size=(600, 4))).with_columns(town=pl.Series([f"t{i % 40}" for i in range(600)]))
    data = data.with_columns(name=pl.Series(["Twin", "Twin", *(f"College {i}" for i in range(2, 600))]))
    found, plain = (sg.peers(rows, "College 599", label="name") for rows in (data, data.drop("town")))
    assert found.tables["peers"].equals(plain.tables["peers"])
    assert ("Left out town" in " ".join(found.notes), "most comes from column_" in " ".join(found.page().findings)) == (
        True,
        True,
    )
    assert "town" in sg.peers(data, "College 599", label="name", nominal="town").tables["parts"]
    with pytest.raises(sg.SegmentError, match=r"'Twin' \(town: t0\) and 'Twin' \(town: t1\)"):
        sg.peers(data, "Twin", label="name")
