"""Topics: what was said, what is modelled as seen, and the silence between."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from wakeline.report.colours import FAINT, INK, MUTED, ROLES, SILENT
from wakeline.report.figures.canvas import (
    FULL,
    HALF,
    ROW,
    Chart,
    Plan,
    dot,
    dots_with_intervals,
    in_percent,
    name_rows,
    row_names,
    swatch,
    values,
)
from wakeline.report.figures.grid import grid
from wakeline.report.results import Results, Row
from wakeline.report.wording import percent

_TOPICS = 15
_ENGAGER, _CONTRIBUTOR = ROLES["engager"], ROLES["contributor"]
_SILENCE = ("#f7f4fc", SILENT, _ENGAGER)


def plan(run: Results) -> Plan:
    charts: Plan = {}
    if run.topics:
        charts["topic_shares"] = partial(_shares, run.top_topics("share_by_post", _TOPICS))
    if silent := run.top_topics("silent_share", _TOPICS):
        charts["silent_topics"] = partial(_silent, silent)
    if compared := run.top_topics("difference"):
        charts["reach"] = partial(_reach, compared)
        charts["reach_differences"] = partial(_differences, compared)
    if len(run.silence) > 1 and silent:
        charts["silence"] = partial(_silence, run)
    return charts


def _rows_of(topics: list[Row], width: float, top: float = 0.3) -> tuple[Chart, Axes]:
    names, left = row_names(row["topic"] for row in topics)
    left = min(left, width / 2)
    chart = Chart(width, top + 0.5 + ROW * max(len(topics), 4))
    axes = chart.panel(left, width - 0.25, top=top)
    name_rows(axes, names)
    axes.grid(axis="x")
    in_percent(axes.xaxis)
    return chart, axes


def _paired(axes: Axes, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Heights for two dots in each row, with stripes that keep the pairs together."""
    across = axes.get_yaxis_transform()
    boxes = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(0, rows, 2)]
    stripes = PolyCollection(boxes, transform=across, facecolors="#f5f6f8", zorder=0)
    axes.add_collection(stripes, autolim=False)
    return np.arange(rows) - 0.18, np.arange(rows) + 0.18


def _shares(topics: list[Row]) -> Chart:
    chart, axes = _rows_of(topics, FULL)
    upper, lower = _paired(axes, len(topics))
    dots_with_intervals(axes, topics, "share_by_post", upper, color=INK, marker="s")
    dots_with_intervals(axes, topics, "share_by_user", lower, color=MUTED, markerfacecolor="white")
    axes.set(xlim=(0, None), xlabel="Share of posts on the topic (observed)")
    key = {
        "By post: every post counts once": dot(INK, "s"),
        "By user: every user counts once": dot(MUTED, markerfacecolor="white"),
    }
    chart.key(key.items(), axes.get_position().x0 * FULL)
    return chart


def _silent(topics: list[Row]) -> Chart:
    chart, axes = _rows_of(topics, FULL)
    y, active, silent = (
        np.arange(len(topics)),
        *(values(topics, n) for n in ("active_share", "silent_share")),
    )
    axes.hlines(y, 0, silent, color=SILENT, linewidth=10)
    axes.hlines(y, silent, silent + active, color=_ENGAGER, linewidth=10)
    for row, share in enumerate(silent):
        if share > 0.06:
            axes.text(0.006, row, percent(share), va="center", size=7.5)
    axes.set(xlim=(0, 1), xlabel="Share of engagers")
    key = {"Exposed but silent (modelled)": SILENT, "Posted on it (observed)": _ENGAGER}
    chart.key([(name, swatch(c)) for name, c in key.items()], axes.get_position().x0 * FULL)
    return chart


def _extremes(compared: list[Row]) -> list[Row]:
    """Those that differ most, in each direction."""
    each = _TOPICS // 2
    return compared if len(compared) <= 2 * each else compared[:each] + compared[-each:]


def _reach(compared: list[Row]) -> Chart:
    chart = Chart(HALF, 0.8 + ROW * (_TOPICS - 1))
    axes = chart.panel(0.7, HALF - 0.25, top=0.15)
    popularity, reach = values(compared, "popularity"), values(compared, "reach")
    axes.plot([0, 1], [0, 1], color=FAINT, linestyle="--", linewidth=1)
    axes.plot(popularity, reach, "o", color=_ENGAGER, alpha=0.6, markeredgewidth=0, clip_on=False)
    end = min(1.05 * max(popularity.max(), reach.max(), 0.01), 1)
    axes.set(xlim=(0, end), ylim=(0, end), xlabel="Popularity among contributors (observed)")
    axes.set_ylabel("Reach among engagers (modelled)")
    in_percent(axes.xaxis, axes.yaxis)
    return chart


def _differences(compared: list[Row]) -> Chart:
    topics = _extremes(compared)
    chart, axes = _rows_of(topics, HALF)
    upper, lower = _paired(axes, len(topics))
    dots_with_intervals(axes, topics, "reach", upper, color=_ENGAGER)
    dots_with_intervals(axes, topics, "popularity", lower, color=_CONTRIBUTOR, marker="s")
    if len(topics) < len(compared):
        axes.axhline(len(topics) / 2 - 0.5, color=FAINT, linewidth=0.8)
    axes.set(xlim=(0, None), xlabel="Share of the group")
    key = {"Engagers’ reach": dot(_ENGAGER), "Contributors’ popularity": dot(_CONTRIBUTOR, "s")}
    chart.key(key.items(), 0.9)
    return chart


def _silence(run: Results) -> Chart:
    """The topics on which clusters differ most."""
    names = [row["topic"] for row in run.topics]
    silent = np.array([[of[n]["silent_share"] for of in run.silence.values()] for n in names])
    chosen = np.argsort(-np.ptp(silent, axis=1), kind="stable")[:_TOPICS]
    heading = "Cluster {cluster}\nn = {engagers:,}\n{mean_posts:.1f} posts"
    headings = [(heading.format(**of[names[0]]), run.colour_of(c)) for c, of in run.silence.items()]
    texts = [[percent(share) for share in row] for row in silent[chosen]]
    return grid([names[i] for i in chosen], headings, silent[chosen], texts, _SILENCE)
