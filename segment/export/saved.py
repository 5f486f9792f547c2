"""The model file: JSON with a format version, and no code."""

import json
import zlib

import msgspec
from polars.exceptions import PolarsError

from segment.contents import Contents, packed, unpacked
from segment.errors import SegmentError
from segment.export.migrations import migrated
from segment.files import PathLike, check_destination, path_of, replacing
from segment.model import Model
from segment.work import refuse_if_forked

FORMAT = "segment-model"
VERSION = 2
MOST_BYTES = 1 << 30
_OTHER_FILES = {"csv", "tsv", "txt", "xlsx", "xls", "sav", "dta", "parquet", "html", "svg", "png", "pdf"}


class _Envelope(msgspec.Struct):
    format: str
    format_version: int
    kind: str = ""
    checksum: int | None = None
    model: msgspec.Raw = msgspec.Raw(b"null")


def _checksum(content: bytes | msgspec.Raw) -> int:
    """Of the values, so that another program may lay them out, order keys or write 1.0 differently."""

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    values = msgspec.json.Decoder(float_hook=number).decode(content)
    # Python's own JSON, since a library's spelling of a number may change, and that would refuse every saved model.
    return zlib.crc32(json.dumps(values, sort_keys=True, separators=(",", ":")).encode())


def check_model_path(path: PathLike) -> None:
    if check_destination(path).suffix.lower().lstrip(".") in _OTHER_FILES:
        raise SegmentError(f"A model is saved as JSON, which {path} is not. End the name in .json.")


def save(model: Model, path: PathLike) -> None:
    check_model_path(path)
    record = msgspec.json.encode(model.saved_record(), enc_hook=packed)
    envelope = _Envelope(FORMAT, VERSION, model.kind, _checksum(record), msgspec.Raw(record))
    content = msgspec.json.format(msgspec.json.encode(envelope), indent=1) + b"\n"
    if len(content) > MOST_BYTES:
        raise SegmentError(
            f"This model would take {len(content) / 2**30:.1f} GB, and a model file may take 1 GB. Use fewer rows."
        )
    with replacing(path, model.source) as draft:
        draft.write_bytes(content)


def load(path: PathLike) -> Model:
    """Open a model that `save` wrote."""
    refuse_if_forked()
    file = path_of(path)
    try:
        if file.stat().st_size > MOST_BYTES:
            raise SegmentError(f"{path} is not a saved model, which is at most 1 GB. Give a file that save wrote.")
        with file.open("rb") as stream:
            content = stream.read(4096).removeprefix(b"\xef\xbb\xbf")
            if content.lstrip().startswith(b"{"):  # a data file given by mistake is not read to its end
                content += stream.read(file.stat().st_size)
        envelope = msgspec.json.decode(content, type=_Envelope)
    except OSError as error:
        raise SegmentError(f"Cannot read {path}: {error.strerror}. Check the name and the folder.") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SegmentError(f"{path} is damaged, or is not a saved model ({error}). Save the model again.") from error
    if envelope.format != FORMAT or envelope.format_version < 1:
        raise SegmentError(f"{path} is not a saved model. Give a file that save (--save) wrote.")
    if envelope.format_version > VERSION or envelope.kind not in Model.kinds:
        raise SegmentError(
            f"{path} comes from a newer segment (format {envelope.format_version}, kind {envelope.kind!r}; "
            f"this one reads up to format {VERSION}). Upgrade segment to open it."
        )
    kind = Model.kinds[envelope.kind]
    try:
        if envelope.checksum not in (None, _checksum(envelope.model)):
            raise ValueError("it has changed since it was saved")
        record = (
            envelope.model if envelope.format_version == VERSION else migrated(envelope.model, envelope.format_version)
        )
        return kind(
            msgspec.json.decode(record, type=kind.record_type, dec_hook=lambda _, value: Contents(**unpacked(value)))
        )
    except (msgspec.DecodeError, ValueError, KeyError, TypeError, PolarsError) as error:
        raise SegmentError(f"{path} is damaged ({error}). Save the model again.") from error
