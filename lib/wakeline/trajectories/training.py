"""Learning the clusters from a bounded sample of the users with enough events."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from wakeline.errors import WakelineError
from wakeline.progress import stage
from wakeline.results.findings import Findings
from wakeline.results.trajectories import TrajectoryTraining
from wakeline.settings import Settings
from wakeline.settings.trajectories import TrajectorySettings
from wakeline.threads import single_threaded
from wakeline.trajectories import tiles
from wakeline.trajectories.changes import ChangeFinder
from wakeline.trajectories.channels.choice import learn_reader
from wakeline.trajectories.channels.preview import (
    TooFewUsers,
    min_events_to_try,
    preview,
    require_users,
)
from wakeline.trajectories.clustering.choice import choose
from wakeline.trajectories.clustering.clusters import Clusters
from wakeline.trajectories.clustering.landmarks import choose_landmarks
from wakeline.trajectories.clustering.methods import method_for
from wakeline.trajectories.clustering.partition import EmbeddedUsers, explained_share
from wakeline.trajectories.clustering.weighting import contributions, weighted
from wakeline.trajectories.fitting import fitters_for
from wakeline.trajectories.habits import Norms, Symbols
from wakeline.trajectories.model import TrajectoryModel
from wakeline.trajectories.sampling import Eligible
from wakeline.trajectories.transport import users_in
from wakeline.users.population import Population
from wakeline.users.topics import JobTopics

_SAMPLED_USERS = 5000
_EXACT_UP_TO = 2500
_USUAL_LANDMARKS = 400
_MOST_LANDMARKS = 10_000

Trained = tuple[TrajectoryModel, Findings[TrajectoryTraining]]


def train(population: Population, settings: Settings, topics: JobTopics) -> Trained:
    *higher, lowest = min_events_to_try(population, settings.trajectories)
    for min_events in higher:
        with suppress(TooFewUsers):
            return _train(population, settings, topics, min_events)
    return _train(population, settings, topics, lowest)


def _train(
    population: Population, settings: Settings, topics: JobTopics, min_events: int
) -> Trained:
    options, findings = settings.trajectories, Findings(None)
    among = population.count(min_events=min_events)
    size = max(_SAMPLED_USERS, _count_landmarks(among, options))

    with stage("Choosing the symbols"):
        seen = preview(population, options, min_events)
        reader = learn_reader(seen, population, settings, topics)
        previewed = reader.read(seen.users).histories
        previewed = previewed.take(previewed.lengths > 1)
        require_users(len(previewed), options, min_events)
        method = method_for(options.method, np.maximum(previewed.lengths, min_events))
        fitters, by_states = fitters_for(previewed, reader.channels, method, settings)
    with stage("Fitting the users' models"):
        eligible = Eligible(population.users, reader, fitters)
        if options.cohort_size:
            drawn = eligible.sample_cohorts(size, options.cohort_size)
        else:
            drawn = eligible.sample(size, among)
        require_users(0 if drawn is None else len(drawn), options, min_events)
        assert drawn is not None
        sampled = users_in(drawn.slice(0, size))
        kept, stand_ins = method.learned_from(sampled.histories)
    with stage("Comparing the users"):
        with single_threaded():
            users, signatures = weighted(sampled.take(kept))
            n_landmarks = _count_landmarks(len(users), options)
            rows, weights = choose_landmarks(users, signatures, n_landmarks, settings.seed)
        landmarks, join = users.take(rows), tiles.Join(method.embedding.per_event, options.engine)
        apart = join.landmark_distances(population.users, drawn.take(kept), landmarks)
        if options.matrix:
            findings.tables["distances"] = join.all_pairs(eligible.everyone(), users.weights)
    with stage("Finding the clusters"), single_threaded():
        embedding = method.embedding.fit(apart, rows, weights, options.eigenvectors)
        sample = EmbeddedUsers(users.histories, embedding.coordinates(apart), signatures, fitters)
        wanted = None if options.clusters == "auto" else options.clusters
        choice = choose(method, users, sample, embedding, wanted)
        labels, mixture = choice.labels, method.mixture(sample, choice.labels)
        if mixture:
            labels = mixture.posterior(sample.histories).argmax(axis=1)
        clusters = Clusters.of(users, sample.points, labels, mixture, fitters)
        changes = ChangeFinder.of(sample.histories, labels, fitters)
        if clusters.by_likelihood and choice.separated:
            changes = changes.refitted(sample.histories, labels, fitters)
        everyone = labels[stand_ins]
        model = TrajectoryModel(
            reader=reader,
            fitters=fitters,
            landmarks=landmarks,
            landmark_clusters=labels[rows],
            embedding=embedding,
            clusters=replace(clusters, shares=np.bincount(everyone) / len(sampled)),
            symbols=Symbols.of(sampled.lead.sequences, everyone, len(reader.lead)),
            norms=Norms.of(sampled.histories, everyone, reader),
            changes=changes,
            numbers=np.argsort(np.argsort(-np.bincount(everyone), kind="stable")),
            retired_below=0,
            paths=options.paths,
        )

    findings.tables["cluster_counts"] = findings.figures["trajectory_counts"] = choice.table
    (chosen,) = choice.table.filter(choice.table["chosen"]).to_pylist()
    names = (channel.name for channel in reader.channels)
    summary = TrajectoryTraining(
        symbol_source=reader.lead.column,
        symbols=reader.lead.names,
        channels=dict(zip(names, contributions(users, labels).tolist(), strict=True)),
        states=fitters.lead.shape[0],
        held_out_by_states=by_states,
        sampled_users=len(sampled),
        landmarks=len(landmarks),
        exact=len(landmarks) == len(users) and len(drawn) <= size and not options.cohort_size,
        placed_by="likelihood" if clusters.by_likelihood else "embedding",
        length_share=explained_share(np.log(sampled.histories.lengths), everyone),
        chosen_by=choice.chosen_by,
        separated=choice.separated,
        real_share=choice.real_share,
        **{name: chosen[name] for name in ("silhouette", "silhouette_by_chance", "stability")},
    )
    return model, findings.summarised(summary)


def _count_landmarks(users: int, options: TrajectorySettings) -> int:
    if options.landmarks == "auto":
        return users if users <= _EXACT_UP_TO else _USUAL_LANDMARKS
    if min(options.landmarks, users) > _MOST_LANDMARKS:
        raise WakelineError(
            f"trajectories.landmarks can be at most {_MOST_LANDMARKS:,}; for the distances of "
            "all pairs, set trajectories.matrix=true."
        )
    return min(options.landmarks, users)
