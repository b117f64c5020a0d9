"""Problems that the user can fix. The command line prints them without a traceback."""


class WakelineError(ValueError):
    """A mistake in the input, the settings or the set-up; the message says what to change."""


class NotEnoughData(WakelineError):
    """One analysis lacks what it needs, so `run` may carry on with the other."""


class NoEvents(WakelineError):
    """No event was accepted. The source's account of its records may know why."""
