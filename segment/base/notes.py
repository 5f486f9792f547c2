"""A remark for the user, with what code needs to know of it. Nothing is ever decided by its wording."""

from typing import Literal

import msgspec

from segment.base.wording import counted


class Note(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A sentence that can be selected by its kind, its severity or its column.

    Parameters
    ----------
    text : str
        The sentence.
    kind : str
        Notes of one kind and column say the same thing, whatever their figures.
    column : str
        The column that it is about, which is printed in front.
    values : int
        How many values it is about, which is printed behind.
    severity : {"detail", "caution"}
        A caution opens the findings.

    Examples
    --------
    >>> str(plugin.Note("read 'absent' as missing.", "unread", "gpa", values=3))
    "gpa: read 'absent' as missing (3 values)."
    """

    text: str
    kind: str = ""
    column: str = ""
    values: int = 0
    severity: Literal["detail", "caution"] = "detail"

    def __str__(self) -> str:
        text = f"{self.text.rstrip('.')} ({counted(self.values, 'value')})." if self.values else self.text
        return f"{self.column}: {text}" if self.column else text
