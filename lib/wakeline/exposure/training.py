"""Sample, thin, fit and evaluate, on the driver."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa

from wakeline.exposure.circulation import Windows
from wakeline.exposure.estimators import ESTIMATORS, Attention, Estimator
from wakeline.exposure.estimators.networks import one_thread
from wakeline.exposure.evaluation import Candidate, evaluate
from wakeline.exposure.horizons import horizon_sensitivity
from wakeline.exposure.labelling import Labelled, label
from wakeline.exposure.metrics import is_exposed
from wakeline.exposure.model import Baseline, ExposureModel
from wakeline.exposure.real_engagers import check_real_engagers, mock_auc, shuffled_lift
from wakeline.exposure.sampling import Sample, prepare, require_enough, sample_users
from wakeline.progress import stage
from wakeline.results.exposure import ExposureTraining, Horizon, ProfileColumns
from wakeline.results.findings import Findings
from wakeline.settings import Settings
from wakeline.threads import single_threaded
from wakeline.users.population import Population
from wakeline.users.topics import JobTopics

_TESTED_ONE_IN = 5
_TEST_DRAWS = 8


def train(
    population: Population, settings: Settings, topics: JobTopics
) -> tuple[ExposureModel, Findings[ExposureTraining], Labelled]:
    require_enough(population, settings)
    labelled = label(population, topics.model)
    with stage("Sampling contributors and engagers"):
        users = sample_users(labelled.population, settings.exposure)
    with stage("Training and testing the estimators"), one_thread() as cores, single_threaded():
        sample = prepare(users, labelled, settings.exposure)
        # Arrow keeps what it needed for the text, and NumPy cannot reuse that.
        pa.default_memory_pool().release_unused()
        # Three long fits end sooner on two cores if they share them than if one waits.
        with ThreadPoolExecutor(cores + (cores > 1)) as pool:
            return *_trained(sample, settings.seed, pool), labelled


def _trained(
    sample: Sample, seed: int, pool: ThreadPoolExecutor
) -> tuple[ExposureModel, Findings[ExposureTraining]]:
    own = ESTIMATORS[sample.settings.estimator]
    control, examples = pool.submit(shuffled_lift, sample, own, seed), sample.examples
    held, horizon = examples.one_in(_TESTED_ONE_IN), _horizon(sample)
    fitting = pool.submit(own.fit, examples, seed)
    candidates = _candidates(sample, held, seed, pool)
    chosen = next(c for c in reversed(candidates) if type(c.estimator) is own)
    final, second = (_at(fit, horizon, sample) for fit in (fitting.result(), chosen.estimator))

    findings = evaluate(candidates, examples.among(held, _TEST_DRAWS), chosen)
    findings.include(horizon_sensitivity(sample, final, second, np.flatnonzero(held)))
    real = findings.include(check_real_engagers(sample, final, second, control.result()))
    summary = ExposureTraining(
        **dict(findings.summary),
        real_engagers=real,
        contributors=len(examples.contributors),
        mocks=len(examples.mocks),
        density=examples.contributors.active.mean(),
        mock_auc=mock_auc(sample),
        profile_columns=ProfileColumns(
            used={column.name: column.kind for column in sample.reader.profile.columns},
            left_out=sample.left_out,
        ),
        test_contributors=held.sum(),
    )
    engagers, probability = sample.engagers, final.predict(sample.engagers)
    baseline = Baseline(
        engagers=len(engagers),
        posts=int(engagers.posts.sum()),
        exposed=int(is_exposed(probability).sum()),
        topic_posts=engagers.counts.sum(axis=0, dtype=np.int64),
    )
    reader = sample.reader if final.reads_words else sample.reader.without_words()
    windows = Windows().learned_from(sample.histories.circulation) if own is Attention else None
    model = ExposureModel(
        replace(reader, windows=windows),
        final,
        sample.rule.latest_posts,
        horizon,
        baseline,
        _learning_variance(
            probability, second.predict(engagers), len(examples.contributors)
        ).tolist(),
    )
    return model, findings.summarised(summary)


def _candidates(
    sample: Sample, held: np.ndarray, seed: int, pool: ThreadPoolExecutor
) -> list[Candidate]:
    """All the estimators that are tested, fitted without the contributors `held`."""
    slow_too, own = sample.settings.evaluate == "all", sample.settings.estimator
    kinds = [kind for name, kind in ESTIMATORS.items() if kind.quick or slow_too or name == own]
    training = sample.examples.among(~held)
    variants = {False: training.without_profiles()}
    if training.mocks.profile.shape[1]:
        variants[True] = training
    fits = [
        (pool.submit(kind.fit, given, seed), profiles)
        for profiles, given in variants.items()
        for kind in kinds
    ]
    return [Candidate(fit.result(), profiles) for fit, profiles in fits]


def _horizon(sample: Sample) -> Horizon:
    asked = sample.settings.horizon
    if isinstance(asked, int):
        return Horizon(posts=asked, low=asked, high=asked, fixed=True, kind="fixed")
    posts = sample.examples.contributors.posts
    low, median, high = np.percentile(posts, [25, 50, 75], method="nearest").tolist()
    kind = asked if sample.settings.estimator == "attention" else "auto"
    return Horizon(posts=median, low=low, high=high, fixed=False, kind=kind)


def _at(estimator: Estimator, horizon: Horizon, sample: Sample) -> Estimator:
    """The other estimators have learned their horizon from the examples."""
    if isinstance(estimator, Attention):
        return replace(
            estimator,
            horizon_kind=horizon.kind,
            horizon=horizon.posts,
            threshold=sample.settings.threshold,
        )
    return estimator


def _learning_variance(final: np.ndarray, second: np.ndarray, contributors: int) -> np.ndarray:
    """From two fits' estimates for the same engagers.

    A topic's level is learned from a sample of contributors, which gives a binomial error. The gap
    between the fits adds the noise of training, and of carrying it over to engagers.
    """
    reach, other = (estimates.sum(axis=0) / max(len(estimates), 1) for estimates in (final, second))
    middle = (reach + other) / 2
    return 1 / contributors + np.square(reach - other) / (middle * (1 - middle)).clip(min=1e-9)
