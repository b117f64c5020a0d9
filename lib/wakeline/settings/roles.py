"""How users are divided into lurkers, engagers and contributors."""

from typing import Literal, Self

from pydantic import Field, model_validator

from wakeline.settings.section import Section


class RoleSettings(Section):
    """How users are divided into lurkers, engagers and contributors."""

    method: Literal["rate", "rank"] = "rate"
    """`rate` uses the thresholds below. `rank` moves them to where 90% of users are lurkers, 9%
    engagers and 1% contributors; users with equal rates share a role."""
    lurker_rate: float = Field(0.005, ge=0)
    """A lurker posts at most this often a day."""
    engager_rate: float = Field(0.1, gt=0)
    """An engager posts at most this often a day, and a contributor more."""
    min_span_days: float = Field(200, gt=0)
    """The time from a user's first post to their last counts as at least this long."""
    latest_posts: int = Field(200, ge=1, le=10_000)
    """Rates and exposure use this many of each user's latest posts."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lurker_rate >= self.engager_rate:
            raise ValueError("lurker_rate must be below engager_rate")
        return self


PAPER: dict[str, object] = {"min_span_days": 1}
