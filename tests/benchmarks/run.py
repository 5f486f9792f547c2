"""Times segment beside its peers: python tests/benchmarks/run.py [--fit] [WORD ...]

Words choose jobs by name, and --fit times only fitting from polars. Each side of a job has a process of its own.
The peers come with `pip install ".[test,bench]"`.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import sides
from jobs import METHODS, SHAPES
from others import OTHERS
from tables import Result, markdown
from timing import best_and_peak

JOBS = {job.name: job for job in METHODS + SHAPES}


def one_side(name, side, folder, everything):
    warnings.simplefilter("ignore")
    if name in JOBS:
        return [getattr(sides, side)(JOBS[name], rows, Path(folder), everything == "True") for rows in JOBS[name].sizes]
    call = OTHERS[name][0](Path(tempfile.mkdtemp(dir=folder)))[side == "peer"]
    return [dict(zip(("polars", "memory"), best_and_peak(call), strict=True))]


def race(name, everything=False):
    print(name, file=sys.stderr, flush=True)
    job = JOBS.get(name)
    peer = OTHERS[name][1] if job is None else job.peer.name if job.peer else ""
    with tempfile.TemporaryDirectory() as folder:

        def figures(side):
            printed = subprocess.check_output([sys.executable, __file__, "--side", name, side, folder, str(everything)])
            return json.loads(printed.splitlines()[-1])

        ours = figures("ours")
        theirs = figures("peer") if peer else [{} for _ in ours]
        for rows, mine, its in zip(job.sizes, ours, theirs, strict=True) if everything else ():
            sides.commands(job, rows, Path(folder), mine, its)
    return Result(name, job.sizes if job else (), peer, ours, theirs)


def main(arguments):
    words = [word for word in arguments if word != "--fit"] or [""]

    def chosen(names):
        return [name for name in names if any(word in name for word in words)]

    with tempfile.TemporaryDirectory() as bytecode:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        os.environ["PYTHONPYCACHEPREFIX"] = bytecode
        methods = [race(name, "--fit" not in arguments) for name in chosen(job.name for job in METHODS)]
        shapes = [race(name) for name in chosen(job.name for job in SHAPES)]
        print(markdown(methods, shapes, [race(name) for name in chosen(OTHERS)]))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        print(json.dumps(one_side(*sys.argv[2:])))
    else:
        main(sys.argv[1:])
