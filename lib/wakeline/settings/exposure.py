"""How exposure is estimated and evaluated."""

from typing import Annotated, Literal

from pydantic import Field

from wakeline.settings.section import Section


class ExposureSettings(Section):
    """How exposure is estimated and evaluated."""

    estimator: Literal[
        "ensemble",
        "linear",
        "popularity",
        "copy",
        "nearest",
        "conditional_nearest",
        "poisson",
        "paper",
    ] = "ensemble"
    """The estimator that writes the `exposure` table. `paper` is the paper's encoder-decoder."""
    horizon: Annotated[int, Field(ge=2)] | Literal["auto"] = "auto"
    """Exposed means that the topic would come up within this many posts. A number learns from the
    contributors who have that many; `auto` learns from every contributor's posts and states the
    median."""
    threshold: float = Field(0, ge=0, lt=1)
    """A user is active on a topic when its share of their posts is above this."""
    thinning: Literal["matched", "paper"] = "matched"
    """`matched` makes many mock engagers of each contributor, with as many posts and threads as
    real engagers have. `paper` makes one, which posts at the highest rate that an engager can."""
    evaluate: Literal["quick", "all"] = "quick"
    """`all` adds the slow estimators, `poisson` and `paper`, to the `evaluation` table."""
    sample: int = Field(3000, ge=20, le=50_000)
    """The driver trains and evaluates on at most this many contributors, and as many engagers."""


PAPER: dict[str, object] = {"estimator": "paper", "thinning": "paper", "evaluate": "all"}
