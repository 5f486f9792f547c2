"""Numbers and lists as a reader expects to see them."""

import math
from collections.abc import Iterable


def listed(items: Iterable[str], last: str = "and", most: int | None = None) -> str:
    """Words as a list in prose.

    Parameters
    ----------
    items : iterable of str
        The words.
    last : str, default "and"
        What comes before the last.
    most : int, optional
        Name only this many, if two or more would be left, and count the rest.

    Examples
    --------
    >>> plugin.listed("abcd", most=2)
    'a, b and 2 more'
    """
    words = list(items)
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return "".join(words) if len(words) < 2 else f"{', '.join(words[:-1])} {last} {words[-1]}"


def quoted(items: Iterable[str], last: str = "and", most: int | None = 5) -> str:
    return listed(map(repr, items), last, most)


def counted(n: float, noun: str, plural: str | None = None) -> str:
    """A count with its noun.

    Parameters
    ----------
    n : float
        The count.
    noun, plural : str
        The plural is by default the noun and "s".

    Examples
    --------
    >>> plugin.counted(1200, "row")
    '1,200 rows'
    """
    return f"{count(n)} {noun if n == 1 else plural or noun + 's'}"


def count(n: float) -> str:
    """A number of rows, which frequency weights can make fractional.

    Parameters
    ----------
    n : float
        The number.

    Examples
    --------
    >>> plugin.count(1200.0)
    '1,200'
    """
    return f"{n:,.0f}" if abs(n - round(n)) < 1e-9 else figure(n)


def figure(value: float) -> str:
    """A measured value, to about four significant digits.

    Parameters
    ----------
    value : float
        NaN gives empty text.

    Examples
    --------
    >>> plugin.figure(3.14159)
    '3.142'
    """
    size = abs(value)
    if 1000 <= size < 1e15:
        return f"{value:,.0f}"
    return f"{value:z.4g}" if math.isfinite(value) else {math.inf: "infinite", -math.inf: "-infinite"}.get(value, "")


def percent(share: float, digits: int = 1) -> str:
    """A share that never reads 0% or 100% unless it is exactly that.

    Parameters
    ----------
    share : float
        1 is 100%.
    digits : int, default 1
        Decimal places.

    Examples
    --------
    >>> sg.percent(0.256), sg.percent(0.00001)
    ('25.6%', '<0.1%')
    """
    step = 10.0**-digits
    if 0 < 100 * share < step / 2:
        return f"<{step:.{digits}f}%"
    if 100 - step / 2 <= 100 * share < 100 - 1e-9:
        return f">{100 - step:.{digits}f}%"
    return f"{share:z.{digits}%}"


def exact(value: float) -> str:
    """The shortest text that reads back as the same number; 1.0 is written 1.

    Parameters
    ----------
    value : float
        Any number.

    Examples
    --------
    >>> plugin.exact(2.0)
    '2'
    """
    return str(int(value)) if float(value).is_integer() and abs(value) < 1e16 else repr(float(value))


def clock(seconds: float) -> str:
    """A length of time as hours, minutes and seconds, which go on past 24:00:00."""
    minutes, micro = divmod(round(abs(seconds) * 1e6), 60_000_000)
    rest = f"{micro / 1e6:09.6f}".rstrip("0").rstrip(".")
    return f"{'-' * (seconds < 0)}{minutes // 60}:{minutes % 60:02}:{rest}"


def format_p(p: float) -> str:
    """A p-value in prose.

    Parameters
    ----------
    p : float
        The p-value itself, not its logarithm.

    Examples
    --------
    >>> plugin.format_p(0.0312), plugin.format_p(1e-9)
    ('p = 0.031', 'p < 0.001')
    """
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def both_ends(text: str, width: int) -> str:
    """Shortened in the middle, since long names tend to differ at their ends."""
    return text if len(text) <= width else f"{text[: width // 3]}...{text[width // 3 + 3 - width :]}"
