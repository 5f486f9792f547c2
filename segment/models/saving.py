"""The model file: JSON with a format version, and no code."""

import json
import zlib
from pathlib import Path

import msgspec

from segment.base.contents import packed
from segment.base.errors import SegmentError
from segment.base.files import PathLike, check_destination, replacing
from segment.base.words import Words

FORMAT = "segment-model"
VERSION = 2
MOST_BYTES = 1 << 30
_OTHER_FILES = {"csv", "tsv", "txt", "xlsx", "xls", "sav", "dta", "parquet", "html", "svg", "png", "pdf", "pptx"}
_OTHER_FILES |= {"sql", "pmml", "sps", "xml", "py"}


class Envelope(msgspec.Struct):
    format: str
    format_version: int
    kind: str = ""
    checksum: int | None = None
    model: msgspec.Raw = msgspec.Raw(b"null")
    words: Words = Words()


def checksum_of(content: bytes | msgspec.Raw) -> int:
    """Of the values, so that another program may lay them out, order keys or write 1.0 differently."""

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    values = msgspec.json.Decoder(float_hook=number).decode(content)
    # Python's own JSON, since a library's spelling of a number may change, and that would refuse every saved model.
    return zlib.crc32(json.dumps(values, sort_keys=True, separators=(",", ":")).encode())


def check_model_path(path: PathLike) -> None:
    if check_destination(path).suffix.lower().lstrip(".") in _OTHER_FILES:
        raise SegmentError(
            f"A model is saved as JSON, which {path} is not. End the name in .json; for another format, use export."
        )


def save(kind: str, model: msgspec.Struct, words: Words, path: PathLike, source: Path | None) -> None:
    check_model_path(path)
    record = msgspec.json.encode(model, enc_hook=packed)
    envelope = Envelope(FORMAT, VERSION, kind, checksum_of(record), msgspec.Raw(record), words)
    content = msgspec.json.format(msgspec.json.encode(envelope), indent=1) + b"\n"
    if len(content) > MOST_BYTES:
        raise SegmentError(
            f"This model would take {len(content) / 2**30:.1f} GB, and a model file may take 1 GB. Use fewer rows."
        )
    with replacing(path, source) as draft:
        draft.write_bytes(content)
