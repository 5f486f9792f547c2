"""A plan as a workbook. Each step looks up a table, so no formula grows or nests with the model.

Text is compared by EXACT, since MATCH and VLOOKUP ignore case, obey wildcards and stop at 255 characters.
"""

import re

from segment import SegmentError
from segment.plugin import free_names
from segment_exports.plans import UNPLACED, BinsPlan, TreePlan
from segment_exports.sheets import Book, Formula
from segment_exports.slots import Slots

_DAYS_TO_1970 = 25_569
_FEWEST_COLUMNS = 702  # A to ZZ


def workbook_of(plan: TreePlan | BinsPlan, rows: int) -> bytes:
    book = Book(rows, max(_FEWEST_COLUMNS, 2 * len(plan.taken)))
    names = list(free_names(plan.names, plan.taken).values())
    found = [_slot(book, slots, flagging=isinstance(plan, TreePlan)) for slots in plan.inputs]
    # Side by side, so that a tree can pick one by its place.
    cells = [book.step(f"{slots.column.name}: slot", each) for slots, each in zip(plan.inputs, found, strict=True)]
    if isinstance(plan, TreePlan):
        _tree(book, plan, names, cells)
    else:
        _bins(book, plan, names, cells)
    return book.as_bytes([slots.column.name for slots in plan.inputs])


def _slot(book: Book, slots: Slots, flagging: bool) -> str:
    """Adds the steps that read a column, and gives the formula for its slot."""
    name = slots.column.name
    matches = f"--EXACT({book.headings},{book.table('heading', [name])})"
    only = Formula(f"=IF(SUMPRODUCT({matches})=1,SUMPRODUCT({matches},COLUMN({book.headings})),NA())")
    place = book.table("its column", [only])
    cell = f"INDEX({book.data},ROW(),{place})"
    trimmed = f'TRIM(SUBSTITUTE(SUBSTITUTE({cell},"\u00a0"," "),CHAR(9)," "))'
    plain = f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),IF(ISNUMBER({cell}),{_on_scale(slots, cell)},{trimmed}))'
    value = book.step(name, f'IF(ISERROR({cell}),"",{plain})')
    number = _of_number(book, slots, value)
    if slots.doubtful and not flagging:  # as in `predict`, a larger value shows that the scale is training's
        limit, whole = slots.column.doubtful_up_to, f"INDEX({book.data},0,{place})"
        unproven = f'COUNTIF({whole},">"&{limit!r})+COUNTIF({whole},"<"&-{limit!r})=0'
        number = f"IF(AND({value}<>0,ABS({value})<={limit!r}),IF({unproven},NA(),{number}),{number})"
    return f"IF(ISNA({place}),NA(),IF(ISNUMBER({value}),{number},{_of_text(book, slots, value)}))"


def _on_scale(slots: Slots, cell: str) -> str:
    """A spreadsheet counts time in days, and keeps it to the millisecond."""
    if slots.column.kind == "date":
        return f"INT({cell})-{_DAYS_TO_1970}"
    if slots.column.kind == "datetime":
        return f"ROUND(({cell}-{_DAYS_TO_1970})*86400,3)"
    return f"ROUND({cell}*86400,3)" if slots.column.kind in ("time", "duration") else cell


def _of_number(book: Book, slots: Slots, value: str) -> str:
    name, found = slots.column.name, str(slots.other)
    if slots.edges:
        found = f"1+SUMPRODUCT(--({book.table(f'{name}: cuts', slots.edges)}<{value}))"
    if slots.points:
        codes, own = book.table(f"{name}: codes", slots.points), book.table("slot", slots.points.values())
        found = _or_else(f"SUMPRODUCT(--({codes}={value}),{own})", found)
    return found


def _of_text(book: Book, slots: Slots, value: str) -> str:
    """Among numbers and dates, text that does not mean missing is an error, since `predict` might read it."""
    name = slots.column.name
    found = str(slots.other) if slots.holds_words else "NA()"
    for term, table in ((f"LOWER({value})", slots.lowered), (value, slots.exact)):
        if spellings := _as_trimmed(name, table):
            texts, own = book.table(f"{name}: spellings", spellings), book.table("slot", spellings.values())
            found = _or_else(f"SUMPRODUCT(--EXACT({texts},{term}),{own})", found)
    return f'IF({value}="",{slots.missing},{found})'


