"""Writing a file without ever harming the one that is there."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from segment.base.errors import SegmentError
from segment.base.wording import listed

PathLike = str | os.PathLike[str]
PICTURE_FORMATS = ("svg", "png", "pdf", "dot")
_held_back: ContextVar[list[tuple[Path, Path]] | None] = ContextVar("held_back", default=None)


def path_of(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise SegmentError(f"Give a file's name, not {path!r}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111  (pathlib's raises for an unknown user)


def format_of(path: PathLike, formats: Collection[str], what: str) -> str:
    suffix = path_of(path).suffix.lower().lstrip(".")
    if suffix not in formats:
        raise SegmentError(
            f"Cannot write {what} to {path}: end the name in {listed(('.' + f for f in formats), 'or')}."
        )
    return suffix


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise SegmentError(f"Cannot write {path}: {reason}. Close it if it is open, or choose another.") from error


def check_destination(path: PathLike, *inputs: PathLike | None) -> Path:
    """Refuse a path that cannot be written, or that is one of the inputs."""
    target = path_of(path)
    with _writing(path):
        exists = target.exists()
        if not target.parent.is_dir():
            raise SegmentError(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
        if exists and not target.is_file():
            raise SegmentError(f"Cannot write {path}: it is not an ordinary file. Give a file name.")
        sources = (path_of(source) for source in inputs if source)
        if exists and any(source.exists() and target.samefile(source) for source in sources):
            raise SegmentError(f"Cannot write {path}: it is an input, which is never overwritten. Choose another name.")
        if not os.access(target.resolve().parent, os.W_OK) or (exists and not os.access(target, os.W_OK)):
            raise SegmentError(f"Cannot write {path}: it or its folder is read-only. Choose another.")
    return target


@contextmanager
def all_or_none() -> Iterator[list[tuple[Path, Path]]]:
    """Files that are written inside take their places only once all of them are whole."""
    if (drafts := _held_back.get()) is not None:
        yield drafts
        return
    token = _held_back.set(drafts := [])
    try:
        yield drafts
        for draft, target in drafts:
            with _writing(target):
                draft.replace(target)
    finally:
        _held_back.reset(token)
        for draft, _ in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: PathLike, *inputs: PathLike | None) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once it has been written whole."""
    target = check_destination(path, *inputs).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    with all_or_none() as drafts, _writing(path):
        draft.touch()
        drafts.append((draft, target))
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        yield draft
