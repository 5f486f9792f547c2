"""Every public name explains its parameters, and has an example that runs."""

import doctest
import inspect
import re

import numpy as np
import polars as pl
import pytest

import segment as sg
from segment import plugin

NOT_OURS = {"hookimpl", "Flags", "Floats", "Ints", "MISSING_IN_NUMBERS", "MISSING_IN_TEXT"}  # a marker, aliases, sets
NAMES = dict.fromkeys(sg.__all__, sg) | {name: plugin for name in vars(plugin) if name not in sg.__all__}
NAMES = {n: m for n, m in NAMES.items() if n not in NOT_OURS and n[0] != "_" and not inspect.ismodule(getattr(m, n))}


@pytest.mark.parametrize("name", sorted(NAMES))
def test_a_public_name_teaches(name, students, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = getattr(NAMES[name], name)
    text = inspect.getdoc(thing) or ""
    assert "Examples\n--------" in text
    if inspect.isfunction(thing):
        entries = re.findall(r"^([*\w, ]+?)(?: : .*)?$", text, re.MULTILINE)
        explained = {part.strip(" *") for entry in entries for part in entry.split(",")}
        assert set(inspect.signature(thing).parameters) <= explained
    known = {"sg": sg, "plugin": plugin, "np": np, "pl": pl, "students": students}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for examples in doctest.DocTestFinder().find(thing, name, globs=known):
        with sg.using(sg.Registry.installed()):
            runner.run(examples)
    assert runner.tries > 0
    assert runner.failures == 0
