"""What users see when something needs their attention."""

from collections.abc import Iterable
from difflib import get_close_matches

from segment.base.wording import listed


class SegmentError(Exception):
    """A problem that the user can mend. The message names the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     sg.example("retension")
    ... except sg.SegmentError as error:
    ...     print(error)
    There is no example 'retension'. Did you mean 'retention'? Choose from: ...
    """


class SegmentWarning(UserWarning):
    """Something was changed or left out, and there is no model whose notes could say so.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", sg.SegmentWarning)
    ...     frame = sg.read(students)
    """


def nearest(name: object, choices: Iterable[str]) -> str | None:
    by_lower = {choice.lower(): choice for choice in choices}
    return next((by_lower[key] for key in get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0.6)), None)


def unknown(what: str, name: object, valid: Iterable[str], where: str = "") -> SegmentError:
    """The error for a name that is not among the valid ones, with the nearest match.

    Parameters
    ----------
    what, name
        The kind of thing, and the name that was given.
    valid : iterable of str
        The names that there are.
    where : str, optional
        Words to follow the name.

    Examples
    --------
    >>> str(plugin.unknown("arm", "contrl", ["control"]))
    "There is no arm 'contrl'. Did you mean 'control'? Choose from: control."
    """
    choices = list(valid)
    hint = f" Did you mean {near!r}?" if (near := nearest(name, choices)) else ""
    offer = f" Choose from: {listed(choices, 'or', most=40)}." if choices else ""
    return SegmentError(f"There is no {what} {str(name)!r}{where}.{hint}{offer}")
