"""Columns' names as SPSS or Stata allows them."""

import re
from collections.abc import Iterable

_RESERVED = {
    "spss": {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"},
    "stata": {"byte", "double", "float", "if", "in", "int", "long", "strl", "using", "with"},
}
_MOST_BYTES = {"spss": 64, "stata": 32}


def legal_names(columns: Iterable[str], package: str = "spss") -> dict[str, str]:
    """Each column's name as a variable. Those that would then be the same are numbered.

    Parameters
    ----------
    columns : iterable of str
        The names as they are.
    package : {"spss", "stata"}
        Whose rules to follow.

    Examples
    --------
    >>> plugin.legal_names(["unmet need", "unmet-need", "to"])
    {'unmet need': 'unmet_need', 'unmet-need': 'unmet_need_2', 'to': 'v_to'}
    """
    taken: set[str] = set()
    names, most = {}, _MOST_BYTES[package]
    for column in columns:
        plain = re.sub(r"[^\w.@#$]+" if package == "spss" else r"\W+", "_", column)
        plain = plain if plain == column else plain.strip("_")
        starts_well = plain[:1].isalpha() or (package == "stata" and plain[:1] == "_" and len(plain) > 5)
        plain = plain if starts_well and plain.lower() not in _RESERVED[package] else f"v_{plain}"
        name, number = plain.encode()[:most].decode(errors="ignore").rstrip("."), 1
        while (name.lower() if package == "spss" else name) in taken:
            number += 1
            name = plain.encode()[: most - 6].decode(errors="ignore") + f"_{number}"
        taken.add(name.lower() if package == "spss" else name)
        names[column] = name
    return names
