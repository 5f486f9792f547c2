"""The figures of one job at one size: ours and the peer's in Python, and both from the command line."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

import peers
import polars as pl
from timing import SEGMENT, best, best_and_peak, command, once

import segment as sg

_SLOW_PEER = 1.0  # seconds; beyond this its time from polars stands for every interface, which only flatters it


def _inputs(data, folder):
    data.write_csv(path := folder / f"{data.height}.csv")
    return {"pandas": data.to_pandas(), "file": path}


def _estimator(job):
    from segment import sklearn

    kinds = {"tree": sklearn.TreeClassifier, "discretize": sklearn.Discretizer, "cluster": sklearn.Clusterer}
    keywords = {name: value for name, value in job.keywords.items() if name != "target"}
    return kinds[job.verb](**keywords) if job.verb in kinds and not {"time", "treatment"} & set(keywords) else None


def ours(job, rows, folder, everything):
    data, fit = job.table(rows), partial(getattr(sg, job.verb), **job.keywords)
    fit(data.head(500))  # imports and compiled code
    found = dict(zip(("polars", "memory"), best_and_peak(partial(fit, data)), strict=True))
    if not everything:
        return found
    inputs, model = _inputs(data, folder), fit(data)
    found |= {name: best(partial(fit, given)) for name, given in inputs.items()}
    with suppress(sg.SegmentError):  # not every model scores rows
        for name, given in {"polars": data, **inputs}.items():
            found[f"predict {name}"] = best(partial(model.predict, given))
    if hasattr(model, "transform"):
        found["transform"] = best(partial(model.transform, data))
    if estimator := _estimator(job):
        X, y = data.drop("y", strict=False), data.get_column("y", default=None)
        found["sklearn"] = best(partial(estimator.fit, X, y))
        found["predict sklearn"] = best(partial(getattr(estimator, "predict", None) or estimator.transform, X))
    if rows == job.sizes[0]:
        _outputs(fit(data), folder / "warm-up")
    return found | _outputs(model, folder / str(rows))


def _outputs(model, stem):
    """Once each, since a model keeps the validation and the verdict that the first of them computes."""
    calls = {
        "print": model.__str__,
        "draw": lambda: model.draw(f"{stem}.svg"),
        "report": lambda: model.report(f"{stem}.html"),
        "excel": lambda: model.report(f"{stem}.xlsx"),
        "sql": lambda: model.to_sql("students"),
        "save": lambda: (model.save(f"{stem}.json"), sg.load(f"{stem}.json")),
    }
    needs, found = {"draw": "draw", "sql": "to_sql"}, {}
    for name, call in calls.items():
        with suppress(sg.SegmentError):  # only a hierarchy has a dendrogram, and only centres have SQL
            found |= {name: once(call)} if hasattr(model, needs.get(name, "save")) else {}
    return found


def peer(job, rows, folder, everything):
    if job.peer is None or rows > job.peer.most_rows:
        return {}
    data, fit, fitted = job.table(rows), partial(getattr(peers, job.peer.function), **job.peer.keywords or {}), {}
    fit(data.head(500))
    found = dict(zip(("polars", "memory"), best_and_peak(lambda: fitted.update(model=fit(data))), strict=True))
    if not everything:
        return found
    inputs = _inputs(data, folder)
    opened = {"polars": lambda: data, "pandas": lambda: inputs["pandas"], "file": partial(pl.read_csv, inputs["file"])}
    for name in inputs:
        found[name] = found["polars"] if found["polars"] > _SLOW_PEER else best(lambda read=opened[name]: fit(read()))
    if job.peer.scores:
        score = getattr(fitted["model"], job.peer.scores)
        for name, read in opened.items():
            slow = found.get("predict polars", 0) > _SLOW_PEER
            found[f"predict {name}"] = (
                found["predict polars"] if slow else best(lambda read=read: score(peers.coded(read())))
            )
        found["predict sklearn"] = found["predict polars"]
    return found | {"sklearn": found["polars"]}


def commands(job, rows, folder, mine, theirs):
    """Add the figures from the command line to both sides' own."""
    file, saved = folder / f"{rows}.csv", folder / f"{rows}.json"
    flags = [word for name, value in job.keywords.items() for word in (f"--{name}", *_words(value))]
    ours = partial(command, SEGMENT, job.verb, file, *flags)
    if rows == job.sizes[0]:
        ours()
    mine["command"], mine["command memory"] = ours()
    if "predict polars" in mine:
        mine["predict command"] = command(SEGMENT, "predict", saved, file, "-o", folder / "scored.csv")[0]
    if rows == job.sizes[1]:
        picture = ["--draw", folder / "all.svg"] if "draw" in mine else []
        mine["all command"] = ours("--save", folder / "all.json", "--report", folder / "all.html", *picture)[0]
    if theirs:
        script = partial(command, Path(peers.__file__), job.peer.function, file, json.dumps(job.peer.keywords or {}))
        if rows == job.sizes[0]:
            script()
        theirs["command"] = theirs["polars"] if theirs["polars"] > 5 * _SLOW_PEER else script()[0]


def _words(value):
    return value if isinstance(value, list) else [value]
