"""The look that all charts share.

Axes are placed by hand, in inches, because a layout engine would double the time to draw them.
"""

import io
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from wakeline.report.colours import FAINT, INK, MUTED
from wakeline.report.wording import short

FULL, HALF = 9.2, 4.5
"""Widths in inches: of the page, and of one of two charts side by side."""
ROW = 0.21
_LETTER = 0.072
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS", "Noto Sans Thai")


class Chart(Figure):
    """Keeps its look, and its text as text, whenever and wherever it is saved."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height))

    def panel(self, left: float, right: float, top: float = 0.1, bottom: float = 0.5) -> Axes:
        """Axes between two distances from the left edge, with these margins above and below."""
        width, height = self.get_size_inches()
        box = (left / width, bottom / height, (right - left) / width, 1 - (top + bottom) / height)
        axes = self.add_axes(box)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        return axes

    def key(self, entries: Iterable[tuple[str, Artist]], left: float, width: float = 0) -> None:
        """A legend along the top edge, wrapped to fit."""
        names, handles = zip(*entries, strict=True)
        page = self.get_figwidth()
        self.legend(
            handles,
            names,
            loc="upper left",
            bbox_to_anchor=(left / page, 1),
            ncols=key_columns(names, width or page - left),
        )

    def savefig(self, *args: Any, **options: Any) -> None:
        with styled():
            super().savefig(*args, **options)

    def svg(self, salt: str = "wakeline") -> str:
        """`salt` keeps the ids of several charts on one page apart."""
        nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        with mpl.rc_context({"svg.hashsalt": salt}), warnings.catch_warnings():
            # The viewer draws the text, with fonts that Matplotlib need not have.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.savefig(text := io.StringIO(), format="svg", metadata=nothing)
        return text.getvalue()

    def _repr_svg_(self) -> str:
        return self.svg()


Plan = dict[str, Callable[[], Chart]]


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_style()):
        yield


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]
    return {
        "font.family": fonts,
        "font.size": 8.5,
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
        "savefig.dpi": 200,
        "savefig.bbox": None,
        "figure.facecolor": "white",
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
        "axes.facecolor": "white",
        "axes.edgecolor": FAINT,
        "axes.labelcolor": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titlesize": 8.5,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.titley": 1.0,
        "grid.color": "#e8ebee",
        "xtick.color": FAINT,
        "ytick.color": FAINT,
        "xtick.labelcolor": MUTED,
        "ytick.labelcolor": MUTED,
        "lines.markersize": 4.5,
        "legend.frameon": False,
        "legend.borderaxespad": 0.1,
        "legend.borderpad": 0.1,
        "legend.columnspacing": 1.2,
        "legend.handlelength": 1.1,
        "legend.handletextpad": 0.4,
    }


def text_width(names: Iterable[str]) -> float:
    """About how many inches the widest needs."""
    wide = (sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in name) for name in names)
    return _LETTER * max(wide, default=0)


def key_columns(names: Sequence[str], width: float) -> int:
    if sum(text_width([name]) + 0.33 for name in names) <= width:
        return len(names)
    return max(int(width / (text_width(names) + 0.33)), 1)


def key_height(names: Sequence[str], width: float) -> float:
    return 0.18 * -(-len(names) // key_columns(names, width)) + 0.08


def swatch(colour: str) -> Artist:
    return Patch(facecolor=colour)


def dot(colour: str, marker: str = "o", **options: Any) -> Artist:
    return Line2D([], [], color=colour, marker=marker, linestyle="", **options)


def in_percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda value, _: f"{100 * value:z.4g}%".replace("-", "−"))


def row_names(names: Iterable[object]) -> tuple[list[str], float]:
    """Names cut to length, and the left margin that they need."""
    cut = [short(name, 32 if str(name).isascii() else 24) for name in names]
    return cut, min(text_width(cut), 3.0) + 0.2


def name_rows(axes: Axes, names: Sequence[str]) -> list[Text]:
    """One row for each name, the first at the top. Plain texts draw faster than ticks."""
    axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[])
    beside = offset_copy(axes.get_yaxis_transform(), axes.get_figure(root=True), -5, 0, "points")
    place: dict[str, Any] = {"transform": beside, "ha": "right", "va": "center"}
    return [axes.text(0, row, name, **place) for row, name in enumerate(names)]


def dots_with_intervals(
    axes: Axes, rows: Sequence[dict[str, Any]], name: str, y: np.ndarray, **look: Any
) -> None:
    """The column `name`, with a line from `name_low` to `name_high`."""
    value, low, high = (values(rows, f"{name}{end}") for end in ("", "_low", "_high"))
    axes.hlines(y, low, high, color=look["color"], linewidth=1.2)
    look.setdefault("marker", "o")
    axes.plot(value, y, linestyle="", **look)


def values(rows: Sequence[dict[str, Any]], name: str) -> np.ndarray:
    """A column, with NaN for null."""
    return np.array([row[name] for row in rows], float)
