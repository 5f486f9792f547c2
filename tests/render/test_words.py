"""Labels, titles, units, rules and names. All data is synthetic."""

import pickle
import re

import numpy as np
import openpyxl
import polars as pl
import pyreadstat
import pytest

import segment as sg
from databases import query
from helpers import shape

COHORT, BOOK = sg.example("cohort-2024").head(1500), sg.example("codebook")
NUMBERS = ["GPA1", "AGE", "NEED"]
VERBS = {
    "tree": lambda data, **words: sg.tree(data, "STATUS", event=2, **words),
    "discretize": lambda data, **words: sg.discretize(data, [*NUMBERS, "LOAD"], target="STATUS", **words),
    "cluster": lambda data, **words: sg.cluster(data, NUMBERS, method="kmeans", k=3, **words),
    "classify": lambda data, **words: sg.classify(data, "STATUS", ["GPA1", "LOAD"], **words),
    "regress": lambda data, **words: sg.regress(data, "GPA1", ["AGE", "LOAD"], **words),
    "reduce": lambda data, **words: sg.reduce(data, NUMBERS, **words),
    "correlate": lambda data, **words: sg.correlate(data, NUMBERS, **words),
    "peers": lambda data, **words: sg.peers(data, "S100007", columns=NUMBERS, **words),
}


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_speaks_in_the_user_s_words(verb, tmp_path):
    plain = VERBS[verb](
        COHORT,
        nominal=["LOAD", *["COLL"] * (verb == "tree")]
        if verb in ("tree", "discretize", "classify", "regress")
        else None,
    )
    model = VERBS[verb](COHORT, labels=BOOK, title="First year", unit="students")
    model.save(tmp_path / "m.json")
    for copy in (model, sg.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        above_notes = str(copy).partition("\nNotes")[0]
        assert (above_notes.startswith("First year\n"), "First-term GPA" in above_notes) == (True, True)
        assert not re.search(r"\b(GPA1|NEED|LOAD|[Cc]ases)\b", above_notes)
    labels = [text for chart in model.page().charts.values() for s in chart.series for text in (*s.x, *s.labels)]
    assert "GPA1" not in labels
    for name, table in plain.tables.items():
        named = [column for column in ("column", "split_by", "term") if column in table]
        assert model.tables[name].select(named).equals(table.select(named))


def test_scores_and_sql_take_the_raw_names_and_codes():
    plain, tree = VERBS["tree"](COHORT, nominal="COLL"), VERBS["tree"](COHORT, labels=BOOK)
    assert tree.predict(COHORT).equals(plain.predict(COHORT))
    assert tree.to_sql("t") == plain.to_sql("t")
    assert shape(VERBS["tree"](COHORT.lazy(), labels=BOOK)) == shape(tree)
    assert "College is Arts" in tree.split(0, "College", groups=[[1]]).tables["nodes"]["rule"]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_a_file_s_variable_labels(suffix, tmp_path):
    labels = {"GPA1": "Grades", "LOAD": "Circumstances", "HOUSE": "Circumstances"}
    getattr(pyreadstat, f"write_{suffix}")(COHORT.to_pandas(), path := tmp_path / f"c.{suffix}", column_labels=labels)
    text = str(sg.tree(path, "STATUS", ["GPA1", "LOAD", "HOUSE"], event=2))
    assert ("Grades is up to" in text, "Circumstances (LOAD) is" in text, "Grades is GPA1" in text) == (True,) * 3


def test_a_codebook_as_people_type_it(tmp_path):
    (tmp_path / "b.csv").write_text("Variable;Code;Label\nload;;Load\n;01;full\n;2.0;part\n\nGONE;;Gone\n")
    tree = sg.tree(COHORT, "STATUS", "LOAD", labels=tmp_path / "b.csv")
    assert tree.tables["nodes"]["rule"].to_list() == ["all rows", "Load is full", "Load is part"]
    assert "also labels 'GONE'" in " ".join(tree.notes)


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ({"a": ["LOAD"], "b": ["x"]}, "needs the columns"),
        ({"column": ["LOAD"] * 2, "value": [1, 1], "label": ["a", "b"]}, "both 'a' and 'b'"),
        ({"column": ["other"], "label": ["a"]}, "lacks"),
    ],
)
def test_a_bad_codebook(book, message):
    with pytest.raises(sg.SegmentError, match=message):
        sg.tree(COHORT, "STATUS", labels=pl.DataFrame(book))


