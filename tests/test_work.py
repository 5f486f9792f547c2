"""Parallel work, as a program with threads of its own meets it."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Barrier, Event

import pytest
from threadpoolctl import threadpool_info

import segment as sg

LARGE = 10**6


def test_overlapping_limits_on_blas_are_all_undone():
    before = [library["num_threads"] for library in threadpool_info()]
    first, second = sg.one_blas_thread(), sg.one_blas_thread()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None), second.__exit__(None, None, None)
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_one_callers_work_does_not_wait_for_anothers():
    started, finish = Barrier(2), Event()

    def slow(item):
        if not item:
            started.wait(30)
        return finish.wait(30)

    with ThreadPoolExecutor(1) as other:
        blocked = other.submit(sg.in_parallel, slow, range(200), LARGE)
        started.wait(30)
        assert sg.in_parallel(abs, [-1, -2], LARGE) == [1, 2]
        finish.set()
        assert all(blocked.result())


@pytest.fixture
def interruptible():
    """A background job starts with SIGINT ignored, and Python then installs no handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_a_task_that_would_never_end():
    def endless(item):
        for step in sg.cancellable(count()):
            if (item, step) == (0, 200_000):
                os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        sg.in_parallel(endless, range(2), LARGE)
    assert sg.in_parallel(abs, [-1, -2], LARGE) == [1, 2]


FORKING = """
import multiprocessing, sys
import segment as sg

def grow(_):
    try:
        return sg.tree(sg.example(), "retained").stats["n"]
    except sg.SegmentError as error:
        return error

exec(sys.argv[1])
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map_async(grow, [0]).get(30))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether polars has started its threads")
@pytest.mark.parametrize(
    ("before", "result"),
    [("pass", "4000"), ("grow(0)", "spawn"), ("import polars; polars.LazyFrame({'a': [1]}).sum().collect()", "spawn")],
)
def test_a_forked_worker_works_or_names_spawn(before, result):
    assert result in subprocess.run([sys.executable, "-c", FORKING, before], capture_output=True, text=True).stdout


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_of_compiled_code_is_rebuilt(ending, kept, tmp_path, monkeypatch):
    (tmp_path / "loops.py").write_text("import segment as sg\n@sg.compiled()\ndef double(x):\n    return 2 * x\n")

    monkeypatch.syspath_prepend(tmp_path)

    def load():
        sys.modules.pop("loops", None)
        double = __import__("loops").double
        assert double(2) == 4
        return double.stats

    (file,) = Path(load().cache_path).glob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert [sum(load().cache_hits.values()) for _ in range(2)] == [0, 1]
