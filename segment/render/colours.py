"""One colour-blind-safe style. The hues are Okabe and Ito's, and then Paul Tol's."""

from typing import Final

INK: Final = "#1f2933"
MUTED: Final = "#616e7c"
LINE: Final = "#9aa5b1"
FAINT: Final = "#e4e7eb"
BLUE: Final = "#0072b2"
VERMILION: Final = "#d55e00"
SERIES: Final = (
    BLUE,
    VERMILION,
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#6b5b00",
    "#000000",
    "#882255",
    "#44aa99",
    "#332288",
    "#999933",
)
BAR: Final = ("#7a2e00", "#ffffff", "#9aa5b1", "#3e4c59")  # the class in focus, then the others

_LOW, _MIDDLE, _HIGH = (0x7F, 0xB8, 0xE0), (0xF7, 0xF7, 0xF5), (0xF5, 0x9A, 0x4C)  # all light enough for dark text


def series_colour(place: int) -> str:
    return LINE if place < 0 else SERIES[place % len(SERIES)]


def bar_colours(parts: int, sketch: str) -> list[str]:
    """A scale runs from white to the darkest."""
    if sketch != "scale":
        return list(BAR if sketch == "parts" else BAR[::3])
    return [_blended((0xFF, 0xFF, 0xFF), (0x1F, 0x29, 0x33), part / max(parts - 1, 1)) for part in range(parts)]


def _blended(start: tuple[int, ...], end: tuple[int, ...], strength: float) -> str:
    return "#" + "".join(f"{round(a + (b - a) * strength):02x}" for a, b in zip(start, end, strict=True))


def tone_colour(tone: float | None) -> str:
    """Blue below the overall level and orange above it; grey where it is masked."""
    if tone is None:
        return FAINT
    return _blended(_MIDDLE, _HIGH if tone > 0 else _LOW, min(abs(tone), 1))
