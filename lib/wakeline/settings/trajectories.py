"""How users are modelled and clustered."""

from wakeline.settings.section import Section


class TrajectorySettings(Section):
    """How users are modelled and clustered."""


PAPER: dict[str, object] = {}