def _as_trimmed(name: str, table: dict[str, int]) -> dict[str, int]:
    """TRIM also closes up the spaces between words."""
    found: dict[str, int] = {}
    for text, slot in table.items():
        key = re.sub("[ \t\u00a0]+", " ", text).strip(" ")
        if key and found.setdefault(key, slot) != slot:
            raise SegmentError(
                f"A workbook cannot tell apart categories of {name!r} that differ only in spacing, such as {text!r}. "
                "Rename one, and fit again."
            )
    return found


def _or_else(slot: str, otherwise: str) -> str:
    return f"IF({slot}>0,{slot},{otherwise})"


def _tree(book: Book, plan: TreePlan, names: list[str], cells: list[str]) -> None:
    node, flag = _descend(book, plan, cells) if plan.forks else ("0", "FALSE")
    for slots, leaves in plan.doubts:
        met = book.table("met on the way", (int(i in leaves) for i in range(len(plan.tree.nodes))))
        doubtful = f"SUMPRODUCT(--({book.table('doubtful slots', slots.doubtful)}={cells[plan.inputs.index(slots)]}))"
        flag = book.step("fallback", f"IF(INDEX({met},{node}+1)=1,OR({flag},{doubtful}>0),{flag})")
    book.score(names[0], node)
    for name, values in zip(names[1:], plan.results, strict=False):
        book.score(name, f"INDEX({book.table(name, values)},{node}+1)")
    book.score(names[-1], flag)


def _descend(book: Book, plan: TreePlan, cells: list[str]) -> tuple[str, str]:
    """Moves each row down one level at a time, and gives the cells of its leaf and its flag."""
    nodes, forks = plan.tree.nodes, plan.forks
    children, tests = _test_tables(book, plan)
    fallback = book.table("fallback child", (forks[i].fallback if i in forks else i for i in range(len(nodes))))
    all_slots = f"{cells[0]}:{cells[-1].removeprefix('working!')}"
    node, flag = "0", "FALSE"
    for depth in range(nodes[-1].depth):
        most_tests = max(len(fork.routes) for i, fork in forks.items() if nodes[i].depth == depth)
        child = ""
        for rank, (starts, places) in enumerate(tests[:most_tests]):
            start, slot = f"INDEX({starts},{node}+1)", f"INDEX({all_slots},1,INDEX({places},{node}+1))"
            own = f"IF({start}=0,{UNPLACED},INDEX({children},{start}+{slot}))"
            child = book.step(f"level {depth + 1}: test {rank + 1}", _or_else(child, own) if child else own)
        below = book.step(f"level {depth + 1}: node", _or_else(child, f"INDEX({fallback},{node}+1)"))
        flag = book.step("fallback", f"OR({flag},AND({child}={UNPLACED},{below}<>{node}))")
        node = below
    return node, flag


def _test_tables(book: Book, plan: TreePlan) -> tuple[str, list[tuple[str, str]]]:
    """Every route, end to end. Then, for each node's first test, second test...: where it starts, and its input."""
    children, tests, count = [UNPLACED], [], len(plan.tree.nodes)  # a start of 0 can then mean that there is no test
    for rank in range(max(len(fork.routes) for fork in plan.forks.values())):
        starts, places = [0] * count, [0] * count
        for number, fork in plan.forks.items():
            if rank < len(fork.routes):
                route = fork.routes[rank]
                starts[number], places[number] = len(children), plan.inputs.index(route.slots) + 1
                children += route.nodes
        tests.append((book.table(f"test {rank + 1}: start", starts), book.table(f"test {rank + 1}: input", places)))
    return book.table("child by slot", children), tests


def _bins(book: Book, plan: BinsPlan, names: list[str], cells: list[str]) -> None:
    results = [
        book.score(name, f"INDEX({book.table(name, values)},{cell})")
        for cell, values, name in zip(cells, plan.results, names, strict=False)
    ]
    if plan.chance:
        score = book.score(names[-2], f"SUM({results[0]}:{results[-1]})" if results else "0")
        level, slope = book.table("log-odds at 0", [plan.chance.level]), book.table("per point", [plan.chance.slope])
        book.score(names[-1], f"1/(1+EXP({level}+{slope}*{score}))")
