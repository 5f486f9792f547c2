"""A model's published files, taken apart into sentences, tables and boxes. Nothing here knows what they mean."""

import html
import re
from dataclasses import dataclass, field

import openpyxl

from segment.render.text import as_text


@dataclass
class Document:
    raw: str
    sentences: list = field(default_factory=list)  # a labelled figure reads "label: value"
    tables: list = field(default_factory=list)  # (name or title, rows by heading)
    boxes: list = field(default_factory=list)  # (node, label, value)
    charts: list = field(default_factory=list)
    settings: dict = field(default_factory=dict)


def publish(model, min_cell, folder):
    """Every form of the model's output, by its file's ending."""
    for ending in ("html", "xlsx"):
        model.report(folder / f"out.{ending}", min_cell=min_cell)
    found = {
        "txt": of_text(as_text(model.page(min_cell))),
        "html": of_html((folder / "out.html").read_text(encoding="utf-8")),
        "xlsx": of_workbook(folder / "out.xlsx"),
    }
    for ending, read in [("dot", of_dot), ("svg", of_svg)] if model.kind == "tree" else []:
        model.draw(folder / f"out.{ending}", min_cell=min_cell)
        found[ending] = read((folder / f"out.{ending}").read_text(encoding="utf-8"))
    return found


def of_text(text):
    document = Document(text)
    heading, *blocks = text.split("\n\n")
    document.sentences += heading.splitlines()
    for block in blocks:
        lines = block.removeprefix("Notes\n").splitlines()
        if lines[0].startswith("- "):
            document.sentences += [" ".join(each.split()) for each in re.split(r"(?m)^- ", "\n".join(lines))[1:]]
        elif lines[0].startswith("[0]"):
            document.boxes += [pair for line in lines for pair in _outline(line)]
        elif "  " in lines[0]:
            document.sentences += [re.sub(" {2,}", ": ", line) for line in lines]
        else:
            document.tables.append((lines[0], _fixed_width(lines[1:])))
    return document


def _outline(line):
    node, branch, size, outcome, fate = re.fullmatch(r"[-|` ]*\[(\d+)\] (.*): n (.*?), (.*?); (.*)", line).groups()
    label, value = re.fullmatch(r"(.*?) ?((?:under |over )?[-+<>\d].*|masked)", outcome).groups()
    end = ("Split by", fate.removeprefix("split by ")) if fate.startswith("split by") else ("Not split", fate)
    return [(int(node), *pair) for pair in [("Who", branch), ("Cases", size), (label, value), end]]


def _fixed_width(lines):
    """Columns part where every line has two spaces. A line with no first cell continues the one above."""
    width = max(map(len, lines))
    ink = "".join("x" if "".join(column).strip() else " " for column in zip(*(line.ljust(width) for line in lines)))
    spans, rows = [found.span() for found in re.finditer(r"x+(?: x+)*", ink)], []
    for line in lines:
        cells = [line[start:end].strip() for start, end in spans]
        rows.append(cells if cells[0] else [f"{a} {b}".strip() for a, b in zip(rows.pop(), cells)])
    return [dict(zip(rows[0], row)) for row in rows[1:]]


def _texts(markup):
    return [" ".join(html.unescape(text).split()) for text in re.split(r"<[^>]*>", markup) if text.strip()]


def _all(tag, markup):
    return [" ".join(_texts(inner)) for inner in re.findall(rf"(?s)<{tag}(?: [^>]*)?>(.*?)</{tag}>", markup)]


def of_html(markup):
    """Each piece is cut out as it is read, and any text that is left over counts as a sentence."""
    document = Document(markup)

    def cut(pattern):
        nonlocal markup
        found, markup = re.findall(pattern, markup, re.DOTALL), re.sub(pattern, "<cut>", markup, flags=re.DOTALL)
        return found

    document.charts = cut(r'<figure id="chart-\d+-(.*?)".*?</figure>')
    cut(r"<style>.*?</style>|<script>.*?</script>")
    for settings in cut(r'<dl class="settings">.*?</dl>'):
        document.settings = dict(zip(_all("dt", settings), _all("dd", settings)))
    for figures in cut(r'<dl class="figures">.*?</dl>'):
        document.sentences += map(": ".join, zip(_all("dt", figures), _all("dd", figures)))
    document.sentences += [f"Key: {' '.join(_texts(key))}" for key in cut(r'<p class="key">.*?</p>')]
    # What is printed in place of the tree and of wide tables comes from the same macros, and is not read twice.
    cut(r'<div class="paper">\s*<div class="piece">.*?<aside|<div class="paper">\s*<table.*?</div>')
    for node, box in cut(r'<div class="box" data-node="(\d+)"(.*?)</template>'):
        branch = "".join(re.findall(r'<div class="branch">([^<]*)</div>', box))
        face, details = _all("span", box), zip(_all("dt", box), _all("dd", box))
        pairs = [("Who", branch), ("Cases", face[1].removeprefix("n = ")), *zip(face[2::2], face[3::2]), *details]
        pairs += [("Bar", width) for width in re.findall(r"width:([\d.]+%)", box)[:1]]
        document.boxes += [(int(node), *pair) for pair in pairs]
    for title, table in cut(r'<div class="scroll[^>]*aria-label="([^"]*)">(.*?)</table>'):
        rows = [dict(zip(_all("th", table), _all("td", row))) for row in table.split("<tr>")[2:]]
        document.tables.append((html.unescape(title), rows))
    document.sentences += _texts(markup)
    return document


def of_workbook(path):
    sheets = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}
    document = Document(str(sheets))
    assert not (sheets.pop("charts", None) and "are masked" in document.raw)
    lines = [[cell for cell in row if cell] for row in sheets.pop("summary")]
    end = lines.index(["Settings"]) if ["Settings"] in lines else len(lines)
    document.sentences = [": ".join(line) for line in lines[:end] if line]
    document.settings = {line[0]: line[-1] for line in lines[end + 1 :] if line}
    document.tables = [(name, [dict(zip(rows[0], row)) for row in rows[1:]]) for name, rows in sheets.items()]
    return document


def of_dot(source):
    key, *nodes = re.findall(r"(?s)label=<(<TABLE.*?</TABLE>)>", source.replace("<BR/>", " "))
    return _picture(source, _texts(key), map(_texts, nodes))


def of_svg(source):
    key, *nodes = source.split('class="node">')
    return _picture(source, _all("text", key), [_all("text", node) for node in nodes])


def _picture(source, key, nodes):
    document = Document(source, [key[0], f"Key: {' '.join(key[1:])}"])
    for texts in nodes:
        at = next(i for i, text in enumerate(texts) if re.fullmatch(r"Node \d+", text))
        pairs, rest = [("Who", " ".join(texts[:at])), ("Cases", texts[at + 1].removeprefix("n = "))], texts[at + 2 :]
        if rest[0] == "masked":
            rest = rest[1:]
        while len(rest) > 1 and re.match(r"(under |over )?[-+<>\d]", rest[1]):
            pairs, rest = [*pairs, (rest[0], rest[1])], rest[2:]
        pairs += [("Split by", " ".join(rest))] if rest else []
        document.boxes += [(int(texts[at].removeprefix("Node ")), *pair) for pair in pairs]
    return document
