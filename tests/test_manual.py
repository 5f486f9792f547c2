"""The manual's code and the examples run as written."""

import re
import runpy
from pathlib import Path

import pytest

import segment as sg

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_code_runs_and_its_links_hold(page, run_code):
    run_code(page)
    text = page.read_text(encoding="utf-8")
    assert [link for link in re.findall(r"\]\((?!http|#)([^)#]+)", text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, run, capsys):
    runpy.run_path(script)
    assert capsys.readouterr().out


def test_the_example_plugin_keeps_the_contract(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "segment-gain-ratio")
    assert sg.check_plugin(__import__("segment_gain_ratio"))["passed"].all()
