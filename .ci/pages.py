"""MkDocs hooks. The README is the home page and gives the navigation; the public names give the reference."""

import inspect
import re
from pathlib import Path

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

import segment
import segment.plugin
import segment.sklearn

HERE = Path(__file__).parent
ROOT = HERE.parent
FOR_AUTHORS = ("segment.registry", "segment.base", "segment.plugin", "pluggy")


def _public(module):
    return [name for name, thing in vars(module).items() if name[0] != "_" and not inspect.ismodule(thing)]


def _reference():
    """Each page's path, with its title and the names that it documents."""
    functions, results, contracts = [], [], []
    for name in sorted(segment.__all__, key=str.lower):
        thing = getattr(segment, name)
        if thing.__module__.startswith(FOR_AUTHORS) and not name.startswith("Segment"):
            contracts.append(f"segment.{name}")
        else:
            (results if inspect.isclass(thing) else functions).append(f"segment.{name}")
    contracts.append("segment.registry.contracts.Method")  # not public, but each kind's docstring refers to it
    helpers = [f"segment.plugin.{name}" for name in sorted(_public(segment.plugin), key=str.lower)]
    estimators = [
        f"segment.sklearn.{name}"
        for name in _public(segment.sklearn)
        if getattr(getattr(segment.sklearn, name), "__module__", None) == "segment.sklearn"
    ]
    return {
        "api/functions.md": ("segment: verbs and functions", functions),
        "api/results.md": ("segment: models and errors", results),
        "api/contracts.md": ("segment: names for plugins", contracts),
        "api/plugin.md": ("segment.plugin", helpers),
        "api/sklearn.md": ("segment.sklearn", estimators),
    }


REFERENCE = _reference()
OPTIONS = {
    "api/results.md": "{merge_init_into_class: false}",  # a verb makes these, and their constructors are private
    # These have no docstrings, since they mean what they do in scikit-learn.
    "api/sklearn.md": "{show_if_no_docstring: true, filters: ['^(fit|predict|transform|apply|feature_importances_)']}",
}


def _readme():
    return (ROOT / "README.md").read_text(encoding="utf-8")


def on_config(config):
    """A section for each heading in the README's list of pages. Pages that it does not list come last."""
    config.nav, unlisted = [{"Home": "index.md"}], {page.name for page in (ROOT / "docs").glob("*.md")}
    for section in _readme().split("\n## Manual\n")[1].split("\n### ")[1:]:
        pages = [page for page in dict.fromkeys(re.findall(r"\]\(docs/([\w-]+\.md)\)", section)) if page in unlisted]
        config.nav.append({section.splitlines()[0]: pages})
        unlisted -= set(pages)
    if unlisted:
        config.nav.append({"More": sorted(unlisted)})
    config.nav.append({"Every public name": list(REFERENCE)})


def on_files(files, config):
    made = {
        "index.md": _readme().replace("](docs/", "]("),
        "manual.css": (HERE / "manual.css").read_text(encoding="utf-8"),
    }
    for path, (title, names) in REFERENCE.items():
        options = OPTIONS.get(path, "{}")
        made[path] = f"# {title}\n\n" + "".join(f"::: {name}\n    options: {options}\n\n" for name in names)
    for path, content in made.items():
        files.append(File.generated(config, path, content=content))


def on_page_markdown(markdown, **_):
    """A link to a file outside the manual becomes that file's path in the repository."""
    return re.sub(r"\[[^]]+\]\(\.\./([^)]+)\)", r"`\1`", markdown)


def on_page_content(html, page, **_):
    _, names = REFERENCE.get(page.file.src_uri, ("", []))
    if absent := [name for name in names if f'id="{name}"' not in html]:
        raise PluginError(f"The reference lacks {', '.join(absent)}.")
