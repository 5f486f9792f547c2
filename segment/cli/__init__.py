"""The `segment` command."""

import gc
import signal
import sys
from _thread import interrupt_main
from threading import Timer
from typing import Any


def start() -> int:
    """The imports take most of a second, and Ctrl-C may come during them."""
    signal.signal(signal.SIGINT, _interrupt)  # before polars is imported, which adds its own handler to this
    gc.disable()  # they make no garbage, and looking for it slows them
    try:
        from segment.cli.commands import main
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return 130
    gc.freeze()
    gc.set_threshold(50_000)  # numba and matplotlib are still to be imported
    gc.enable()
    sys.unraisablehook = _quietly
    status = main()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # which spares the interpreter a last search as it ends
    return status


def _interrupt(*_: Any) -> None:
    """A Ctrl-C is lost if it comes while a generator closes or a library clears an error, so it is sent again."""
    again = Timer(0.3, interrupt_main)
    again.daemon = True
    again.start()
    if not isinstance(sys.exception(), KeyboardInterrupt):  # or it would break into the tidying up
        raise KeyboardInterrupt


def _quietly(unraisable: Any) -> None:
    if unraisable.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(unraisable)
