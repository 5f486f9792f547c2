"""Scoring a folder or a pattern of files, batch by batch."""

import sys
from pathlib import Path
from threading import Lock

import polars as pl

from segment.base.errors import SegmentError
from segment.base.files import format_of, replacing
from segment.base.page import Page
from segment.base.wording import counted
from segment.io.lazy import scan, scanning
from segment.io.table import ReadOptions, Table
from segment.models.model import Model
from segment.sources.scoring import Scores

_FORMATS = ("csv", "parquet")
_ROWS_FOR_DRIFT = 100_000


class _Watcher:
    """Counts the rows, shows progress, and keeps an even sample of them for the remarks on drift."""

    def __init__(self) -> None:
        self.rows, self.step, self.lock = 0, 1, Lock()
        self.kept: list[pl.DataFrame] = []
        self.notes: dict[tuple[str, str], str] = {}

    def __call__(self, table: Table, scores: Scores) -> None:
        with self.lock:
            self.rows += table.frame.height
            self.notes |= {(note.column, note.kind): f"In a batch of rows, {note}" for note in scores.notes}
            self.kept.append(table.frame.gather_every(self.step))
            if sum(part.height for part in self.kept) > 2 * _ROWS_FOR_DRIFT:
                self.kept, self.step = [pl.concat(self.kept).gather_every(2)], 2 * self.step
            if sys.stderr.isatty():
                print(f"\rScored {self.rows:,} rows", end="", file=sys.stderr, flush=True)


def stream_scores(model: Model, location: str, options: ReadOptions, path: str | None) -> tuple[Page | None, list[str]]:
    """Write the rows with their results. Returns the remarks on drift, and notes."""
    from segment.sources.scoring import in_batches

    if path is None:
        raise SegmentError(f"The scores for {location} need a file. Name one with -o, ending in .parquet or .csv.")
    form, watcher = format_of(path, _FORMATS, "so many rows"), _Watcher()
    native, blank = scan(location, options)
    scored = in_batches(native, blank, model._score, watcher)
    with replacing(path, *blank.files) as draft, scanning():
        if Path(path).resolve().is_relative_to(Path(location).resolve()):
            raise SegmentError(f"{path} would become part of the data in {location}. Write it somewhere else.")
        try:
            scored.sink_csv(draft) if form == "csv" else scored.sink_parquet(draft)
        finally:
            if sys.stderr.isatty():
                print("\r\x1b[K", end="", file=sys.stderr)
    notes = [f"Scored {counted(watcher.rows, 'row')}.", *watcher.notes.values()]
    if not watcher.kept:
        return None, notes
    blank.frame = pl.concat(watcher.kept)
    if watcher.step > 1:
        notes.append(f"Drift was judged on one row in {watcher.step}.")
    return model._remarks_on(model._score(blank).frame, blank), notes
