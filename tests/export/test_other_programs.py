"""SPSS syntax, PMML and workbooks, each run by another program on synthetic rows and compared with `predict`."""

import datetime as dt
import shutil
import subprocess

import numpy as np
import openpyxl
import polars as pl
import pyreadstat
import pytest

import segment as sg

ODD = '=Größe "<&>" it\'s'
WORDS = ["=1+1", "a*", "a?c", "abc", "~x", 'it\'s "so".', "<r>&</r>", "École", "long " * 60 + "a", "long " * 60 + "b"]
WORDS += ["two\nlines"]
CLASSES = ["=no", "yes <&'\">"]
ROWS = 160


def synthetic(rows, seed):
    rng = np.random.default_rng(seed)
    word, code, day, second = (rng.integers(top, size=rows) for top in (len(WORDS), 4, 40, 40))
    x, flag = rng.normal(size=rows).round(1), rng.random(rows) < 0.5
    signal = 2 * (word % 2) + 1.5 * x + (code % 2) + (day > 20) + (second > 15) + flag + rng.normal(size=rows) / 2
    return pl.DataFrame(
        {
            ODD: [WORDS[i] for i in word],
            "x": pl.Series(np.where(rng.random(rows) < 0.1, rng.choice([-99, 999, np.nan], rows), x)).fill_nan(None),
            "twin": (x + rng.normal(size=rows) / 3).round(1),
            "code": code * 10,
            "day": [dt.date(2024, 1, 1) + dt.timedelta(int(i)) for i in day],
            "moment": [dt.datetime(2024, 1, 1) + dt.timedelta(seconds=int(i) / 2) for i in second],
            "clock": [dt.time(8 + int(i) // 4, 15 * (int(i) % 4)) for i in day],
            "flag": flag,
            "amount": signal,
            "y": np.where(signal > 3, CLASSES[1], CLASSES[0]),
        }
    )


@pytest.fixture(scope="module")
def new():
    rows, rng = synthetic(ROWS, 1).drop("amount", "y"), np.random.default_rng(2)
    others = ["  ABC ", "ÉCOLE", "école", "A*", "axc", "*", "never seen", "N/A", "", "-99", "long " * 60 + "c"]
    rows = rows.with_columns(rows[ODD].scatter(range(3 * len(others)), others * 3), pl.col("code").replace(30, 35))
    return rows.with_columns(column.set(pl.Series(rng.random(ROWS) < 0.15), None) for column in rows)


@pytest.fixture(scope="module")
def models():
    data = synthetic(3000, 0)
    classes, how = data.drop("amount"), {"nominal": ["code"], "missing": ["-99"]}
    chaid = sg.tree(classes, "y", **how)
    bins = sg.discretize(classes, target="y", categories=True, special={"x": [999]}, **how)
    return {
        "chaid": (chaid, {}),
        "cart": (sg.tree(classes, "y", method="cart", max_depth=5, **how), {}),
        "amounts": (sg.tree(data.drop("y"), "amount", **how), {}),
        "named": (chaid.name({1: "=SUM(1) 'é' <&>.\nEXECUTE."}), {}),
        "stump": (sg.tree(classes.select("x", "y").head(20), "y"), {}),
        "labels": (bins, {}),
        "numbers": (bins, {"into": "numbers"}),
        "woe": (bins, {"into": "woe"}),
        "card": (bins.scorecard(classes), {}),
    }


def need(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}, which .ci/run installs")


def exported(models, folder, suffix, **settings):
    for name, (model, own) in models.items():
        model.export(folder / f"{name}.{suffix}", **own, **settings)
        yield name, folder / f"{name}.{suffix}"


def by_pspp(syntax, rows):
    """The added variables, and the dictionary."""
    job = f"GET FILE='{rows}'.\nINSERT FILE='{syntax}' ERROR=STOP.\nSAVE OUTFILE='scored.sav'.\n"
    syntax.with_name("job.sps").write_text(job)
    done = subprocess.run(["pspp", "job.sps"], cwd=syntax.parent, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")
    frame, about = pyreadstat.read_sav(syntax.with_name("scored.sav"), output_format="polars")
    return frame.drop(pyreadstat.read_sav(rows, metadataonly=True)[1].column_names), about


def by_libreoffice(books):
    """Pastes each table into its workbook, and gives the columns of each sheet of scores."""
    need("soffice")
    for path, table in books.items():
        book = openpyxl.load_workbook(path)
        book["data"].delete_rows(1)
        for row, values in enumerate(table, 1):
            for column, value in enumerate(values, 1):
                cell = book["data"].cell(row, column, value)
                if isinstance(value, str) and value != "#N/A":
                    cell.data_type = "s"
        book.save(path)
    folder = path.parent
    options = [f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless", "--convert-to", "xlsx"]
    subprocess.run(["soffice", *options, "--outdir", folder / "out", *books], check=True, capture_output=True)
    sheets = {path.stem: openpyxl.load_workbook(folder / "out" / path.name, data_only=True)["scores"] for path in books}
    return {
        name: {title: cells for title, *cells in sheet.iter_cols(values_only=True)} for name, sheet in sheets.items()
    }


@pytest.fixture(scope="module")
def sps(models, new, tmp_path_factory):
    need("pspp")
    folder, found = tmp_path_factory.mktemp("sps"), {}
    pyreadstat.write_sav(new.rename({ODD: "Größe_it_s"}).cast({"flag": pl.Float64}), folder / "rows.sav")
    for name, path in exported(models, folder, "sps"):
        frame, about = by_pspp(path, folder / "rows.sav")
        assert all(about.column_names_to_labels[column] for column in frame.columns)
        assert {about.variable_measure[column] for column in frame.columns} <= {"nominal", "scale"}
        titles = {column: about.column_names_to_labels[column] for column in frame.columns}
        found[name] = frame.rename(titles | {own: own for own in ("node", "fallback", "score")}, strict=False)
    return found


@pytest.fixture(scope="module")
def jpmml():
    need("java")
    module = pytest.importorskip("jpmml_evaluator")
    backend = module.make_backend("py4j")
    yield lambda path: module.make_evaluator(str(path), backend=backend).verify()
    backend.destroyGateway()  # or Java outlives the tests


@pytest.fixture(scope="module")
def pmml(jpmml, models, new, tmp_path_factory):
    rows = new.with_columns(pl.col("day", "clock").cast(pl.String), pl.col("moment").dt.to_string("%FT%T%.3f"))
    found = {}
    for name, path in exported(models, tmp_path_factory.mktemp("pmml"), "pmml"):
        scores = jpmml(path).evaluateAll(rows.to_pandas())
        assert "errors" not in scores, scores["errors"].dropna().tolist()[0]
        found[name] = scores.astype(object).where(scores.notna(), None)
    return found


@pytest.fixture(scope="module")
def xlsx(models, new, tmp_path_factory):
    paths = exported(models, tmp_path_factory.mktemp("xlsx"), "xlsx", rows=ROWS)
    return by_libreoffice({path: [new.columns, *new.rows()] for _, path in paths})


@pytest.mark.filterwarnings("ignore::segment.SegmentWarning")
@pytest.mark.parametrize("name", ["chaid", "cart", "amounts", "named", "stump", "labels", "numbers", "woe", "card"])
@pytest.mark.parametrize("form", ["sps", "pmml", "xlsx"])
def test_another_program_scores_as_predict_does(form, name, models, new, request):
    theirs, (model, settings) = request.getfixturevalue(form)[name], models[name]
    ours = model.predict(new, **settings)
    for column in ours.select("score", model.chance_name) if name == "card" else ours:
        found = [None if value == "" else value for value in theirs[column.name]]
        if column.dtype.is_float():
            assert found == pytest.approx(column.to_list(), rel=1e-12), column.name
        else:
            assert found == column.to_list(), column.name


@pytest.mark.filterwarnings("ignore::segment.SegmentWarning")
def test_the_synthetic_rows_reach_the_hard_cases(models, new):
    assert any(node.split and node.split.surrogates for node in models["cart"][0].nodes)
    assert 0 < models["chaid"][0].predict(new)["fallback"].sum() < ROWS
    lookups = {bins.column.name: bins for bins, _ in models["labels"][0].lookups()}
    assert set(lookups) == set(new.columns)
    assert lookups["x"].special
    assert all(lookups[name].test.cuts for name in ("day", "moment", "clock"))
    assert {-99, 999} <= set(new["x"])


def test_syntax_takes_labelled_codes_and_user_missing_values(tmp_path):
    need("pspp")
    frame = pl.DataFrame({"node": [1.0, 2.0, 3.0, 9.0] * 200, "y": ["a", "b", "a", "c"] * 200})
    labels = {"node": {1: "north", 2: "south", 3: "west", 9: "refused"}}
    pyreadstat.write_sav(frame, tmp_path / "rows.sav", variable_value_labels=labels, missing_ranges={"node": [9]})
    tree = sg.tree(tmp_path / "rows.sav", "y")
    tree.export(tmp_path / "tree.sps")
    scored, _ = by_pspp(tmp_path / "tree.sps", tmp_path / "rows.sav")
    assert scored["segment_node"].to_list() == tree.predict(tmp_path / "rows.sav")["node"].to_list()
    assert scored["segment_node"].n_unique() == 3


@pytest.mark.filterwarnings("ignore::segment.SegmentWarning")
def test_a_workbook_shows_what_it_cannot_score(tmp_path):
    data = pl.DataFrame({"x": [f"{i}%" for i in range(100)] * 5, "y": (["a"] * 50 + ["b"] * 50) * 5})
    tree, bins = sg.tree(data, "y"), sg.discretize(data, target="y", into="numbers")
    tables = {
        "words": (tree, [["x"], [70], ["$70"], ["n/a"], ["#N/A"], [0.7], [None], [1]]),
        "heading": (tree, [["z"], [70]]),
        "fractions": (bins, [["x"], [0.7]]),
        "proven": (bins, [["x"], [0.7], [70]]),
    }
    for name, (model, _) in tables.items():
        model.export(tmp_path / f"{name}.xlsx", rows=6)
    found = by_libreoffice({tmp_path / f"{name}.xlsx": table for name, (_, table) in tables.items()})
    ours = tree.predict(pl.DataFrame({"x": [70.0, None, None, 0.7]}))
    for name in ("node", "fallback"):
        first, *rest = ours[name]
        assert found["words"][name] == [first, "#N/A", *rest, None]
    assert list(found["words"])[-1].startswith("Only the first 6 rows")
    assert list(found["heading"])[-1] is None
    assert found["heading"]["node"][0] == "#N/A"
    assert next(iter(found["fractions"].values()))[0] == "#N/A"
    assert next(iter(found["proven"].values()))[:2] == [1, 2]


@pytest.mark.parametrize(
    ("columns", "suffix", "settings", "message"),
    [
        ({"a b": [1, 2], "a_b": [1, 2]}, "sps", {}, "both be named a_b"),
        ({"x": ["a\x01", "b"]}, "pmml", {}, "XML cannot"),
        ({"x": [dt.timedelta(minutes=i) for i in range(40)]}, "pmml", {}, "no durations"),
        ({"x": [1, 2]}, "xlsx", {"rows": 1_000_000}, "--rows"),
        ({"x": [1, 2]}, "sps", {"into": "woe"}, "applies to bins"),
    ],
)
def test_what_a_format_cannot_say_is_refused(columns, suffix, settings, message, tmp_path):
    data = pl.concat([pl.DataFrame(columns).with_columns(y=pl.int_range(pl.len()) < pl.len() / 2)] * 200)
    with pytest.raises(sg.SegmentError, match=message):
        sg.tree(data, "y").export(tmp_path / f"tree.{suffix}", **settings)
    assert not (tmp_path / f"tree.{suffix}").exists()
