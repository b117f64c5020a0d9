"""One finding."""

from dataclasses import dataclass
from typing import Literal

Grade = Literal["counted", "firm", "fair", "weak", "untested"]

NOTABLE_SHIFT = 0.2
"""Drift from the training data, from 0 to 1, past which a saved model's results are weak."""


@dataclass(frozen=True)
class Headline:
    claim: str
    detail: str
    grade: Grade
    trust: str
    """The evidence behind the grade."""
