import re
import shlex

import pytest

import segment as sg
from segment.cli.commands import main


@pytest.fixture(scope="session")
def students():
    return sg.example("retention")


@pytest.fixture
def tree(students):
    return sg.tree(students, "retained", event="no")


@pytest.fixture
def registry():
    with sg.using(sg.Registry.installed()) as own:
        yield own


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def run_code(run, registry, students):
    """Runs the Python and the commands in a page of the manual."""

    def run_code(page):
        students.write_csv("students.csv")
        students.tail(500).write_csv("next-year.csv")
        text, names = page.read_text(encoding="utf-8"), {"sg": sg, "students": students, "__name__": "manual"}
        for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            if language == "python":
                exec(compile(code, page.name, "exec", dont_inherit=True), names)
            for line in code.replace("\\\n", "").splitlines() if language == "sh" else []:
                if line.startswith("segment "):
                    status, _, err = run(*shlex.split(line, comments=True)[1:])
                    assert status == 0, f"{line}: {err}"

    return run_code
