"""How the users fall into clusters, and how the clusters relate to other things."""

from functools import partial

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from wakeline.report.colours import CLUSTERS, DARK_CLUSTERS, FAINT, INK, MUTED, POOLED
from wakeline.report.figures.canvas import FULL, HALF, Chart, Plan, dot, key_height, values
from wakeline.report.figures.grid import grid
from wakeline.report.results import Results
from wakeline.report.wording import count, percent, short

_SIDE = 3.5
_PROFILE_FIELDS = (2, 4)


def plan(run: Results) -> Plan:
    charts = {
        "similarity": ("trajectory_similarity", _similarity),
        "spectral": ("trajectory_embedding", _spectral),
        "cluster_counts": ("trajectory_counts", _counts),
        "cluster_profiles": ("cluster_profiles", _profiles),
        "movement": ("movement_flows", _movement),
    }
    return {name: partial(draw, run) for name, (table, draw) in charts.items() if run.has(table)}


def _similarity(run: Results) -> Chart:
    rows = run.rows("trajectory_similarity")
    matrix, n = values(rows, "similarity"), len(rows)
    chart = Chart(HALF, _SIDE + 0.45)
    axes = chart.panel(0.3, 0.3 + _SIDE, top=0.3, bottom=0.15)
    shades = LinearSegmentedColormap.from_list("similarity", ["white", FAINT, INK])
    darkest = np.quantile(matrix, 0.99) or matrix.max() or 1
    image = axes.imshow(
        matrix, shades, vmin=0, vmax=darkest, interpolation="none", extent=(0, n, n, 0)
    )
    clusters, starts, sizes = np.unique(
        values(rows, "cluster"), return_index=True, return_counts=True
    )
    colours, edge = (
        [run.colour_of(cluster) for cluster in clusters],
        np.full(len(starts), -0.015 * n),
    )
    for lines in (axes.hlines, axes.vlines):
        lines(edge, starts, starts + sizes, colours, linewidth=5, clip_on=False)
    for cluster, start, size in zip(clusters, starts, sizes, strict=True):
        if size > 0.03 * n:
            axes.text(start + size / 2, -0.035 * n, f"{cluster:.0f}", ha="center", va="bottom")
    axes.set(xlim=(0, n), ylim=(n, 0))
    axes.set_axis_off()
    scale = chart.panel(0.42 + _SIDE, 0.52 + _SIDE, top=1.3, bottom=1.15)
    bar = chart.colorbar(image, scale, ticks=[0, darkest], format="%.2f")
    bar.set_label("Similarity", labelpad=-12)
    return chart


def _spectral(run: Results) -> Chart:
    rows = run.rows("trajectory_embedding")

    def look(cluster: int) -> tuple[str, str]:
        colour = run.colour_of(cluster)
        return colour, "s" if colour in DARK_CLUSTERS else "o"

    key = {f"Cluster {row['cluster']}": dot(*look(row["cluster"])) for row in run.clusters}
    chart = Chart(HALF, _SIDE + 0.45)
    axes = chart.panel(0.7, HALF - 0.1, top=key_height([*key], HALF - 0.3) + 0.05)
    cluster, x, y = (values(rows, name) for name in ("cluster", "x", "y"))
    numbers, sizes = np.unique(cluster, return_counts=True)
    size = 3.5 if len(rows) > 400 else 5
    # The small clusters go on top.
    for number in numbers[np.argsort(-sizes, kind="stable")]:
        own, (colour, marker) = cluster == number, look(number)
        axes.plot(x[own], y[own], marker, color=colour, markersize=size, mew=0, alpha=0.75)
    axes.set(xlabel="First spectral coordinate", ylabel="Second spectral coordinate")
    chart.key(key.items(), 0.3)
    return chart


def _counts(run: Results) -> Chart:
    rows = sorted(run.rows("trajectory_counts"), key=lambda row: row["k"])
    k, chosen = values(rows, "k"), next(row["k"] for row in rows if row["chosen"])
    chart = Chart(FULL, 2.1)
    for place, name in enumerate(("silhouette", "stability", "eigengap")):
        axes = chart.panel(place * FULL / 3 + 0.45, (place + 1) * FULL / 3 - 0.15, top=0.3)
        axes.axvspan(chosen - 0.3, chosen + 0.3, color=POOLED, linewidth=0)
        axes.plot(k, values(rows, name), color=INK, marker="o", clip_on=False)
        if name == "silhouette":
            chance = values(rows, "silhouette_by_chance")
            lines = axes.plot(k, chance, color=MUTED, linestyle="--", linewidth=1)
            axes.legend(
                lines, ["by chance"], loc="lower right", bbox_to_anchor=(1, 1), handlelength=2
            )
        axes.set(title=name.capitalize(), xlabel="Number of clusters", xlim=(0.5, k.max() + 0.5))
        axes.set_ylim(min(axes.get_ylim()[0], 0), None if name == "eigengap" else 1.02)
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    return chart


def _profiles(run: Results) -> Chart:
    broken_down = {row["cluster"] for row in run.rows("cluster_profiles")}
    numbers = sorted(broken_down, key=lambda c: (run.colour_of(c) == POOLED, c))[: len(CLUSTERS)]
    names: list[str] = []
    shares = []
    related = sum(map(bool, run.profile_fields.values()))
    for field, association in list(run.profile_fields.items())[
        : np.clip(related, *_PROFILE_FIELDS)
    ]:
        rows = [row for row in run.rows("cluster_profiles") if row["field"] == field]
        users = {(row["place"], row["cluster"]): row["users"] for row in rows}
        places = dict(sorted({row["place"]: row["value"] for row in rows}.items()))
        counts = np.array([[users.get((place, c), 0) for c in numbers] for place in places])
        names += [f"{short(field, 20)} (V = {association:.1f})"]
        names += ["other values" if value is None else value for value in places.values()]
        shares += [np.full(len(numbers), np.nan), *(counts / counts.sum(axis=0).clip(min=1))]
    texts = [[percent(share) if share > 0 else "–" for share in row] for row in shares]
    headings = [(f"Cluster {number}", run.colour_of(number)) for number in numbers]
    return grid(names, headings, np.array(shares), texts)


def _movement(run: Results) -> Chart:
    flows = {(row["from_cluster"], row["to_cluster"]): row for row in run.rows("movement_flows")}
    before = [*sorted({start for start, _ in flows if start is not None})[: len(CLUSTERS)], None]
    now = [*(row["cluster"] for row in run.clusters), None]
    users = np.array([[flows.get((b, n), {}).get("users", 0) for n in now] for b in before])

    def text(start: int | None, end: int | None) -> str:
        flow = flows.get((start, end))
        if flow is None:
            return ""
        noise = None if start == end else flow["expected_by_noise"]
        return count(flow["users"]) + ("" if noise is None else f" ({count(noise)})")

    return grid(
        ["New in this run" if start is None else f"Was in cluster {start}" for start in before],
        [
            ("Gone", POOLED) if n is None else (f"Now in\ncluster {n}", run.colour_of(n))
            for n in now
        ],
        users / users.sum(axis=1, keepdims=True).clip(min=1),
        [[text(start, end) for end in now] for start in before],
    )
