"""Runs a page of the manual, and compares the output that it shows. docs/contributing.md gives the syntax."""

import io
import re
import shlex
import sys
import tomllib
import warnings
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

import segment as sg
from segment.cli.commands import main

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
GAP = "..."


def lines_of(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def matches(shown, printed):
    """Whether `shown` is `printed`, where each gap stands for any number of lines."""
    pattern = "".join(r"(?:.*\n)*?" if line == GAP else re.escape(line) + "\n" for line in shown)
    return re.fullmatch(pattern, "".join(line + "\n" for line in printed)) is not None


def renewed(shown, printed):
    """`shown`, with each passage between gaps replaced by the most similar one in `printed`."""
    if matches(shown, printed):
        return shown
    passages = [list(lines) for _, lines in groupby(shown or [""], GAP.__eq__)]
    found, position = [], 0
    for number, passage in enumerate(passages):
        if passage[0] == GAP:
            found.append(GAP)
            continue
        first = 0 if number == 0 else _most_like(passage[0], printed, position, position)
        expected = first + len(passage) - 1
        last = len(printed) if passage is passages[-1] else _most_like(passage[-1], printed, first, expected)
        found += printed[first : last + 1]
        position = last + 1
    return found


def _most_like(line, printed, start, expected):
    def likeness(at):
        return SequenceMatcher(None, line.split(), printed[at].split()).ratio(), -abs(at - expected)

    return max(range(start, len(printed)), key=likeness, default=start)


def words_in(picture):
    """An SVG picture's words and figures. Its geometry depends on the system's fonts."""
    text = picture.read_text(encoding="utf-8")
    outlined = re.findall(r"<!-- (.*?) -->", text)  # matplotlib draws letters as shapes, each text after a comment
    return " ".join(re.findall(r">([^<]+)</text>", text) or outlined).split()


class Reader(ExitStack):
    """Does what a page says, in the current folder. Leaving it forgets whatever the page registered or installed."""

    def __init__(self, name, students):
        super().__init__()
        self.name, self.names = name, {"sg": sg, "students": students, "__name__": "manual"}
        students.write_csv("students.csv")
        students.tail(500).write_csv("next-year.csv")
        self.enter_context(sg.using(sg.Registry.installed()))

    def follow(self, text):
        """The page's text, with the output that its code prints now."""
        printed = None

        def follow_block(block):
            nonlocal printed
            language, body = block.groups()
            if language in ("python", "sh"):
                printed = self._printed_by(self._python if language == "python" else self._commands, body)
            elif language == "text":
                assert printed, f"{self.name} shows output, but the code above it prints nothing:\n{body}"
                return "\n".join(["```text", *renewed(lines_of(body), printed), "```"])
            return block[0]

        return BLOCK.sub(follow_block, text)

    def _printed_by(self, action, code):
        screen = io.StringIO()
        try:
            with redirect_stdout(screen), redirect_stderr(screen):
                action(code)
        except Exception as error:
            error.add_note(screen.getvalue())
            raise
        return lines_of(screen.getvalue())

    def _python(self, code):
        exec(compile(code, self.name, "exec", dont_inherit=True), self.names)

    def _commands(self, code):
        for line in code.replace("\\\n", "").splitlines():
            if line.startswith("pip install -e ./"):
                self._install(Path(line.split()[-1]).resolve())
            elif line.startswith("segment "):
                with warnings.catch_warnings():
                    warnings.simplefilter("default", sg.SegmentWarning)
                    assert main(shlex.split(line, comments=True)[1:]) == 0, line

    def _install(self, folder):
        """Makes a plugin's entry points visible, as pip would, but leaves the environment as it is."""
        project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        points = project["entry-points"]["segment"]
        record = folder / f"{folder.name}-{project['version']}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
        (record / "entry_points.txt").write_text("[segment]\n" + "".join(f"{k} = {v}\n" for k, v in points.items()))
        self.enter_context(patch.object(sys, "path", [str(folder), *sys.path]))
        for module in points.values():
            self.callback(sys.modules.pop, module, None)
        self.enter_context(sg.using(sg.Registry.installed()))
