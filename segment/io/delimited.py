"""CSV, TSV and other delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl

from segment.base.errors import SegmentError
from segment.base.wording import counted
from segment.io.header import HEAD_ROWS, Header, find_header
from segment.io.layout import body_of, is_footnote
from segment.io.numbers import is_code, parse_numbers
from segment.io.table import ReadOptions, Table

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]  # in order of preference
_SEPARATORS = "\t;,|"
_OTHER_SEPARATORS = "~^¦§\x01\x1f: "
_HEAD_BYTES = 1 << 20
LARGE_BYTES = 1 << 23  # from here on, polars parses plain numbers straight from the file
_BATCH_ROWS = 50_000
_SAMPLE_ROWS = 2_000


@dataclass(frozen=True)
class Layout:
    separator: str
    header: Header
    first_line: int  # lines before the data
    plain: bool  # polars can split it

    def schema(self) -> dict[str, pl.DataType]:
        return {str(i): pl.String() for i in range(len(self.header.names))}


def read_delimited(source: Path | bytes, name: str, options: ReadOptions, typed: bool = False) -> Table:
    """The table as text. With `typed`, a large file's columns of plain numbers come as numbers already."""
    if isinstance(source, Path) and source.stat().st_size > LARGE_BYTES:
        table = _read_in_place(source, name, options, typed)
        if table is not None:
            return table
    text = _decode(source.read_bytes() if isinstance(source, Path) else source, name, options)
    layout = _layout(text[:_HEAD_BYTES], name, options)
    frame = _split_quickly(text.encode(), layout, layout.schema()) if layout.plain else None
    return _table(_split_carefully(text, layout, name) if frame is None else frame, layout, name)


