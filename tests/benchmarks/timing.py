"""Time and peak memory, of a call and of a command. Memory is measured only on Linux."""

import os
import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

_ENOUGH_SECONDS = 0.4
_MOST_RUNS = 15
SEGMENT = Path(sysconfig.get_path("scripts")) / "segment"


def once(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best(call):
    """The best of as many runs as fit in a short while."""
    times = [once(call)]
    while len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
        times.append(once(call))
    return min(times)


def _resident(field):
    status = Path("/proc/self/status")
    return int(re.search(rf"{field}:\s+(\d+)", status.read_text())[1]) / 1024 if status.exists() else 0


def best_and_peak(call):
    """The peak is in MB above what the process held before."""
    if Path("/proc/self/clear_refs").exists():
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, first = _resident("VmRSS"), once(call)
    peak = max(0, _resident("VmHWM") - before)
    return first if first > 3 else min(first, best(call)), peak


def command(*words, **environment):
    """The seconds and the peak MB of a Python process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
    )
    remarks = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(remarks.decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1024
