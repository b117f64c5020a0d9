"""A portrait of each cluster: sample sequences, shares over time, and its model."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from wakeline.report.figures.canvas import FULL, Chart, Plan, in_percent, key_height, swatch, values
from wakeline.report.figures.hmm import draw_hmm
from wakeline.report.results import Results, Row
from wakeline.report.wording import short


def plan(run: Results) -> Plan:
    return {f"cluster_{row['cluster']}": partial(_portrait, run, row) for row in run.clusters}


def _portrait(run: Results, cluster: Row) -> Chart:
    legend, groups = run.symbol_groups
    names, colours = [short(name, 30) for name in legend], list(legend.values())
    pooling = np.eye(len(colours))[groups]
    top = key_height(names, FULL - 0.1) + 0.22
    chart = Chart(FULL, 2.15 + top)
    chart.key(zip(names, map(swatch, colours), strict=True), 0.05)

    sequences, over_time = (
        [row for row in run.rows(name) if row["cluster"] == cluster["cluster"]]
        for name in ("trajectory_sequences", "trajectory_over_time")
    )
    _index_plot(
        chart.panel(0.1, 3.4, top, 0.45), [groups[row["symbols"]] for row in sequences], colours
    )
    steps = np.unique(values(over_time, "progress"))
    shares = values(over_time, "share").reshape(len(steps), len(groups)) @ pooling
    _share_plot(chart.panel(4.05, 6.2, top, 0.45), steps, shares, colours)
    axes = chart.panel(6.55, FULL, top, 0)
    draw_hmm(axes, np.array(cluster["transition"]), cluster["emission"] @ pooling, colours)
    axes.set_title("The cluster’s model")
    return chart


def _index_plot(axes: Axes, sequences: list[np.ndarray], colours: list[str]) -> None:
    """A row for each user, ending at their latest event."""
    longest = max(map(len, sequences), default=1)
    pixels = np.ones((max(len(sequences), 1), longest, 4))
    palette = to_rgba_array(colours)
    for row, sequence in enumerate(sorted(sequences, key=np.mean)):
        pixels[row, longest - len(sequence) :] = palette[sequence]
    axes.imshow(pixels, aspect="auto", interpolation="none", extent=(longest, 0, len(pixels), 0))
    axes.hlines(np.arange(1, len(pixels)), 0, longest, "white", linewidth=0.6)
    axes.set(title="Sample users, a row each", xlabel="Events before their latest", yticks=[])
    axes.set_xticks([longest, longest // 2, 0])
    axes.spines["left"].set_visible(False)


def _share_plot(axes: Axes, steps: np.ndarray, shares: np.ndarray, colours: list[str]) -> None:
    padded = np.pad(shares, [(1, 1), (0, 0)], "edge")
    axes.stackplot([0, *steps, 1], padded.T, colors=colours, linewidth=0)
    axes.set(title="Shares over time", xlabel="Each user’s own events", xlim=(0, 1), ylim=(0, 1))
    axes.set_xticks([0, 1], ["first", "last"])
    axes.set_yticks([0, 0.5, 1])
    in_percent(axes.yaxis)
