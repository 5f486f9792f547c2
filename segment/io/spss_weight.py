"""The weight variable of an SPSS file, which pyreadstat neither reads nor writes.

The file's header gives it as a place, from 1, among the variable records. A long string takes several records, so
here it is given as a place among the numeric variables. The layout is that of PSPP's "System File Format".
"""

import io
import struct
from pathlib import Path
from typing import BinaryIO

_LAYOUT_AT, _WEIGHT_AT, _VARIABLES_AT = 64, 76, 176
_VARIABLE_RECORD = 2


def weight_position(source: Path | bytes) -> int | None:
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
        order, numeric = _numeric_records(stream)
        stream.seek(_WEIGHT_AT)
        (record,) = struct.unpack(order + "i", stream.read(4))
    return numeric.index(record) if record in numeric else None


def set_weight_position(path: Path, position: int) -> None:
    with path.open("r+b") as stream:
        order, numeric = _numeric_records(stream)
        stream.seek(_WEIGHT_AT)
        stream.write(struct.pack(order + "i", numeric[position]))


def _numeric_records(stream: BinaryIO) -> tuple[str, list[int]]:
    """The byte order, and the numbers of the records that hold numeric variables."""
    header = stream.read(_VARIABLES_AT)
    order = "<" if struct.unpack_from("<i", header, _LAYOUT_AT)[0] in (2, 3) else ">"
    widths = []
    while len(record := stream.read(32)) == 32:
        kind, width, has_label, missing_values = struct.unpack_from(order + "4i", record)
        if kind != _VARIABLE_RECORD:
            break
        widths.append(width)
        label_bytes = struct.unpack(order + "I", stream.read(4))[0] if has_label else 0
        stream.seek(-(-label_bytes // 4) * 4 + 8 * abs(missing_values), io.SEEK_CUR)
    return order, [number for number, width in enumerate(widths, 1) if width == 0]
