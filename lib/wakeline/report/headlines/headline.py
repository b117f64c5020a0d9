"""One finding."""

from dataclasses import dataclass
from typing import Literal

Grade = Literal["counted", "firm", "fair", "weak"]


@dataclass(frozen=True)
class Headline:
    claim: str
    detail: str
    grade: Grade
    trust: str
    """The evidence behind the grade."""