def _decode(content: bytes, name: str, options: ReadOptions) -> str:
    if options.encoding:
        try:
            return content.decode(options.encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise SegmentError(f"Cannot read {name} as {options.encoding} ({error}). Give another encoding.") from None
    matches = charset_normalizer.from_bytes(content, threshold=10, cp_isolation=_ENCODINGS)
    ranked = sorted(matches, key=lambda match: _preference(match.could_be_from_charset, str(match)[:4096]))
    text = str(ranked[0]).removeprefix("\ufeff") if ranked else None
    if text is not None and b"\n" in content[:4096] and not re.search("[\r\n]", text[:4096]):
        text = None  # read in an encoding that has lost its line ends
    if text is None or len(re.findall("[\0-\x08\x0e-\x1a]", text[:4096])) > 8 + len(text[:4096]) / 20:
        raise SegmentError(
            f"{name} is not a text table in UTF-8, UTF-16 or Windows-1252. "
            "Check that its extension names its format, or give its encoding with encoding= (--encoding)."
        )
    return text


def _preference(encodings: list[str], head: str) -> tuple[bool, int]:
    unreadable = head.count("\0") > len(head) / 4 or not re.search("[\r\n]", head)
    return unreadable, min((_ENCODINGS.index(name) for name in encodings if name in _ENCODINGS), default=0)


def _records(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of the line on which it ends."""
    csv.field_size_limit(2**31 - 1)
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    return ((reader.line_num, record) for record in reader)


def _layout(head: str, name: str, options: ReadOptions) -> Layout:
    stated = re.match(r'"?sep=(.)"?\s*[\r\n]', head)
    separator = {"tab": "\t", "\\t": "\t"}.get(options.separator or "", options.separator)
    separator = separator or (stated[1] if stated else max(_SEPARATORS, key=lambda mark: _fit(head, mark)))
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise SegmentError(f"The separator must be one plain character, not {separator!r}.")
    records = list(islice(_records(head, separator), HEAD_ROWS + (options.header_row or 0)))
    rows = [[] if stated and i == 0 else record for i, (_, record) in enumerate(records)]
    _refuse_other_dialects([row for row in rows if any(row)], name, options)
    header = find_header(rows, name, options.header_row)
    # Data rows may end in a separator that the header lacks.
    usual = Counter(len(row) for row in rows[header.row :] if row).most_common(1)[0][0]
    if usual > len(header.names) and not any(any(row[len(header.names) :]) for row in rows[header.row :]):
        header.names.extend([""] * (usual - len(header.names)))
    elif usual == len(header.names) + 1 and _has_row_names([row for row in rows[header.row + 1 :] if row], usual):
        header.names.insert(0, "")
    lone_returns = "\r" in head and head.removesuffix("\r").count("\r") > head.count("\r\n")
    plain = not lone_returns and not ('"' in head and re.search(f'{re.escape(separator)} +"', head))
    return Layout(separator, header, records[header.row][0], plain)


def _refuse_other_dialects(rows: list[list[str]], name: str, options: ReadOptions) -> None:
    """Lines that would pass for one column, or quotes that would pass for part of the text."""
    if rows and all(re.fullmatch(r"'.*'", cell.strip()) for cell in rows[0] if cell):
        raise SegmentError(f"{name} puts its text in single quotes. Export it again with double quotes, or with none.")
    if options.separator or len(rows) < 3 or any(len(row) > 1 for row in rows):
        return
    for mark in _SEPARATORS + _OTHER_SEPARATORS:
        parts = [re.split(" +" if mark == " " else re.escape(mark), row[0].strip()) for row in rows]
        numbers = any(re.fullmatch(r"[-\d.,]+", part) for part in parts[-1])
        if len(parts[0]) < (3 if mark == " " and not numbers else 2) or {len(p) for p in parts} != {len(parts[0])}:
            continue
        if mark in _SEPARATORS:
            raise SegmentError(
                f"Each line of {name} is in quotes as a whole. Split it into columns, and save it again."
            )
        if mark == " " and any("  " in row[0] for row in rows):
            raise SegmentError(f"The columns of {name} are lined up with spaces. Export it with commas or tabs.")
        raise SegmentError(
            f"The columns of {name} seem to be separated by {mark!r}. If so, give that as separator= (--separator); "
            "if it is a single column, give separator=','."
        )


def _has_row_names(body: list[list[str]], width: int) -> bool:
    """R's write.table begins each row with a name of its own, and gives those no heading."""
    return all(len(row) == width for row in body) and len({row[0] for row in body}) == len(body) > 2


def _fit(head: str, separator: str) -> tuple[float, bool]:
    """How steadily a separator divides the lines. One that is absent from the first lines may be a decimal mark."""
    rows = [record for _, record in islice(_records(head[: 1 << 17], separator), 50) if any(map(str.strip, record))]
    if not rows:
        return 0.0, False
    width, steady = Counter(map(len, rows)).most_common(1)[0]
    first = next(row for row in rows if len(row) == width)
    named = not any(re.fullmatch(r"-?\d+", cell) for cell in first) or first is rows[0]
    if width == 1 or (width == 2 and not named):
        # A single column: choose a separator that splits nothing, unless the header is already split.
        return (0.1 if len(rows[0]) > 1 else 0.0) if width == 1 else -1.0, steady == len(rows)
    return steady / len(rows) + min(width, 10) / 1000 * (separator != ","), named


def _split_quickly(source: Path | bytes, layout: Layout, schema: dict[str, pl.DataType]) -> pl.DataFrame | None:
    """polars' reading, or None where it fails or may have padded a short line."""
    try:
        frame = pl.read_csv(
            source,
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.first_line,
            schema=schema,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.width > 1 and frame[:, -1].has_nulls() and not _all_lines_full(source, layout, frame):
        return None
    if isinstance(source, bytes) and b'"' not in source:
        return frame
    if any(_has_inner_quote(block, layout.separator) for block in _blocks(source, layout)):
        return None  # polars would drop it without a word
    return None if any(_may_hold_lines(series, layout) for series in frame if series.dtype == pl.String) else frame


def _may_hold_lines(text: pl.Series, layout: Layout) -> bool:
    """Whether two stray quotes may have made one cell of several lines."""
    between = len(layout.header.names) - 1
    if not between or (text.str.len_bytes().max() or 0) <= between:  # type: ignore[operator]
        return False
    broken = text.filter(text.str.contains("\n", literal=True))
    return bool((broken.str.count_matches(layout.separator, literal=True) >= between).any())


def _blocks(source: Path | bytes, layout: Layout) -> Iterator[bytes]:
    """The data, in whole lines."""
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
        for _ in range(layout.first_line):
            stream.readline()
        while block := stream.read(1 << 18):
            yield block + stream.readline()


def _has_inner_quote(block: bytes, separator: str) -> bool:
    """A quote that neither opens nor closes a value, and is not doubled."""
    if b'"' not in block:
        return False
    codes = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    at, is_edge = np.flatnonzero(codes == ord('"')), np.isin(np.arange(256), list(f'"\r\n{separator}'.encode()))
    return not (is_edge[codes[at - 1]] | is_edge[codes[at + 1]]).all()


def _all_lines_full(source: Path | bytes, layout: Layout, frame: pl.DataFrame) -> bool:
    """No line is too long, so all are full if the separators add up."""
    separators, quotes, last = 0, False, b""
    for block in _blocks(source, layout):
        separators += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(layout.separator)))
        quotes, last = quotes or b'"' in block, last[-64:] + block
    if quotes:
        within = frame.select(pl.col(pl.String).str.count_matches(layout.separator, literal=True).sum())
        separators -= sum(within.row(0)) if within.width else 0
    blank_at_end = max(0, last[len(last.rstrip(b"\r\n")) :].count(b"\n") - 1)
    return bool(separators == (frame.height - blank_at_end) * (frame.width - 1))


def _split_carefully(text: str, layout: Layout, name: str) -> pl.DataFrame:
    """Slower, but it takes stray quotes and odd line ends, and can name a faulty line."""
    width = len(layout.header.names)
    needed = max(i for i, column in enumerate(layout.header.names) if column) + 1

    def ragged(line: int, record: list[str]) -> SegmentError:
        remedy = f"Put quotes around values that hold {layout.separator!r}."
        if len(record) < width:
            remedy = "The file may be cut short, or a quote left open. Mend that line, or export the file again."
        return SegmentError(
            f"Line {line:,} of {name} has {counted(len(record), 'value')}, but there are {needed} columns. {remedy}"
        )

    def rows() -> Iterator[list[str]]:
        after_gap, footnote, start = False, None, 1
        for line, record in _strict_records(text, layout, name):
            start, first = line + 1, start
            if line <= layout.first_line:
                continue
            if not any(map(str.strip, record)):
                after_gap = True
            elif len(record) < needed and is_footnote(record, after_gap):
                footnote = footnote or ragged(first, record)
            elif footnote:
                raise footnote
            elif len(record) < needed or any(map(str.strip, record[width:])):
                raise ragged(first, record)
            elif line > first and _swallowed(record, layout.separator):
                raise SegmentError(f"A quote opened on line {first:,} of {name} swallows later lines. Close it.")
            else:
                after_gap = False
            yield record if len(record) == width else (record + [""] * width)[:width]

    source, batches = rows(), [pl.DataFrame(schema=layout.schema())]
    while batch := list(islice(source, _BATCH_ROWS)):
        batches.append(pl.DataFrame(list(zip(*batch, strict=True)), layout.schema(), orient="col"))
    return pl.concat(batches).with_columns(pl.all().replace("", None))


def _strict_records(text: str, layout: Layout, name: str) -> Iterator[tuple[int, list[str]]]:
    separator, line = re.escape(layout.separator), 0
    unpadded = re.sub(rf'"(?<![{separator}"\n]") +(?={separator}|\r?\n|$)', '"', text)
    try:
        for line, record in _records(unpadded, layout.separator, strict=True):
            yield line, record
    except csv.Error:
        raise SegmentError(
            f"Line {line + 1:,} of {name} has a quote that is left open, or one inside quoted text that is not "
            'doubled. Close it, or export the file again with inner quotes written as "", not \\".'
        ) from None


def _swallowed(record: list[str], separator: str) -> bool:
    """Whether each line of a record of several would be a whole record on its own."""
    telling = len(record) > 2 or any(cell.startswith(separator) for cell in record)  # one comma a line is common
    return telling and all(line.count(separator) == len(record) - 1 for line in separator.join(record).split("\n"))


def _table(frame: pl.DataFrame, layout: Layout, name: str) -> Table:
    body = body_of(frame, layout.header.names)
    return Table(body.frame, name, notes=layout.header.notes + body.notes, typed=False, separator=layout.separator)


def layout_of(path: Path, options: ReadOptions) -> Layout:
    """For a file that is to be streamed, which polars can do only for plain UTF-8."""
    with path.open("rb") as stream:
        head = (stream.read(_HEAD_BYTES // 16) + stream.readline(_HEAD_BYTES)).decode("utf-8-sig", errors="replace")
    if "\ufffd" in head or "\0" in head or not (layout := _layout(head, path.name, options)).plain:
        raise SegmentError(f"{path} cannot be streamed: it is not plain UTF-8 CSV. Save it so, or give it on its own.")
    return layout


def _read_in_place(path: Path, name: str, options: ReadOptions, typed: bool) -> Table | None:
    """A large, regular UTF-8 file, without a copy of it in memory; None for any other."""
    with path.open("rb") as stream:
        start = stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES)
    head = start.decode("utf-8-sig", errors="replace")
    if "\ufffd" in head or "\0" in head or options.encoding:
        return None
    layout = _layout(head, name, options)
    if not layout.plain:
        return None
    schema = layout.schema()
    sample = _split_quickly(start, layout, schema) if typed else None
    if sample is not None:
        sample = sample.gather_every(max(1, sample.height // _SAMPLE_ROWS))
        numeric = {text.name: dtype for text in sample if (dtype := _plain_type(text)) is not None}
        frame = _split_quickly(path, layout, schema | numeric)
        if frame is not None and not any(_lost_zeros(sample[key], frame[key]) for key in numeric):
            return replace(_table(frame, layout, name), as_saved=lambda: read_delimited(path, name, options).saved())
    frame = _split_quickly(path, layout, schema)
    return None if frame is None else _table(frame, layout, name)


def _plain_type(text: pl.Series) -> pl.DataType | None:
    if not text.count() or text.cast(pl.Float64, strict=False).null_count() > text.null_count() or is_code(text):
        return None
    numbers = parse_numbers(text, prefer=None)
    return None if numbers.doubt else numbers.values.dtype


def _lost_zeros(sample: pl.Series, whole: pl.Series) -> bool:
    """Codes of one width that later grow shorter, such as sorted ZIP codes, may have begun with a zero."""
    widths = sample.str.len_bytes().drop_nulls().unique()
    return whole.dtype.is_integer() and len(widths) == 1 and widths[0] > 1 and len(str(whole.min())) < widths[0]
