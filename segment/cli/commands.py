"""Choosing a command, and turning its failures into messages."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from segment.base.errors import SegmentError, unknown
from segment.cli import analyses, binning, decisions, files, plugins, points, saved, trees
from segment.cli.arguments import Command, Parser
from segment.cli.output import tell

COMMANDS: dict[str, Command] = {
    command.name: command
    for module in (trees, decisions, binning, points, analyses, saved, files, plugins)
    for command in module.COMMANDS
}


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Output that is piped or redirected is data, which must not depend on the platform's code page.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except SegmentError as error:
        tell(f"Error: {error}")
        return 1
    except MemoryError:
        tell("Error: Memory ran out. Use fewer rows or columns.")
        return 1
    except KeyboardInterrupt:
        tell("Stopped.")
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        tell(f"Error: {error.filename or 'The output'} cannot be used: {error.strerror or error}.")
        return 1
    return 0


def _run(arguments: list[str]) -> None:
    name = arguments[0] if arguments else "--help"
    if name == "--version":
        print(f"segment {version('segment-engine')}")
    elif name in ("-h", "--help", "help"):
        print("usage: segment COMMAND ...\n\nDecision trees and segmentation. Each command has its own --help.\n")
        print(*(f"  {command.name:<14}{command.summary}" for command in COMMANDS.values()), sep="\n")
    elif name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    else:  # only this command's flags are built, since those of a verb load the plugins
        command = COMMANDS[name]
        parser = Parser(f"segment {name}", command.summary)
        command.declare(parser)
        command.run(parser.parse(arguments[1:]))
