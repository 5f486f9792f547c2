"""Which rows name the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from segment.base.errors import SegmentError
from segment.base.wording import counted, quoted, shortened
from segment.io.spelling import MISSING_IN_NUMBERS, folded, trimmed
from segment.io.table import refuse_patterns

HEAD_ROWS = 200
_NUMERIC = re.compile(r"[-+($€£]*\d[\d.,/: -]*[%)]?")
_DECIMAL = re.compile(r"-?\d*[.,]\d+")
_SURVEY_HEADING = re.compile(r"(open-ended )?response|other \(please specify\)", re.IGNORECASE)
_QUESTION_OR_UNIT = re.compile(
    r".*\w.*\?|[(\[].*[)\]]|[%$€£]|usd|eur|gbp|kg|km|cm|years|days|hours|points|units?|text", re.IGNORECASE
)
_FEWEST_TO_KNOW_CATEGORIES = 20


class Header(NamedTuple):
    row: int  # the last row above the data
    names: list[str]  # "" where a column has none
    notes: list[str]


def find_header(rows: Sequence[Sequence[str]], source: str, stated: int | None) -> Header:
    """The header is the first row that is about as full as the table beneath it, with any second header below."""
    cells = [[re.sub(r"\s*[\r\n]\s*", " ", trimmed(cell)) for cell in row] for row in rows]
    filled = [i for i, row in enumerate(cells) if any(row)]
    if not filled:
        raise SegmentError(f"{source} is empty. Export it again, with a row of column names and then the data.")
    if stated is not None and stated - 1 not in filled:
        raise SegmentError(f"Row {stated} of {source} holds no column names. Give another header_row (--header-row).")
    first = _likely_header(cells, filled) if stated is None else stated - 1
    names = cells[first]
    if stated is None and first - 1 in filled and _completes(cells[first - 1], names):
        if any(map(_SURVEY_HEADING.fullmatch, names)) or _repeated(names):
            first -= 1
            names = cells[first]
        else:
            names = [name or above for name, above in zip(names, cells[first - 1], strict=True)]
    if stated is None and 2 * sum(bool(_DECIMAL.fullmatch(name)) for name in names) >= sum(map(bool, names)):
        raise SegmentError(
            f"Row {first + 1} of {source} holds values such as {quoted(filter(None, names), most=2)}, not column "
            f"names. Add a row of names, or pass header_row={first + 1} (--header-row) if these are the names."
        )
    notes = []
    if above := [i for i in filled if i < first]:
        notes.append(f"Skipped {counted(len(above), 'row')} above the column names: {shown(cells[above[0]])}.")
    last = _last_header_row(cells, first)
    if last > first:
        names = _with_lent_names(names, cells[first + 1])
        notes.append(f"Read {counted(last - first, 'more row')} as part of the header: {shown(cells[first + 1])}.")
    if repeated := _repeated(names):
        raise SegmentError(
            f"Row {first + 1} of {source} has more than one column named {quoted(repeated)}. Give each its own name."
        )
    refuse_patterns(names, source)
    return Header(last, names, notes)


def shown(row: Sequence[object]) -> str:
    return repr(shortened(" | ".join(str(cell).strip() for cell in row if cell not in (None, "")), 60))


def _repeated(names: list[str]) -> list[str]:
    return [name for name, n in Counter(names).items() if name and n > 1]


def _likely_header(cells: list[list[str]], filled: list[int]) -> int:
    width = len({j for i in filled[len(filled) // 2 :] for j, cell in enumerate(cells[i]) if cell})
    usual = sorted(len(cells[i]) for i in filled)[len(filled) // 2]
    width = min(width, usual)  # one ragged line must not move the header
    enough = max(min(2, width), min(width - 1, 0.8 * width))
    several = [i for i in filled if sum(map(bool, cells[i])) >= min(2, width)] or filled
    for place, i in enumerate(filled[:30]):
        names, below = [cell for cell in cells[i] if cell], filled[place + 1 : place + 2]
        if i != several[0] and _is_data(cells, i):
            return max(above for above in several if above < i) if i > several[0] else i
        if len(names) < enough or (names[0].endswith(":") and len(names) == 2):
            unnamed_index = len(cells[i]) == usual == len(names) + 1 == width and not cells[i][0]
            if not unnamed_index and not (below and any(map(_SURVEY_HEADING.fullmatch, cells[below[0]]))):
                continue
        if below and _heads_numbers(cells, below[0]) and not any(map(_SURVEY_HEADING.fullmatch, cells[below[0]])):
            fuller = sum(map(bool, cells[below[0]])) > len(names)
            apart = below[0] > i + 1 and len(names) <= 2  # export details above a narrow table
            if fuller or len(set(names)) < len(names) or apart:
                continue
        return i
    return several[0]


def _completes(above: list[str], names: list[str]) -> bool:
    """Whether the row above has headings, and one of them stands where these names leave a gap."""
    headings = [cell for cell in above if cell]
    plain = not any(cell.endswith(":") or _NUMERIC.fullmatch(cell) for cell in headings)
    fills_a_gap = len(above) == len(names) and any(top and not name for top, name in zip(above, names, strict=True))
    return len(headings) > 1 and plain and fills_a_gap


def _is_data(cells: list[list[str]], at: int) -> bool:
    """Whether a row is mostly numbers other than years, or has a value that comes again beneath it."""
    row, names = cells[at], [cell for cell in cells[at] if cell]
    if _mostly_numbers(names) and len(names) > 1 and not all(re.fullmatch(r"\d{4}", name) for name in names[1:]):
        return True
    others = [other for other in cells[at + 1 :] if other != row]
    return len(names) > 1 and any(
        cell and cell == again for other in others for cell, again in zip(row, other, strict=False)
    )


def _heads_numbers(cells: list[list[str]], at: int) -> bool:
    """Whether a row is all distinct words, one of them on top of a column of numbers."""
    names = [cell for cell in cells[at] if cell]
    if _repeated(names) or _is_data(cells, at) or any(map(_is_value, names)):
        return False
    return any(name and _mostly_numbers(_below(cells, at, j)[:20]) for j, name in enumerate(cells[at]))


def _is_value(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell)) or folded(cell) in MISSING_IN_NUMBERS


def _below(cells: list[list[str]], at: int, column: int) -> list[str]:
    return [row[column] for row in cells[at + 1 :] if column < len(row) and row[column]]


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in cells) > len(cells)


def _last_header_row(cells: list[list[str]], first: int) -> int:
    if len(cells) > first + 2 and any(cell.startswith('{"ImportId"') for cell in cells[first + 2]):
        return first + 2  # Qualtrics adds a row of questions and a row of ids
    return first + (len(cells) > first + 3 and _is_second_header(cells, first + 1))


def _is_second_header(cells: list[list[str]], at: int) -> bool:
    """No cell of the row could be a value of its column, and enough of them could not be anything but headings."""
    if any(cells[at]) and not "".join(cells[at]).strip("-="):
        return len(cells[at]) > 1  # a rule under the names
    foreign, undecided = set(), False
    for j, (name, cell) in enumerate(zip(cells[at - 1], cells[at], strict=False)):
        if cell in ("", "-", name):
            continue
        counts = Counter(column := _below(cells, at, j))
        if counts.keys() == {cell} or (not name and cell not in counts and _is_value(cell)):
            undecided = True  # a tick box holds its own heading, and a point of a scale may be a number
        elif cell in counts or _is_value(cell):
            return False
        elif _mostly_numbers(column) or _SURVEY_HEADING.fullmatch(cell) or _all_recur(counts):
            foreign.add(cell)
        else:
            undecided = undecided or not _QUESTION_OR_UNIT.fullmatch(cell)
    marked = any(_SURVEY_HEADING.fullmatch(cell) or _QUESTION_OR_UNIT.fullmatch(cell) for cell in foreign)
    return (marked and len(cells[at]) > 1) or len(foreign) >= 2 + undecided


def _all_recur(counts: Counter[str]) -> bool:
    return counts.total() >= _FEWEST_TO_KNOW_CATEGORIES and min(counts.values()) > 1


def _with_lent_names(names: list[str], second: list[str]) -> list[str]:
    """An unnamed column takes its second heading, after the question to its left if that alone is not unique."""
    second = (second + [""] * len(names))[: len(names)]
    lent = [name or (below if below.strip("-=") else "") for name, below in zip(names, second, strict=True)]
    repeated, questions = _repeated(lent), list(names)
    for j in range(1, len(names)):
        questions[j] = names[j] or questions[j - 1]
    return [
        f"{question} - {below}" if name in repeated and below else name
        for name, question, below in zip(lent, questions, second, strict=True)
    ]
