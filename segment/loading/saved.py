"""`segment.load`."""

import msgspec
from polars.exceptions import PolarsError

from segment.analysis.confusion import Confusion
from segment.analysis.model import Fitted
from segment.base.contents import Contents, unpacked
from segment.base.errors import SegmentError
from segment.base.files import PathLike, path_of
from segment.base.forks import refuse_if_forked
from segment.binning.model import Binning
from segment.binning.scorecard.model import Scorecard
from segment.clustering.contrasting import Contrast
from segment.clustering.model import Clustering
from segment.loading.migrations import migrated
from segment.models.model import Model
from segment.models.result import Result
from segment.models.saving import FORMAT, MOST_BYTES, VERSION, Envelope, checksum_of
from segment.proximity.peer_search import Peers
from segment.proximity.verbs import Distances
from segment.trees.assessment import Validation
from segment.trees.model import Tree

KINDS: dict[str, type[Model]] = {
    model.kind: model
    for model in (
        Tree,
        Validation,
        Binning,
        Scorecard,
        Clustering,
        Contrast,
        Fitted,
        Result,
        Peers,
        Distances,
        Confusion,
    )
}


def load(path: PathLike) -> Model:
    """Open a model that `save` wrote.

    Parameters
    ----------
    path : str or path
        The model's file.

    Examples
    --------
    >>> _ = sg.tree(students, "retained", "load").save("tree.json")
    >>> sg.load("tree.json").kind
    'tree'
    """
    refuse_if_forked()
    file = path_of(path)
    try:
        if file.stat().st_size > MOST_BYTES:
            raise SegmentError(f"{path} is not a saved model, which is at most 1 GB. Give a file that save wrote.")
        with file.open("rb") as stream:
            content = stream.read(4096).removeprefix(b"\xef\xbb\xbf")
            if content.lstrip().startswith(b"{"):  # a data file given by mistake is not read to its end
                content += stream.read(file.stat().st_size)
        envelope = msgspec.json.decode(content, type=Envelope)
    except OSError as error:
        raise SegmentError(f"Cannot read {path}: {error.strerror}. Check the name and the folder.") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SegmentError(f"{path} is damaged, or is not a saved model ({error}). Save the model again.") from error
    if envelope.format != FORMAT or envelope.format_version < 1:
        raise SegmentError(f"{path} is not a saved model. Give a file that save (--save) wrote.")
    if envelope.format_version > VERSION or envelope.kind not in KINDS:
        raise SegmentError(
            f"{path} comes from a newer segment (format {envelope.format_version}, kind {envelope.kind!r}; "
            f"this one reads up to format {VERSION}). Upgrade segment to open it."
        )
    kind = KINDS[envelope.kind]
    try:
        if envelope.checksum not in (None, checksum_of(envelope.model)):
            raise ValueError("it has changed since it was saved")
        record = (
            envelope.model
            if envelope.format_version == VERSION
            else migrated(envelope.model, envelope.kind, envelope.format_version)
        )
        model = kind(
            msgspec.json.decode(record, type=kind._record_type, dec_hook=lambda _, value: Contents(**unpacked(value)))
        )
    except (msgspec.DecodeError, ValueError, KeyError, TypeError, PolarsError) as error:
        raise SegmentError(f"{path} is damaged ({error}). Save the model again.") from error
    model._words = envelope.words
    return model
