import pytest

import segment as sg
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
