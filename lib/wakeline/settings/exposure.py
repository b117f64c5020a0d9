"""How exposure is estimated and evaluated."""

from wakeline.settings.section import Section


class ExposureSettings(Section):
    """How exposure is estimated and evaluated."""


PAPER: dict[str, object] = {}
