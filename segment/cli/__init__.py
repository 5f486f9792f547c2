"""The `segment` command."""

import gc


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
    status = main()
    gc.freeze()  # which spares the interpreter a last search as it ends
    return status
