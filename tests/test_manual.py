"""The manual's code and the examples run as written, and print what the manual shows."""

import re
import runpy
import shutil
from difflib import unified_diff
from pathlib import Path

import pytest

import segment as sg
from manual import Reader, lines_of, renewed, words_in

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_code_runs_and_prints_what_is_shown(page, run_code, pytestconfig):
    shown, current = page.read_text(encoding="utf-8"), run_code(page)
    pictures = {page.parent / link: Path(Path(link).name) for link in re.findall(r"!\[.*?\]\((\S+\.svg)\)", shown)}
    stale = [kept for kept, drawn in pictures.items() if not kept.exists() or words_in(kept) != words_in(drawn)]
    if pytestconfig.getoption("renew"):
        page.write_text(current, encoding="utf-8", newline="\n")
        for kept in stale:
            shutil.copy(pictures[kept], kept)
    else:
        changes = "\n".join(unified_diff(shown.splitlines(), current.splitlines(), "shown", "printed", lineterm=""))
        assert not changes, f"If this is right, run pytest with --renew, and mend the prose.\n{changes}"
        assert not stale, "These pictures are not what the page's code draws. Run pytest with --renew."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_links_hold(page):
    text = page.read_text(encoding="utf-8")
    assert [link for link in re.findall(r"\]\((?!http|#)([^)#]+)", text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    ("shown", "current"),
    [
        ("", "Title||n 10|rate 5%|lift 2|End"),
        ("...|rate 5%|...", "...|rate 5%|..."),
        ("Title|...|End|...", "Title|...|End|..."),
        ("...|rate 6%|...", "...|rate 5%|..."),
        ("...|n 10|lift 2|...", "...|n 10|rate 5%|lift 2|..."),
        ("Heading|...|lift 3|End", "Title|...|lift 2|End"),
        ("...|lift 2", "...|lift 2|End"),
        ("n 10|...", "Title||n 10|..."),
        ("...|End|...|Title|...", "...|End|...|..."),
    ],
)
def test_shown_output_is_kept_only_if_it_is_true(shown, current):
    printed = ["Title", "", "n 10", "rate 5%", "lift 2", "End"]
    assert renewed(lines_of(shown.replace("|", "\n")), printed) == current.split("|")


def test_output_belongs_to_the_nearest_code_above(students, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = "```python\nprint(1)\n```\n```sh\nsegment example codebook\n```\nProse.\n```text\n{}\n```\n"
    with Reader("page", students) as reader:
        assert reader.follow(page.format(1)) == page.format("Wrote codebook.csv, which is synthetic.")
        with pytest.raises(AssertionError, match="prints nothing"):
            reader.follow("```python\n1\n```\n```text\n1\n```\n")


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, run, capsys):
    runpy.run_path(script)
    assert capsys.readouterr().out


def test_the_example_plugin_keeps_the_contract(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "segment-gain-ratio")
    assert sg.check_plugin(__import__("segment_gain_ratio"))["passed"].all()
