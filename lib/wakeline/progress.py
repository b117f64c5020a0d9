"""Stage-by-stage progress. The command line shows it; from Python, enable logging to see it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

log = logging.getLogger("wakeline")


@dataclass
class Watcher:
    """Keeps the seconds that each stage took; subclasses act when one begins."""

    timings: dict[str, float] = field(default_factory=dict)
    before_stage: Callable[[], None] | None = None
    """May raise, to stop the job."""

    def begin(self, name: str) -> None:
        log.debug("%s ...", name)

    def end(self, name: str, seconds: float) -> None:
        self.timings[name] = round(self.timings.get(name, 0.0) + seconds, 3)
        log.info("%s (%.1f s)", name, seconds)


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def current_watcher() -> Watcher:
    return _watcher.get() or Watcher()


@contextmanager
def watching(watcher: Watcher) -> Iterator[Watcher]:
    token = _watcher.set(watcher)
    try:
        yield watcher
    finally:
        _watcher.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Mark a step that a user may wait for. Its time leaves out any stage within it."""
    watcher = current_watcher()
    if watcher.before_stage:
        watcher.before_stage()
    watcher.begin(name)
    began, counted = time.perf_counter(), sum(watcher.timings.values())
    yield
    within = sum(watcher.timings.values()) - counted
    watcher.end(name, max(time.perf_counter() - began - within, 0))
