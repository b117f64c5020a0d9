"""How far what holds for mocks holds for real engagers.

The figure `exposure_real_engagers`, absent where too few can be checked, has `estimator` (the
run's own, and `popularity`), `engagers`, and `average_precision` with its `_low` and `_high`.
"""

from typing import Any

import numpy as np

from wakeline.exposure.estimators import Estimator
from wakeline.exposure.estimators.trivial import Popularity
from wakeline.exposure.evaluation import interval, table_of
from wakeline.exposure.histories import Evidence
from wakeline.exposure.metrics import average_precision
from wakeline.exposure.mocks import some_threads
from wakeline.exposure.sampling import Sample
from wakeline.results.exposure import RealEngagers
from wakeline.results.findings import Findings

_MIN_USERS = 10


class LaterThreads:
    """Hide the later threads of engagers whom no fit has seen, and rank the topics new in them."""

    def __init__(self, sample: Sample) -> None:
        everyone = len(sample.examples.contributors) + np.arange(len(sample.engagers))
        earlier = sample.histories.evidence(some_threads(sample.histories, everyone))
        new = (sample.engagers.counts > 0) & (earlier.counts == 0)
        self.checked = sample.tested[new[sample.tested].any(axis=1)]
        self._earlier, self._new = earlier[self.checked], new[self.checked]
        rivals = Popularity.fit(sample.examples, 0), Popularity(earlier.active.sum(axis=0))
        self.popularity = max(map(self.precision, rivals), key=np.sum)
        """By popularity among contributors or among engagers, whichever does better."""

    def precision(self, estimator: Estimator) -> np.ndarray:
        """Each checked engager's average precision."""
        silent = self._earlier.counts == 0
        return average_precision(estimator.predict(self._earlier), self._new, silent)

    def lift(self, precision: np.ndarray) -> dict[str, Any]:
        return interval("lift", precision - self.popularity, self.checked)


def shuffled_lift(sample: Sample, kind: type[Estimator], seed: int) -> dict[str, Any]:
    """The negative control: the same fit and check, with the posts dealt out to users at random."""
    shuffled = sample.shuffled(seed)
    test = LaterThreads(shuffled)
    return test.lift(test.precision(kind.fit(shuffled.examples, seed)))


def check_real_engagers(
    sample: Sample, final: Estimator, second: Estimator, shuffled: dict[str, Any]
) -> Findings[RealEngagers]:
    """`second` is another fit of the same kind, and `shuffled` is from `shuffled_lift`."""
    test = LaterThreads(sample)
    own = test.precision(final)
    figure = {
        name: interval("average_precision", precision, test.checked)
        for name, precision in ((final.name, own), ("popularity", test.popularity))
    }
    lift, noise, margin = test.lift(own), None, None
    is_enough = len(test.checked) >= _MIN_USERS
    if is_enough and shuffled["lift_high"] is not None:
        noise = abs(lift["lift"] - test.lift(test.precision(second))["lift"])
        margin = lift["lift_low"] - noise - max(shuffled["lift_high"], 0)
    summary = RealEngagers(
        sampled=len(sample.tested),
        checked=len(test.checked),
        average_precision=figure[final.name]["average_precision"],
        popularity=figure["popularity"]["average_precision"],
        **lift,
        training_noise=noise,
        shuffled_lift=shuffled["lift"],
        shuffled_lift_high=shuffled["lift_high"],
        margin=margin,
    )
    rows = [{"estimator": n, "engagers": len(test.checked)} | row for n, row in figure.items()]
    return Findings(
        summary, figures={"exposure_real_engagers": table_of(rows)} if is_enough else {}
    )


def mock_auc(sample: Sample) -> float | None:
    """The cross-validated AUC of a classifier between real engagers and one mock each."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    if len(sample.engagers) < 2 * _MIN_USERS:
        return None
    mocks = sample.examples.mocks[: len(sample.examples.contributors)]
    inputs = np.vstack([_appearance(mocks), _appearance(sample.engagers)])
    real = np.arange(len(inputs)) >= len(mocks)
    classifier = LogisticRegression(C=0.3, solver="newton-cg")
    return float(cross_val_score(classifier, inputs, real, scoring="roc_auc", cv=3).mean())


def _appearance(users: Evidence) -> np.ndarray:
    sizes = (np.log(users.posts), np.log(users.threads), users.threads == 1)
    return np.column_stack([*sizes, users.active, users.traits, users.profile])
