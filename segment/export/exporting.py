"""A model reaches its exporters through the registry."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from segment.base.errors import SegmentError
from segment.base.files import PathLike, format_of, replacing
from segment.base.wording import listed
from segment.registry.catalog import current
from segment.registry.configured import Configured, configure
from segment.registry.contracts import Exporter


def _configured(model: Any, name: str, settings: Mapping[str, Any]) -> Configured[Exporter]:
    exporter = configure(Exporter, name, settings)
    if not isinstance(model, Mapping) and model.kind not in exporter.method.models:
        raise SegmentError(f"This {model.kind} cannot be written as {name.upper()}. Score it with `predict`.")
    return exporter


def export(model: Any, path: PathLike, settings: Mapping[str, Any], *inputs: PathLike | None) -> None:
    names: dict[str, list[str]] = {}
    for method, _ in current().entries("exporter"):
        for suffix in cast(Exporter, method).suffixes:
            names.setdefault(suffix.lower().lstrip("."), []).append(method.name)
    settings, able = dict(settings), names[format_of(path, names, "an export")]
    name = settings.pop("exporter", able[0] if len(able) == 1 else None)
    if name not in able:
        raise SegmentError(f"To write {path}, choose {listed(able, 'or')} with exporter= (--exporter).")
    exporter = _configured(model, name, settings)
    with replacing(path, *inputs) as draft:
        content = exporter(model)
        if not isinstance(content, str | bytes):
            raise exporter.fault("must return text or bytes")
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        if (old := Path(path)).suffix.lower() == ".xlsx" and old.is_file() and _sheets(old) != _sheets(draft):
            raise SegmentError(f"{path} is a workbook that no export wrote, and may hold data. Choose another name.")


def _sheets(path: Path) -> list[str] | None:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream:
            return CalamineWorkbook.from_filelike(stream).sheet_names
    except CalamineError:
        return None


def select(model: Any, table: str, dialect: str | None, types: Any = None, into: str | None = None, **how: Any) -> str:
    """The model as a SELECT. An engine that will run it also knows the `types` of the table's columns."""
    exporter = _configured(model, "sql", {"table": table, "dialect": dialect, "into": into})
    return str(exporter.guarded(exporter.method.function, model, types=types, **how))
