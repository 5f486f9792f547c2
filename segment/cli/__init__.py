"""The `segment` command."""

import gc
import signal
import sys
from _thread import interrupt_main
from threading import Timer
from typing import Any


def start() -> int:
    """The imports take most of a second, and Ctrl-C may come during them."""
    gc.disable()  # they make no garbage, and looking for it slows them
    try:
        from segment.cli.commands import main
    except KeyboardInterrupt:
        return 130
    gc.freeze()
    gc.set_threshold(50_000)  # numba and matplotlib are still to be imported
    gc.enable()
    sys.unraisablehook = _interrupt_again
    status = main()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # which spares the interpreter a last search as it ends
    return status


def _interrupt_again(unraisable: Any) -> None:
    """Python drops a Ctrl-C that comes while it is closing a generator."""
    if unraisable.exc_type is KeyboardInterrupt:
        Timer(0.05, interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)
