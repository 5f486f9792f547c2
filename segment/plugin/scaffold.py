"""`segment new-plugin`."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from segment.base.errors import SegmentError
from segment.base.files import PathLike
from segment.registry.catalog import current


def new_plugin(name: str, kind: str, folder: PathLike | None = None) -> Path:
    """Write an installable package that holds one working method of this kind, and its tests."""
    method = name.replace("-", "_").removeprefix("segment_")
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", method):
        raise SegmentError(f"{name!r} cannot name a method. Use lower-case letters, digits and underscores.")
    if method == "engine" or any(method in (entry.method.name, entry.plugin) for entry in current().entries()):
        raise SegmentError(f"There is already a plugin or a method named {method!r}. Choose another name.")
    root = Path(folder or name)
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise SegmentError(f"{root} already exists. Choose another name, or another --folder.")
    layout = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"segment_{method}/__init__.py": f"{kind}.py",
        f"tests/test_{method}.py": "test.py",
    }
    values = {"name": method, "dashed": method.replace("_", "-"), "kind": kind}
    try:
        for path, template in layout.items():
            text = (files("segment.plugin") / "templates" / f"{template}.txt").read_text(encoding="utf-8")
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(Template(text).substitute(values), encoding="utf-8")
    except OSError as error:
        raise SegmentError(f"Cannot write {root}: {error.strerror}. Choose another --folder.") from error
    return root
