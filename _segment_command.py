"""Starts the `segment` command. It stands outside the package, so that it can act before the imports."""

import gc


def main() -> int:
    gc.disable()  # the imports make no garbage, and looking for it slows them
    try:
        from segment import cli
    except KeyboardInterrupt:
        return 130
    gc.freeze()
    gc.set_threshold(50_000)  # numba and matplotlib are still to come
    gc.enable()
    status = cli.main()
    gc.freeze()  # and neither need the interpreter as it ends
    return status
