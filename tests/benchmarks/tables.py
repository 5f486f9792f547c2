"""The figures as Markdown. A result is a job with its figures and the peer's, each a dict for every size."""

from typing import NamedTuple


class Result(NamedTuple):
    name: str
    sizes: tuple
    peer: str
    ours: list
    theirs: list

    def times(self, key):
        return " / ".join(_milliseconds(each[key]) for each in self.ours if key in each)

    def ratios(self, key):
        pairs = zip(self.ours, self.theirs, strict=True)
        return [theirs[key] / ours[key] for ours, theirs in pairs if key in ours and key in theirs]

    def speed_up(self, key):
        return " / ".join(f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.1f}x" for ratio in self.ratios(key))

    def either(self, key):
        return self.speed_up(key) or self.times(key)

    def memory(self, key="memory"):
        sides = (self.ours[-1], self.theirs[-1])
        return (
            " / ".join(f"{side[key]:,.0f}" for side in sides if key in side) if self.ours[-1].get(key, 0) >= 0.5 else ""
        )


def _milliseconds(seconds):
    return f"{1000 * seconds:,.0f}" if seconds >= 0.00995 else f"{1000 * seconds:.1f}"


def _count(n):
    if n % 1000:
        return f"{n:,}"
    return f"{n // 1000}k" if n % 10**6 else f"{n // 10**6}M"


def _rows(result):
    return " / ".join(map(_count, result.sizes))


def _table(title, results, columns):
    rows = [[result.name, *(cell(result) for cell in columns.values())] for result in results]
    lines = [["", *columns], *(row for row in rows if any(row[1:]))]
    text = [f"| {' | '.join(line)} |" for line in lines]
    return [f"## {title}", "", text[0], "|---" * len(lines[0]) + "|", *text[1:], ""] if len(lines) > 1 else []


def _cells(method, **keys):
    return {heading: lambda result, key=key: method(result, key) for heading, key in keys.items()}


def markdown(methods, shapes, others):
    race = {
        "ms": lambda r: r.times("polars"),
        "Peer": lambda r: r.peer,
        "Speed-up": lambda r: r.speed_up("polars"),
        "MB, ours / its": Result.memory,
    }
    interfaces = {"pandas": "pandas", "CSV file": "file", "scikit-learn": "sklearn"}
    fitting = _cells(Result.either, **interfaces) | _cells(Result.speed_up, Command="command")
    fitting |= {"Command, ms": lambda r: r.times("command"), "Command, MB": lambda r: r.memory("command memory")}
    scoring = _cells(Result.times, ms="predict polars") | _cells(Result.speed_up, polars="predict polars")
    scoring |= _cells(Result.either, **{heading: f"predict {key}" for heading, key in interfaces.items()})
    scoring |= _cells(Result.times, Command="predict command", Transform="transform")
    outputs = {"Print": "print", "Draw": "draw", "Report": "report", "Excel": "excel", "SQL": "sql"}
    outputs |= {"Save and load": "save", "Command": "all command"}
    lines = [
        *_table("Fitting from polars", methods, {"Rows": _rows, **race}),
        *_table("Fitting through the other interfaces", methods, fitting),
        *_table("Scoring", methods, scoring),
        *_table("Outputs", methods, _cells(Result.times, **outputs)),
        *_table("Real tables, awkward shapes and default calls", shapes, {"Rows": _rows, **race}),
        *_table("Reading, lazy data and first runs", others, race),
    ]
    return "\n".join(lines)
