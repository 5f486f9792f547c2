"""Fonts for pictures. Graphviz finds them through fontconfig, which is told of the one that matplotlib ships."""

import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import escape

from segment.base.errors import SegmentWarning
from segment.base.wording import listed

_SETTING = "FONTCONFIG_FILE"


@contextmanager
def with_a_font() -> Iterator[None]:
    """fontconfig reads its settings once, when the first text is laid out."""
    spec, own = find_spec("matplotlib"), os.environ.get(_SETTING)
    shipped = Path(str(spec and spec.origin)).parent / "mpl-data" / "fonts" / "ttf"
    with tempfile.TemporaryDirectory() as folder:
        (settings := Path(folder) / "fonts.conf").write_text(
            f'<fontconfig><include ignore_missing="yes">{escape(own or "/etc/fonts/fonts.conf")}</include>'
            f'<dir>{escape(str(shipped))}</dir><cachedir prefix="xdg">fontconfig</cachedir></fontconfig>',
            encoding="utf-8",
        )
        os.environ[_SETTING] = str(settings)
        try:
            yield
        finally:
            del os.environ[_SETTING]
            os.environ.update({_SETTING: own} if own else {})


def warn_of_missing_letters(text: str) -> None:
    if not (lacking := {letter for letter in text if not letter.isascii() and letter.isalnum()}):
        return
    from matplotlib import font_manager, ft2font

    for path in [font_manager.findfont("DejaVu Sans"), *font_manager.findSystemFonts()]:
        try:
            font = ft2font.FT2Font(path)
        except (OSError, RuntimeError):
            continue
        if not (lacking := {letter for letter in lacking if not font.get_char_index(ord(letter))}):
            return
    message = (
        f"No font here has {listed(sorted(lacking), most=5)}, which will be empty boxes. Install one, or draw to .svg."
    )
    warnings.warn(message, SegmentWarning, stacklevel=2)