def test_the_unit_spares_the_user_s_own_words():
    tree = sg.tree(COHORT.rename({"GPA1": "open cases"}), "STATUS", "open cases", unit="people")
    text = str(tree.name({1: "Hard cases"}))
    assert ("1,500 people" in text, "open cases is" in text, "Hard cases" in text) == (True, True, True)


@pytest.mark.parametrize("lazy", [False, True])
def test_rules_of_whole_numbers_and_of_long_lists(lazy):
    passed = np.arange(4000) % 10
    data = pl.DataFrame({"passed": passed * 1.0, "course": [f"c{n}" for n in passed], "half": passed + 0.5})
    data = data.with_columns(y=np.isin(passed, [0, 4, 5, 6]), z=passed == 3)

    def rules(frame, target, column):
        return sg.tree(frame.lazy() if lazy else frame, target, column).tables["nodes"]["rule"].to_list()[1:]

    assert rules(data, "y", "passed") == ["passed is 0", "passed is 1 to 3", "passed is 4 to 6", "passed is 7 or more"]
    assert rules(data, "y", "half")[1] == "half is over 0.5 up to 3.5"
    assert rules(data, "z", "course") == ["course is not c3", "course is c3"]
    for blank, expected in (("c3", "course is not c3 or missing"), ("c4", "course is not c3 (or is missing)")):
        blanked = data.with_columns(pl.when((pl.col("course") != blank) | (pl.int_range(4000) > 2000)).then("course"))
        assert rules(blanked, "z", "course")[0] == expected


def test_no_rule_in_a_workbook_is_cut_short(tmp_path):
    data = pl.DataFrame({"course": [f"c{n % 40}" for n in range(4000)], "y": np.arange(4000) % 40 < 20})
    sg.tree(data, "y").report(tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    for sheet in ("segments", "splits", "gains"):
        assert len(set(re.findall(r"c\d+", repr(list(book[sheet].values))))) == 40


def test_a_name_is_in_scores_sql_pictures_and_charts_and_stays_text(tree, students, tmp_path):
    leaf, name = tree.tables["segments"]["node"][0], "O'Neil's <b>; DROP"
    named = tree.name({leaf: name, 2: "Middling"})
    scores = named.predict(students)
    assert query("sqlite", named.to_sql("data", dialect="sqlite"), students)["segment"].equals(scores["segment"])
    assert scores.filter(segment=name).height == tree.tables["segments"]["n"][0]
    assert scores.filter(segment="Middling").height == tree.tables["nodes"]["n"][2]
    labels = named.page().charts["segments"].series[0].x
    assert (labels[0], any(label.startswith("Node") for label in labels)) == (name, False)
    named.draw(tmp_path / "t.svg"), named.report(tmp_path / "r.html")
    for file in ("t.svg", "r.html"):
        text = (tmp_path / file).read_text()
        assert ("&lt;b&gt;; DROP" in text, "<b>; DROP" in text) == (True, False)
    assert "segment" not in named.name({leaf: None, 2: ""}).predict(students)


def test_a_name_follows_its_conditions_or_is_reported_lost(tree, students):
    last = len(tree.nodes) - 1
    named, rule = tree.name({last: "Safe"}), tree.tables["nodes"]["rule"][last]
    for other in (named.prune(1), named.regrow(students), named.grow(1)):
        assert other.tables["segments"].filter(segment="Safe")["rule"].to_list() == [rule]
    with pytest.warns(sg.SegmentWarning, match="'Safe'"):
        named.prune(0)


def test_labels_can_be_typed_back_and_scored():
    tree = sg.tree(COHORT, "STATUS", ["LOAD", "GPA1"], event=2, labels=BOOK)
    in_words = COHORT.with_columns(pl.col("LOAD").replace_strict({1: "Full-time", 2: "part-time"}))
    assert tree.predict(in_words).equals(tree.predict(COHORT))
    assert tree.split(0, "LOAD", groups=["part-time"]).nodes[0].split.test.groups == (("2",), ("1",))
    label = BOOK.filter(column="FGEN")["label"][0]
    assert set(tree.validate(2, by=label).tables["groups"]["column"]) == {"FGEN"}
    with pytest.raises(sg.SegmentError, match=r"2 \(part-time\)"):
        tree.split(0, "LOAD", groups=[7])


def test_a_pattern_does_not_bring_in_an_identifier(students):
    assert list(sg.tree(students, "retained", ["student*", "lo*"]).columns) == ["load"]
