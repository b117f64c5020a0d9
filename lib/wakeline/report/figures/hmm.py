"""A hidden Markov model as a diagram. Points in the plane are complex numbers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from wakeline.report.colours import MUTED

_LEAST_CHANCE = (0.005, 0.05)
_MOST_LABELLED_STATES = 4
_HOLE = 0.42


def draw_hmm(axes: Axes, transition: np.ndarray, emission: np.ndarray, colours: list[str]) -> None:
    """Each state is a ring of what it emits; an arrow is as thick as its step is likely."""
    n = len(transition)
    # Clockwise from the bottom left, standing on one side of the polygon.
    centres = -1j * np.exp(-2j * np.pi * (np.arange(n) + 0.5) / n) * (n > 1)
    radius = min(0.4, 1.4 / n)
    _rings(axes, centres, radius, emission, colours)

    curves, widths = [], []
    # A state that is rarely left still shows its main way out.
    least = np.clip((1 - transition.diagonal()) / 3, *_LEAST_CHANCE)
    for start, end in np.argwhere(transition >= least[:, None]):
        if start == end:
            curve, label_at = _loop(centres[start], -1 if centres[start].real < -0.1 else 1, radius)
        else:
            curve, label_at = _arc(centres[start], centres[end], radius)
        curves.append(curve)
        widths.append(0.5 + 2 * transition[start, end])
        if n <= _MOST_LABELLED_STATES:
            text = f"{transition[start, end]:.2f}".removeprefix("0")
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
            axes.text(
                label_at.real, label_at.imag, text, ha="center", va="center", size=7, bbox=box
            )
    axes.add_collection(
        LineCollection([_xy(c[:-1]) for c in curves], colors=MUTED, linewidths=widths)
    )
    axes.add_collection(PolyCollection([_xy(_head(c)) for c in curves], facecolors=MUTED))

    low, high = centres.imag.min() - radius - 0.12, centres.imag.max() + radius + 0.12
    middle, half = (low + high) / 2, max((high - low) / 2, 1.2)
    axes.set(xlim=(-2.1, 2.1), ylim=(middle - half, middle + half))
    axes.set_aspect("equal", anchor="N")
    axes.set_axis_off()


def _rings(
    axes: Axes, centres: np.ndarray, radius: float, emission: np.ndarray, colours: list[str]
) -> None:
    slices = []
    for state, (centre, shares) in enumerate(zip(centres, emission, strict=True)):
        for end, share in zip(np.cumsum(shares), shares, strict=True):
            turns = np.linspace(end - share, end, 2 + int(48 * share))
            rim = 1j * radius * np.exp(-2j * np.pi * turns)
            slices.append(_xy(centre + np.concatenate([rim, _HOLE * rim[::-1]])))
        axes.text(centre.real, centre.imag, str(state), ha="center", va="center_baseline", size=7)
    axes.add_collection(PolyCollection(slices, facecolors=colours * len(centres), linewidths=0))


def _arc(start: complex, end: complex, radius: float) -> tuple[np.ndarray, complex]:
    """Bowed to its left, so that the way back runs clear of it."""
    t = np.linspace(0, 1, 40)
    curve = start + (end - start) * (t + 0.42j * t * (1 - t))
    curve = curve[np.minimum(abs(curve - start), abs(curve - end)) > 1.08 * radius]
    return curve, curve[len(curve) * 2 // 5]


def _loop(centre: complex, side: float, radius: float) -> tuple[np.ndarray, complex]:
    ring = 1.25 + 0.5 * np.exp(1j * np.linspace(-2.15, 2.2, 18))
    return centre + side * radius * ring, centre + side * (1.75 * radius + 0.24)


def _head(curve: np.ndarray) -> np.ndarray:
    heading = (curve[-1] - curve[-3]) / abs(curve[-1] - curve[-3])
    return curve[-1] + heading * np.array([0.03, -0.13 + 0.07j, -0.13 - 0.07j])


def _xy(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])
