"""A grid of numbers as a chart, for use outside the page."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.colors import to_rgba_array

from wakeline.report.figures.canvas import WIDTH, Chart, Plan, height_for
from wakeline.report.grids import ShadedTable
from wakeline.report.wording import short


def plan(grids: Mapping[str, ShadedTable]) -> Plan:
    return {name: partial(_draw, grid) for name, grid in grids.items()}


def _draw(grid: ShadedTable) -> Chart:
    rows, columns = len(grid.rows), len(grid.columns)
    width = max(WIDTH, 2.4 + 1.1 * columns)
    chart = Chart(grid.title, "", height_for(rows), width, modelled=grid.modelled)
    axes = chart.panel()
    pixels = np.ones((rows, columns, 4))
    axes.set_xticks(range(columns), [heading for heading, _ in grid.columns])
    axes.set_yticks(range(rows), [short(name, 32) for name, _ in grid.rows])
    for row, (name, (_, cells)) in enumerate(zip(axes.get_yticklabels(), grid.rows, strict=True)):
        name.set_fontweight("normal" if cells else "bold")
        for column, (text, colour) in enumerate(cells):
            pixels[row, column] = to_rgba_array(colour)
            axes.text(column, row, text, ha="center", va="center")
    x, y = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(x, y, pixels, edgecolors="white", linewidth=1)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.invert_yaxis()
    axes.set_frame_on(False)
    return chart
