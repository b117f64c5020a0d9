"""Topics: what was said, what is modelled as seen, and the silence between."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex

from wakeline.report.colours import FAINT, INK, MUTED, ROLES, SILENT, text_on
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
from wakeline.report.results import Results, Row
from wakeline.report.wording import count, percent

_TOPICS = 15
_ENGAGER, _CONTRIBUTOR = ROLES["engager"], ROLES["contributor"]
_SILENCE = LinearSegmentedColormap.from_list("silence", ["#f7f4fc", SILENT, _ENGAGER, "#3d2873"])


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


def _shares(topics: list[Row]) -> Chart:
    chart, axes = _rows_of(topics, FULL)
    y = np.arange(len(topics))
    dots_with_intervals(axes, topics, "share_by_post", y - 0.16, color=INK, marker="s")
    dots_with_intervals(
        axes, topics, "share_by_user", y + 0.16, color=MUTED, markerfacecolor="white"
    )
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
    y = np.arange(len(topics))
    dots_with_intervals(axes, topics, "reach", y - 0.16, color=_ENGAGER)
    dots_with_intervals(axes, topics, "popularity", y + 0.16, color=_CONTRIBUTOR, marker="s")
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
    silent = silent[chosen]
    shown, left = row_names(names[i] for i in chosen)
    width = min(left + 0.95 * silent.shape[1], FULL - 0.1)
    chart = Chart(FULL, 0.6 + ROW * len(chosen))
    axes = chart.panel(left, width, top=0.55, bottom=0.05)
    scale = Normalize(0, 1)
    x, y = (np.arange(size + 1) - 0.5 for size in silent.shape[::-1])
    axes.pcolormesh(x, y, silent, cmap=_SILENCE, norm=scale, edgecolors="white", linewidth=1)
    for (row, column), share in np.ndenumerate(silent):
        colour = text_on(to_hex(_SILENCE(share)))
        axes.text(column, row, f"{share:.0%}", ha="center", va="center", size=7.5, color=colour)
    for column, (cluster, of) in enumerate(run.silence.items()):
        engagers = count(of[names[0]]["engagers"])
        axes.hlines(
            -0.75,
            column - 0.47,
            column + 0.47,
            run.cluster_colours[cluster],
            linewidth=3,
            clip_on=False,
        )
        axes.text(
            column, -1, f"Cluster {cluster}\nn = {engagers}", ha="center", va="bottom", size=7.5
        )
    name_rows(axes, shown)
    axes.set_axis_off()
    return chart
