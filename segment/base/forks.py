"""Forked processes. The package imports this at once, so that it sees every fork."""

import os
import re
from pathlib import Path

from segment.base.errors import SegmentError

_forks = {"started": False, "orphaned": False}


def refuse_if_forked() -> None:
    """A forked process has none of polars' threads, and would wait for them for ever."""
    if _forks["orphaned"]:
        raise SegmentError(
            "This process was forked from one that had used polars, which cannot work in it. Start workers with spawn: "
            "multiprocessing.get_context('spawn'), or ProcessPoolExecutor(mp_context=...) with that context."
        )


def _note_threads() -> None:
    """Only Linux names a process's threads. Elsewhere polars is taken to have started its own."""
    threads = Path("/proc/self/task")
    try:
        _forks["started"] = any(
            re.match(rb"polars-\d|tokio", (each / "comm").read_bytes()) for each in threads.iterdir()
        )
    except OSError:
        _forks["started"] = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_note_threads, after_in_child=lambda: _forks.update(orphaned=_forks["orphaned"] or _forks["started"])
    )
