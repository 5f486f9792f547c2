"""Compiling a plugin's hot loops. numba is imported only when a module that uses this is."""

import pickletools
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(*, allocates: bool = False, inline: bool = False, **options: Any) -> Callable[[Function], Function]:
    """A decorator: `numba.njit`, cached on disk and free of the interpreter lock, with numpy's division rules.

    Parameters
    ----------
    allocates : bool, default False
        Whether the function makes arrays. If not, references are not counted, which makes CART and k-means two
        to three times as fast. That uses a private option of numba's, and is skipped if it goes.
    inline : bool, default False
        Such a function can be called only from compiled code.
    **options
        numba's.

    Examples
    --------
    >>> @sg.compiled(inline=True)
    ... def square(x):
    ...     return x * x
    """
    import numba
    from numba.core.cpu import CPUTargetOptions

    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | options
    if not allocates and hasattr(CPUTargetOptions, "_nrt"):
        options["_nrt"] = False

    def decorate(function: Function) -> Function:
        if inline:
            return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **options)(function))
        try:
            dispatcher = numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the plugin's folder nor the user's cache can be written
            return cast(Function, numba.njit(**options)(function))
        _remove_damaged(Path(dispatcher.stats.cache_path).glob(f"*.{function.__name__}-*.nb[ic]"))
        return cast(Function, dispatcher)

    return decorate


def _remove_damaged(files: Iterable[Path]) -> None:
    """numba rebuilds a missing file, but fails on one that a crash cut short. Each is a run of pickles."""
    for file in files:
        with suppress(OSError):  # another process may have just removed it
            stream = BytesIO(file.read_bytes())
            try:
                for _ in range(1 + (file.suffix == ".nbi")):
                    deque(pickletools.genops(stream), 0)
            except ValueError:
                file.unlink()
