import pytest

import segment as sg
from manual import Reader
from segment.cli.commands import main


def pytest_addoption(parser):
    parser.addoption("--renew", action="store_true", help="Rewrite the output and the pictures that the manual shows.")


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
def run_code(students, tmp_path, monkeypatch):
    """Runs a page of the manual in an empty folder, and gives its text with the output that it prints now."""
    monkeypatch.chdir(tmp_path)

    def run_code(page):
        with Reader(page.name, students) as reader:
            return reader.follow(page.read_text(encoding="utf-8"))

    return run_code
