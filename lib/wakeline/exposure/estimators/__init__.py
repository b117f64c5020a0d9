"""Estimators of exposure. To add one, subclass `Estimator` and list it here and in the settings."""

from typing import Any

from wakeline.exposure.estimators.contract import Estimator, Examples
from wakeline.exposure.estimators.ensemble import Ensemble
from wakeline.exposure.estimators.linear import Linear
from wakeline.exposure.estimators.neighbours import ConditionalNearest, Nearest
from wakeline.exposure.estimators.paper import EncoderDecoder
from wakeline.exposure.estimators.poisson import PoissonFactors
from wakeline.exposure.estimators.trivial import Copy, Popularity

__all__ = ["ESTIMATORS", "Estimator", "Examples", "estimator_from_state"]

_KINDS: tuple[type[Estimator], ...] = (
    Copy,
    Popularity,
    Nearest,
    ConditionalNearest,
    PoissonFactors,
    Linear,
    EncoderDecoder,
    Ensemble,
)
ESTIMATORS = {kind.name: kind for kind in _KINDS}


def estimator_from_state(state: dict[str, Any]) -> Estimator:
    return ESTIMATORS[state["name"]].from_state(state)
