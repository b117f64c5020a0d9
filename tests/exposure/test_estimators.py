"""What every estimator must do, and then what is particular to each."""

import typing
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from tests.exposure.made_up import TOPICS, examples_of, histories_of
from tests.running import stored
from wakeline.exposure.estimators import ESTIMATORS, linear, paper
from wakeline.exposure.estimators.attention.learning import usual_and_freedom
from wakeline.exposure.estimators.contract import activity_and_profile
from wakeline.exposure.estimators.ensemble.panel import Panel
from wakeline.exposure.estimators.ensemble.profile_effect import fit_profile_effect
from wakeline.exposure.estimators.poisson import factorise
from wakeline.exposure.metrics import average_precision, calibration_error, l1
from wakeline.settings.exposure import ExposureSettings

TRAINING = examples_of(histories_of([30] * 90))
TEST = examples_of(histories_of([30] * 70, seed=1), draws=4)
every_estimator = pytest.mark.parametrize("name", ESTIMATORS)


@pytest.fixture(autouse=True)
def _brief_paper_training(monkeypatch):
    monkeypatch.setattr(paper, "_MAX_CHECKS", 6)


@cache
def fitted(name):
    return ESTIMATORS[name].fit(TRAINING, seed=0)


def test_the_setting_offers_every_estimator():
    offered = typing.get_args(ExposureSettings.model_fields["estimator"].annotation)
    assert set(offered) == set(ESTIMATORS)


@every_estimator
def test_gives_a_probability_for_each_user_and_topic(name):
    probability = fitted(name).predict(TEST.mocks)
    assert (probability.shape, probability.dtype) == ((len(TEST.mocks), TOPICS), np.float64)
    assert ((probability >= 0) & (probability <= 1)).all()
    assert fitted(name).predict(TEST.mocks[:0]).shape == (0, TOPICS)


@every_estimator
def test_each_user_is_estimated_on_their_own(name):
    rows = np.array([270, 5, 99])
    alone, together = fitted(name).predict(TEST.mocks[rows]), fitted(name).predict(TEST.mocks)
    np.testing.assert_allclose(alone, together[rows], atol=1e-12)


@every_estimator
def test_the_seed_and_the_saved_state_repeat_the_estimates(name):
    again = stored(ESTIMATORS[name].fit(TRAINING, seed=0))
    np.testing.assert_array_equal(again.predict(TEST.mocks), fitted(name).predict(TEST.mocks))


@pytest.mark.parametrize(
    "name", [name for name in ESTIMATORS if name not in ("copy", "popularity")]
)
def test_finds_the_themes(name):
    silent = ~TEST.mocks.active
    own, popular = (
        np.nanmean(average_precision(fitted(kind).predict(TEST.mocks), TEST.truth, silent))
        for kind in (name, "popularity")
    )
    assert own > popular + 0.15


@pytest.mark.parametrize("name", ["copy", "popularity", "linear", "ensemble", "attention"])
def test_never_contradicts_activity(name):
    assert (fitted(name).predict(TEST.mocks)[TEST.mocks.active] == 1).all()


@pytest.mark.parametrize("name", ["ensemble", "attention"])
def test_the_networks_are_accurate_and_calibrated_also_when_profiles_go_missing(name):
    silent = ~TEST.mocks.active
    for mocks in (TEST.mocks, replace(TEST.mocks, profile=np.zeros_like(TEST.mocks.profile))):
        probability = fitted(name).predict(mocks)
        assert l1(probability, TEST.truth).mean() < 0.02
        assert calibration_error(probability[silent], TEST.truth[silent]) < 0.03


def test_the_network_has_a_say_on_rare_topics_only_if_users_differ_in_them():
    random = np.random.default_rng(0)
    posts = random.integers(1, 40, 700)
    tastes = random.gamma(0.25, 4, (len(posts), 200))
    alike, unlike = (
        usual_and_freedom(random.binomial(posts[:, None], 0.004 * factor), posts)[1]
        for factor in (np.ones_like(tastes), tastes)
    )
    assert (alike == 0).mean() > 0.9
    assert (unlike == 1).mean() > 0.9


def test_neighbours_equal_a_brute_force_search():
    pool, mocks = TRAINING.contributors, TEST.mocks
    distance = cdist(activity_and_profile(mocks), activity_and_profile(pool), "cityblock")
    missed = (mocks.active[:, None] & ~pool.active).sum(axis=2)
    for name, keys in (("nearest", [distance]), ("conditional_nearest", [distance, missed])):
        match = np.lexsort(keys)[:, 0]
        np.testing.assert_array_equal(fitted(name).predict(mocks), pool.active[match])


def test_linear_weights_equal_a_ridge_regression_without_the_topic_itself():
    (weights,) = linear._solve(TRAINING, (5.0,))
    others = np.delete(linear._inputs(TRAINING.mocks), 4, axis=1)
    ridge = Ridge(5.0 * 8, fit_intercept=False).fit(others, TRAINING.truth[:, 4])
    np.testing.assert_allclose(weights[:, 4], np.insert(ridge.coef_, 4, 0), atol=1e-8)


def test_poisson_factors_equal_hpfrec():
    from hpfrec import HPF

    counts = TRAINING.contributors.counts
    user, topic = counts.nonzero()
    cells = pd.DataFrame({"UserId": user, "ItemId": topic, "Count": counts[user, topic]})
    oracle = HPF(k=3, stop_crit="maxiter", maxiter=200, reindex=False, ncores=1, random_seed=1,
                 use_float=False, verbose=False).fit(cells)  # fmt: skip
    users, topics = factorise(counts, 3, seed=0)
    np.testing.assert_allclose(users.mean @ topics.mean.T, oracle.Theta @ oracle.Beta.T, rtol=0.01)


def test_a_mock_gets_no_vote_from_its_own_contributor():
    panel, mocks, source = Panel.of(TRAINING.contributors, 0), TRAINING.mocks[:1], np.array([0])
    activity = panel.activity.copy()
    activity[0] = ~activity[0]

    def seen(panel):
        odds, _ = panel.votes(mocks, panel.lifts(mocks, source), source)
        return [*odds, panel.popularity(1, source)]

    np.testing.assert_array_equal(seen(panel), seen(replace(panel, activity=activity)))


def test_a_profile_that_only_identifies_its_owner_has_no_effect():
    contributors = TRAINING.contributors
    codes = np.arange(len(contributors))[:, None] >> np.arange(7) & 1
    assert abs(fit_profile_effect(contributors)[1]).mean() > 0.3
    assert abs(fit_profile_effect(replace(contributors, profile=codes == 1))[1]).mean() < 0.01
