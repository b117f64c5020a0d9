"""How events and profiles are read."""

from datetime import datetime

from wakeline.settings.section import Section


class InputSettings(Section):
    """How events and profiles are read."""

    events: list[str] = []
    """Files, globs or folders of events (`--events`)."""
    profiles: list[str] = []
    """Files, globs or folders of profiles (`--profiles`)."""
    source: str | None = None
    """The platform that exported the events (`--source`)."""
    since: datetime | None = None
    """Keep events from this time on, in UTC (`--since`)."""
    until: datetime | None = None
    """Keep events before this time, in UTC (`--until`)."""
    where: str | None = None
    """Keep the records for which this Spark SQL condition holds (`--where`)."""
