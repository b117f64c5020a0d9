"""A shaded table, with a column for each cluster."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex

from wakeline.report.colours import FAINT, INK, text_on
from wakeline.report.figures.canvas import FULL, ROW, Chart, name_rows, row_names

GREYS = ("#f5f6f8", FAINT, INK)
_WIDEST_COLUMN = 1.9


def grid(
    rows: Sequence[str],
    columns: Sequence[tuple[str, str]],
    shares: np.ndarray,
    texts: Sequence[Sequence[str]],
    shades: Sequence[str] = GREYS,
) -> Chart:
    """`columns` has each heading and its colour. A row whose shares are all NaN is a subheading."""
    names, left = row_names(rows)
    left = max(left, 1.2)
    top = 0.15 + 0.15 * max(heading.count("\n") + 1 for heading, _ in columns)
    chart = Chart(FULL, top + 0.05 + ROW * (len(rows) + 0.2))
    right = min(left + _WIDEST_COLUMN * len(columns), FULL - 0.05)
    axes = chart.panel(left, right, top=top, bottom=0.05)
    size = 8.5 if len(columns) < 7 else 7
    shade = LinearSegmentedColormap.from_list("shades", list(shades))
    x, y = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
    axes.pcolormesh(x, y, shares, cmap=shade, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for row, column in np.argwhere(~np.isnan(shares)):
        colour = text_on(to_hex(shade(shares[row, column])))
        axes.text(
            column, row, texts[row][column], ha="center", va="center", size=size, color=colour
        )
    colours = [colour for _, colour in columns]
    axes.hlines([-0.7] * len(columns), x[:-1] + 0.02, x[1:] - 0.02, colours, lw=3, clip_on=False)
    for column, (heading, _) in enumerate(columns):
        axes.text(column, -0.95, heading, ha="center", va="bottom", size=size)
    for name, is_heading in zip(name_rows(axes, names), np.isnan(shares).all(axis=1), strict=True):
        name.set_fontweight("bold" if is_heading else "normal")
    axes.set_axis_off()
    return chart
