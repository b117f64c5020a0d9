"""How topics are found."""

from wakeline.settings.section import Section


class TopicSettings(Section):
    """How topics are found."""


PAPER: dict[str, object] = {}
