"""Running long work: on every core, within memory, and with progress on a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path
from threading import Event, Lock, Timer, current_thread, main_thread
from typing import Any, TypeVar

import polars as pl

from segment.base.errors import SegmentError

Item = TypeVar("Item")
Result = TypeVar("Result")

_ROWS_WORTH_A_THREAD = 150_000
_QUIET_SECONDS = 1.0
_SECONDS_TO_NOTICE = 0.1
_TRIVIAL_BYTES = 1 << 26
_cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)
_reporting: ContextVar[bool] = ContextVar("reporting", default=False)
_lock = Lock()
_idle_pools: dict[int, list[ThreadPoolExecutor]] = {}
_blas_limits: dict[Any, Any] = {}
_blas_users = 0


def in_parallel(task: Callable[[Item], Result], items: Sequence[Item], rows: int, doing: str = "") -> list[Result]:
    """`task` for each item, in order. numpy and polars release the interpreter lock, so threads suffice.

    Parameters
    ----------
    task, items : callable, sequence
        The function, and what it is called with.
    rows : int
        The size of each task. Small ones run in turn, since threads would only contend for the lock.
    doing : str, optional
        Names the work, if its progress is to be shown.

    Examples
    --------
    >>> sg.in_parallel(abs, [-1, -2], rows=1_000_000)
    [1, 2]
    """
    if rows < _ROWS_WORTH_A_THREAD or len(items) < 2:
        return [task(item) for item in (with_progress(items, doing, len(items)) if doing else items)]
    if _cancelled.get() is not None:  # already on a worker, and so on one of all the cores
        return [task(item) for item in cancellable(items)]
    stop, pending = Event(), list[Future[Result]]()
    with _workers() as pool, one_blas_thread():

        def hand_out() -> None:
            """On a worker: Ctrl-C inside `submit` can leave the pool's lock held, and the process unable to end."""
            for item in cancellable(items):
                pending.append(pool.submit(copy_context().run, task, item))  # with the caller's registry

        token, handing = _cancelled.set(stop), list[Future[None]]()
        try:
            handing.append(pool.submit(copy_context().run, hand_out))
            _awaited(handing[0])
            return [_awaited(each) for each in (with_progress(pending, doing, len(items)) if doing else pending)]
        finally:
            stop.set()
            _cancelled.reset(token)
            wait(handing)
            wait([each for each in pending if not each.cancel()])


def _awaited(future: Future[Result]) -> Result:
    while not future.done():
        wait([future], _SECONDS_TO_NOTICE)  # polars' signal handler keeps Ctrl-C from ending a wait
    return future.result()


@contextmanager
def _workers() -> Iterator[ThreadPoolExecutor]:
    """Threads are kept, since starting them takes longer than a small task. No caller waits for another's work."""
    idle = _idle_pools.setdefault(os.getpid(), [])  # a forked process has none of its parent's threads
    with _lock:
        pool = idle.pop() if idle else ThreadPoolExecutor(pl.thread_pool_size(), "segment")
    try:
        yield pool
    finally:
        idle.append(pool)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small matrices, or work that is already spread over the cores.

    There the linear algebra library's own threads only wait for each other, and make rounding depend on their number.
    The limit is the whole process's, so it lasts until the last of its users has left.

    Examples
    --------
    >>> with sg.one_blas_thread():
    ...     (np.eye(2) @ np.eye(2)).trace().item()
    2.0
    """
    global _blas_users
    with _lock:
        pools = _thread_pools("scipy.linalg" in sys.modules)
        if pools not in _blas_limits:
            _blas_limits[pools] = pools.limit(limits=1, user_api="blas")
        _blas_users += 1
    try:
        yield
    finally:
        with _lock:
            _blas_users -= 1
            while _blas_limits and not _blas_users:
                _blas_limits.popitem()[1].restore_original_limits()


@cache
def _thread_pools(with_scipy: bool) -> Any:
    """Finding the loaded libraries is slow, so it is repeated only once scipy has brought its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def cancellable(items: Iterable[Item]) -> Iterator[Item]:
    """For a long loop inside a parallel task: it ends once Ctrl-C or another task's error has stopped the work.

    Parameters
    ----------
    items : iterable
        What the loop runs over.

    Examples
    --------
    >>> sum(sg.cancellable(range(4)))
    6
    """
    stop = _cancelled.get()
    for item in items:
        if stop is not None and stop.is_set():
            raise CancelledError
        yield item


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse at once what would need more than 60% of the memory that this process may use.

    Parameters
    ----------
    size : float
        In bytes.
    what, remedy : str
        The subject of the error's first sentence, and its second sentence.

    Examples
    --------
    >>> sg.require_memory(2**60, "All pairs of rows", "Use sample=.")
    Traceback (most recent call last):
    segment.base.errors.SegmentError: All pairs of rows would need ... Use sample=.
    """
    if size > _TRIVIAL_BYTES and size > 0.6 * (limit := _memory_limit()):
        raise SegmentError(
            f"{what} would need {size / 2**30:,.1f} GB, too much for the {limit / 2**30:,.1f} GB here. {remedy}"
        )


def _memory_limit() -> float:
    import psutil

    limits = [float(psutil.virtual_memory().total)]
    if sys.platform == "linux":
        process, group = psutil.Process(), Path("/sys/fs/cgroup/memory.max")
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            limits.append(cap - process.memory_info().vms)
        if group.exists() and (text := group.read_text().strip()).isdigit():
            limits.append(int(text))
    return min(limits)


def with_progress(items: Iterable[Item], doing: str, total: int) -> Iterator[Item]:
    """Yield the items. Once a second has passed, the outermost such loop counts them on a terminal.

    Parameters
    ----------
    items : iterable
        What the loop runs over.
    doing, total : str, int
        The words and the total in "Fold 2 of 3".

    Examples
    --------
    >>> list(sg.with_progress(range(3), "Fold", 3))
    [0, 1, 2]
    """
    if _reporting.get() or current_thread() is not main_thread() or not (sys.stderr and sys.stderr.isatty()):
        yield from cancellable(items)
        return
    _reporting.set(True)
    start, line = time.monotonic(), ""
    try:
        for done, item in enumerate(items):
            if time.monotonic() - start > _QUIET_SECONDS:
                line = f"{doing} {done + 1} of {total}"
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
            yield item
    finally:
        _reporting.set(False)
        if line:
            print("\r" + " " * len(line) + "\r", end="", file=sys.stderr, flush=True)


@contextmanager
def announced(doing: str) -> Iterator[None]:
    """For one long call: after a second, a terminal shows what is being done."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    timer = Timer(_QUIET_SECONDS, lambda: print(f"\r{doing}", end="", file=sys.stderr, flush=True))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        print("\r" + " " * len(doing) + "\r", end="", file=sys.stderr, flush=True)
