import os
import signal
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import segment as sg

GROW = ("tree", "s.csv", "--target", "retained")


@pytest.fixture(autouse=True)
def _file(students, run):
    students.write_csv("s.csv", separator=";", include_bom=True)


def test_demo(run):
    status, out, _ = run("demo")
    assert status == 0
    assert "synthetic" in out
    assert "[0] all rows: n 4,000" in out
    assert sorted(path.name for path in Path("segment-demo").iterdir()) == ["report.html", "students.csv", "tree.svg"]


def test_grow_save_draw_and_predict(run):
    status, out, _ = run(*GROW, "--event", "no", "--save", "m.json", "--draw", "t.svg", "-o", "fitted.csv")
    tree = sg.tree("s.csv", "retained")
    assert (status, out.strip()) == (0, str(tree))
    status, out, _ = run("predict", "m.json", "s.csv", "-o", "risk.csv")
    assert (status, "little change" in out) == (0, True)
    assert Path("risk.csv").read_text() == Path("fitted.csv").read_text()
    assert pl.read_csv("risk.csv")[:, -5:].equals(tree.predict("s.csv"))
    assert pl.read_csv(run("predict", "m.json", "s.csv")[1].encode()).equals(tree.predict("s.csv"))
    assert run("sql", "m.json", "--dialect", "postgres")[1].strip() == tree.to_sql("data", dialect="postgres")


def test_flags_mirror_keywords(run):
    flags = ["--ordinal", "family_income=low,middle,high", "--exclude", "age,college", "--max_depth", 2, "--resplit"]
    flags += ["--costs", "no:yes=3", "--priors", "no=0.4,yes=0.6", "--min-child", "2%", "--alpha-merge", 0.01]
    keywords = {"ordinal": {"family_income": ["low", "middle", "high"]}, "exclude": ["age", "college"], "max_depth": 2}
    keywords |= {"costs": {"no": {"yes": 3}}, "priors": {"no": 0.4, "yes": 0.6}, "min_child": 80, "alpha_merge": 0.01}
    assert run(*GROW, *flags)[1].strip() == str(sg.tree("s.csv", "retained", resplit=True, **keywords))


def test_help_lists_each_plugin_setting(run, capsys):
    with pytest.raises(SystemExit):
        run("tree", "--help")
    text = " ".join(capsys.readouterr().out.split())
    assert "--alpha-merge VALUE Groups are merged while their p-value is above this. Default: 0.05." in text
    assert "--small-child {avoid,stop}" in text
    assert "exhaustive_chaid" in run("methods")[1]


def test_validate_and_steer_a_saved_tree(run):
    run(*GROW, "--save", "m.json")
    assert "Gains (held out)" in run("validate", "m.json", "--data", "s.csv", "--folds", 3)[1]
    assert "test sample" in run("validate", "m.json", "--test", "s.csv")[1]
    assert run("competitors", "m.json", "--data", "s.csv")[1].splitlines()[1].startswith("first_term_gpa")
    run("prune", "m.json", "--node", 0, "--save", "m.json")
    run(
        "split",
        "m.json",
        "--data",
        "s.csv",
        "--node",
        0,
        "--column",
        "college",
        "--groups",
        "Arts,Health",
        "--save",
        "m.json",
    )
    assert "[1] college is Arts or Health" in run("show", "m.json", "--report", "r.xlsx")[1]


def test_the_hint_about_codes_can_be_pasted(run, students):
    students.with_columns(pl.Series("Mother's occupation", [1, 2, 5, 90] * 1000)).write_csv("s.csv")
    assert '--nominal "Mother\'s occupation"' in run(*GROW)[1]
    assert "--nominal" not in run(*GROW, "--nominal", "Mother's occupation")[1]


def test_inspect(run):
    out = run("inspect", "s.csv")[1]
    assert "4,000 rows, 12 columns" in out
    assert "student_id: identifier" in out


def test_output_keeps_the_input_values_and_prefixes_a_taken_name(run):
    Path("d.csv").write_text("id,node,fee,y\n" + '007, x ,"$1,200.50",a\n=A1,X,n/a,b\n' * 60)
    for form in ("csv", "parquet", "xlsx", "sav"):
        status, _, err = run("tree", "d.csv", "--target", "y", "-o", f"out.{form}")
        assert (status, "segment_node" in err) == (0, True)
    expected = [("007", " x ", "$1,200.50"), ("=A1", "X", "n/a")]
    assert (
        pl.read_csv("out.csv", infer_schema=False)[:2, :3].rows()
        == pl.read_parquet("out.parquet")[:2, :3].rows()
        == expected
    )
    assert list(openpyxl.load_workbook("out.xlsx").active.iter_rows(2, 3, 1, 3, values_only=True)) == expected
    assert sg.read("out.sav")["segment_node"].n_unique() == 2


def test_output_follows_the_decimal_mark_of_the_input(run, students):
    students.write_csv("s.csv", separator=";", decimal_comma=True)
    run(*GROW, "-o", "out.csv")
    assert sg.read("out.csv")["first_term_gpa", "p_no"].dtypes == [pl.Float64, pl.Float64]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tre"], "Did you mean 'tree'"),
        (["tree", "s.csv"], "--target"),
        (["tree", "none.csv", "--target", "y"], "no file none.csv"),
        ([*GROW, "--max-dept", 2], "Did you mean '--max-depth'"),
        ([*GROW, "--max-depth", "two"], "max_depth cannot be 'two'"),
        ([*GROW, "--small-child", "stop"], "no setting 'small_child' for chaid"),
        ([*GROW, "-o", "./s.csv"], "never overwritten"),
        ([*GROW, "--save", "s.csv"], "never overwritten"),
        ([*GROW, "--save", "m.json", "--draw", "nowhere/t.svg"], "no folder nowhere"),
        ([*GROW, "--save", "m.json", "--report", "r.doc"], ".html"),
        (["predict", "s.csv", "s.csv"], "not a saved model"),
    ],
)
def test_an_error_is_one_message_and_harms_no_file(run, arguments, message):
    before = Path("s.csv").read_bytes()
    status, out, err = run(*arguments)
    assert (status, out, len(err.splitlines())) == (1, "", 1)
    assert message in err
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("s.csv", before)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_long_work_shows_progress_and_stops_on_ctrl_c():
    ours, theirs = os.openpty()
    slow = [*GROW, "--folds", "100", "--prune", "--min-child", "5", "--save", "m.json"]
    process = subprocess.Popen([sys.executable, "-m", "segment", *slow], stderr=theirs)
    os.close(theirs)
    seen = b""
    while b" of 100" not in seen:
        seen += os.read(ours, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    assert b"Traceback" not in seen + os.read(ours, 10_000)
    assert not Path("m.json").exists()


def test_output_in_typed_formats_keeps_what_a_number_would_lose(run):
    Path("d.csv").write_text("phone,version,rate,plain,y\n" + "+4479,1.10,1.5%,1.5,a\n+4480,1.1,2%,2,b\n" * 60)
    run("tree", "d.csv", "--target", "y", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").row(0)[:4] == ("+4479", "1.10", "1.5%", 1.5)


def test_missing_values_can_be_listed_with_commas(run):
    out = run("inspect", "s.csv", "--missing", "-1,18,Arts")[1]
    assert "age: read" in out
    assert "college: read 'Arts' as missing" in out


def test_a_ctrl_c_that_a_library_swallows_still_stops_the_command():
    program = """
import contextlib, signal, sys, time
from segment.cli import commands, start

def work(arguments):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    for _ in range(1000):
        time.sleep(0.01)

commands._run = work
sys.exit(start())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Stopped.\n")
