"""How much the horizon decides.

The figure `exposure_horizon` has `horizon`, `contributors` (held out, with that many posts), and
the engagers' `active_share`, `exposed_share` and `mean_probability`.
"""

import numpy as np
from scipy.special import expit

from wakeline.exposure.estimators import Attention, Estimator
from wakeline.exposure.estimators.calibration import fit_platt_scaling, log_odds
from wakeline.exposure.estimators.contract import chunks
from wakeline.exposure.evaluation import table_of
from wakeline.exposure.histories import Evidence
from wakeline.exposure.metrics import is_exposed
from wakeline.exposure.sampling import Sample
from wakeline.results.findings import Findings

_MIN_USERS = 10
_SHARES_OF_LATEST_POSTS = (0.1, 0.15, 0.25, 0.5, 0.75, 1.0)
_MOCKS = 400


def horizon_sensitivity(
    sample: Sample, final: Estimator, tested: Estimator, held: np.ndarray
) -> Findings[None]:
    """The engagers' exposure at other horizons. `tested` has not seen the contributors `held`."""
    engagers, latest_posts = sample.engagers, sample.thinning.rule.latest_posts
    if len(engagers) < _MIN_USERS:
        return Findings(None)
    horizons = sorted({max(round(share * latest_posts), 2) for share in _SHARES_OF_LATEST_POSTS})

    def long_enough(horizon: int) -> np.ndarray:
        return held[sample.histories.lengths[held] >= horizon]

    if isinstance(final, Attention):
        horizons = sorted({*horizons, final.horizon})
        parts = (final.at_horizons(engagers[rows], horizons) for rows in chunks(len(engagers)))
        totals = list(np.sum([_totals(part) for part in parts], axis=0))
    else:
        horizons = [horizon for horizon in horizons if len(long_enough(horizon)) >= _MIN_USERS]
        estimates = tested.predict(engagers)
        totals = [
            _totals(_rescaled(estimates, sample, tested, long_enough(h), h)) for h in horizons
        ]
    rows = [
        {
            "horizon": horizon,
            "contributors": len(long_enough(horizon)),
            "active_share": engagers.active.mean(),
            "exposed_share": exposed / engagers.active.size,
            "mean_probability": probability / engagers.active.size,
        }
        for horizon, (exposed, probability) in zip(horizons, totals, strict=True)
    ]
    return Findings(None, figures={"exposure_horizon": table_of(rows)} if rows else {})


def _totals(probability: np.ndarray) -> np.ndarray:
    """Over users and topics, the last two axes: the exposed cells, and the sum of probabilities."""
    return np.stack([is_exposed(probability), probability], axis=-1).sum(axis=(-3, -2))


def _rescaled(
    estimates: np.ndarray, sample: Sample, estimator: Estimator, users: np.ndarray, horizon: int
) -> np.ndarray:
    """Estimates for one horizon, scaled to fit these contributors' last `horizon` posts."""
    histories, engagers = sample.histories, sample.engagers
    source, draws = histories.latest(users, horizon), _MOCKS // len(users) + 1
    mocks = histories.evidence(sample.thinning.mocks(histories, source, draws))
    truth = np.tile(histories.evidence(source).active, (draws, 1))
    scores = _scores(estimator.predict(mocks), mocks, horizon)
    *slopes, intercept = fit_platt_scaling(scores[~mocks.active], truth[~mocks.active])
    rescaled = expit(_scores(estimates, engagers, horizon) @ slopes + intercept)
    return np.where(engagers.active, 1, rescaled * (engagers.posts < horizon)[:, None])


def _scores(probability: np.ndarray, users: Evidence, horizon: int) -> np.ndarray:
    """Users × topics × 3: the log-odds, the user's mean log-odds, and the posts still to come.

    The mean has a slope of its own, because it mostly reflects a guess at the history's length.
    """
    odds, silent = log_odds(probability), ~users.active
    level = (odds * silent).sum(axis=1) / silent.sum(axis=1).clip(min=1)
    to_come = np.log((horizon - users.posts).clip(min=1) / horizon)
    return np.stack(np.broadcast_arrays(odds, level[:, None], to_come[:, None]), axis=-1)
