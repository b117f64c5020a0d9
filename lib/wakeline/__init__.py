"""Cluster users by their behaviour over time, and estimate the topics that quiet users see."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wakeline.collector import without_collection
from wakeline.errors import NotEnoughData, WakelineError

if TYPE_CHECKING:
    from wakeline.api.analysis import analyse
    from wakeline.api.estimators import ExposureEstimator, TrajectoryClusterer
    from wakeline.api.runs import Run, load_run
    from wakeline.api.topic_finder import TopicFinder
    from wakeline.hmm import HMMBank, fit_hmms

__version__ = "0.2.0"
__all__ = [
    "ExposureEstimator",
    "HMMBank",
    "NotEnoughData",
    "Run",
    "TopicFinder",
    "TrajectoryClusterer",
    "WakelineError",
    "analyse",
    "fit_hmms",
    "load_run",
]

# Loaded at first use, which keeps `import wakeline` and `--help` quick.
_HOMES = {
    "ExposureEstimator": "api.estimators",
    "TrajectoryClusterer": "api.estimators",
    "TopicFinder": "api.topic_finder",
    "analyse": "api.analysis",
    "Run": "api.runs",
    "load_run": "api.runs",
    "HMMBank": "hmm",
    "fit_hmms": "hmm",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wakeline' has no attribute {name!r}")
    with without_collection():
        return getattr(import_module(f"wakeline.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
