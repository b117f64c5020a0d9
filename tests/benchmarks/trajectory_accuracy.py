"""Trajectory clusters against known groups, beside simple rivals: the mean of three seeds.

    python -m tests.benchmarks.trajectory_accuracy [--data DIR] [--only PATTERN] [--rivals ...]

DIR holds the folders `trolls-labels`, `trolls-text` and `congress`, each with events.parquet and
truth.parquet (user_id, group), and `travel` and `reddit-college`; without it only the simulated
rows run. Wakeline runs on default settings but for those a row names. Rivals are always told k.
The rival `hmmlearn` takes minutes a row, and `sequenzo` needs `pip install sequenzo`.
"""

import argparse
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from tests.benchmarks import trajectory_rivals
from tests.running import population_of
from tests.trajectories import planted
from tests.trajectories.running import analyse, events_of, timed
from wakeline.columns import concatenate
from wakeline.settings import load_settings

SEEDS = range(3)
TROLLS = ["RightTroll", "LeftTroll", "HashtagGamer", "Fearmonger", "NewsFeed"]
RIVALS = {
    "shares": trajectory_rivals.share_k_means,
    "markov": trajectory_rivals.markov_mixture,
    "hmmlearn": trajectory_rivals.hmmlearn_script,
    "sequenzo": trajectory_rivals.optimal_matching,
}
QUICK_RIVALS = ["paper", "shares", "markov"]
NO_TARGET = np.nan
HARD = {
    "close chains, 4 labels": (planted.related_groups, [130] * 3, 4, 0.3),
    "chains of unequal groups, 8 labels": (planted.related_groups, [200, 100, 60, 40], 8, 0.5),
    "chains of varied users, 5 labels": (planted.related_groups, [100] * 4, 5, 0.7, 0.4),
    "HMMs of unequal groups, 3 labels": (planted.random_groups, [150, 100, 60, 40, 30, 20], 3),
    "HMMs of varied users, 5 labels": (partial(planted.random_groups, variety=0.6), [100] * 4, 5),
}


def smallest_group_f1(truth, clusters):
    return planted.best_f1(truth == np.bincount(truth).argmin(), clusters)


def one_cluster(truth, clusters):
    return float(len(set(clusters)) == 1)


def others_ari(truth, clusters):
    others = truth != truth.max()
    return adjusted_rand_score(truth[others], clusters[others])


@dataclass
class Row:
    name: str
    target: float
    make: Callable
    """From a seed to events and each user's group, in order of user id."""
    options: dict = field(default_factory=dict)
    measure: Callable = adjusted_rand_score
    rivals: bool = True


def simulated(generate, *arguments, **options):
    def make(seed):
        sequences, groups = generate(*arguments, seed=seed, **options)
        return events_of(sequences), groups

    return make


def mostly_identical(seed):
    copy = np.random.default_rng(seed).random(150) < 0.2
    return planted.with_others(planted.rhythms([120] * 3, seed=seed), [copy.astype(int)] * 840)


def real(folder, names, seed):
    """The users of these groups who have 100 events or more."""
    events, truth = (pq.read_table(folder / f"{name}.parquet") for name in ("events", "truth"))
    counts = events.group_by("user_id").aggregate([([], "count_all")])
    truth = truth.join(counts, "user_id").filter(pc.field("count_all") >= 100).sort_by("user_id")
    truth = truth.filter(pc.field("group").isin(names)) if names else truth
    groups = np.unique(truth["group"].to_pylist(), return_inverse=True)[1]
    return events.filter(pc.is_in(events["user_id"], truth["user_id"].combine_chunks())), groups


def against_exact(folder, options, seed):
    events, _ = real(folder, None, seed)
    return events, analyse(events, seed, **options).clusters


def at_different_rates(seed):
    """One population that posts in office hours, from once a week to 20 times a day."""
    random = np.random.default_rng(seed)
    sequences, groups = planted.random_groups([600], 4, seed, planted.spread_lengths)
    days = np.exp(random.uniform(np.log(150), np.log(700), len(groups))).astype(int)
    pairs = zip(days, sequences.lengths, strict=True)
    hours = [np.sort(24 * random.integers(0, d, n) + random.uniform(9, 17, n)) for d, n in pairs]
    return timed(sequences, [3600 * each for each in hours]), groups


def newcomers(folder, seed):
    """Users with 5 events by a year before the end, and whether they post over 180 days later."""
    events = pq.read_table(folder / "events.parquet").to_pandas().sort_values("timestamp")
    times, year = events.groupby("user_id")["timestamp"], np.timedelta64(365, "D")
    fifth = events[times.cumcount() == 4].set_index("user_id")["timestamp"].sort_index()
    fifth = fifth[fifth < events["timestamp"].max() - year]
    stays = times.max()[fifth.index] - fifth > np.timedelta64(180, "D")
    return events[events["user_id"].isin(fifth.index)], stays.to_numpy().astype(int)


def stay_auc(truth, clusters):
    """Of ranking users by the share of their cluster who stay."""
    return roc_auc_score(
        truth, (np.bincount(clusters, truth) / np.bincount(clusters).clip(1))[clusters]
    )


def with_later_labels(folder, first, seed):
    """Users' first events, and the shares of their labels in up to three times as many more."""
    events = pq.read_table(folder / "events.parquet").to_pandas().sort_values("timestamp")
    events = events[events.groupby("user_id")["label"].transform("size") >= 2 * first]
    place = events.groupby("user_id").cumcount()
    later = events[(place >= first) & (place < 4 * first)]
    return events[place < first], pd.crosstab(later["user_id"], later["label"], normalize="index")


def explained(shares, clusters):
    """The share of the variance that lies between the clusters (R²)."""
    return shares.groupby(clusters).transform("mean").var().sum() / shares.var().sum()


def rows(data):
    spread = {"lengths": planted.spread_lengths}
    for n in (2, 16, 64):
        one = simulated(planted.random_groups, [600], n, **spread)
        yield Row(f"one population, {n} labels: one cluster", 1, one, {}, one_cluster, False)
    yield Row(
        "one population at many rates: one cluster", 1, at_different_rates, {}, one_cluster, False
    )
    yield Row("two groups, 64 labels", 0.95, simulated(planted.rhythms, [300] * 2, 64, **spread))
    small = simulated(planted.rhythms, [490, 490, 490, 30])
    yield Row("a group of 2%: its F1", 0.9, small, {}, smallest_group_f1)
    yield Row("a group of 2%, 200 landmarks", 0.9, small, {"landmarks": 200}, smallest_group_f1)
    yield Row("70% identical: the others", 0.95, simulated(mostly_identical), {}, others_ari)
    for k in range(2, 9):
        yield Row(f"{k} rhythms", 0.95, simulated(planted.rhythms, [1200 // k] * k))
    for k in (4, 8):
        many = simulated(planted.rhythms, [6000 // k] * k)
        yield Row(f"{k} rhythms, 6,000 users, 200 landmarks", 0.95, many, {"landmarks": 200})
    yield Row("three cohorts of 400, k = 3", 0.85, simulated(planted.cohorts, 400), {"clusters": 3})
    for name, (generate, sizes, *shape) in HARD.items():
        hard = simulated(generate, sizes, *shape)
        yield Row(name, NO_TARGET, hard, rivals=False)
        yield Row(f"{name}, k = {len(sizes)}", NO_TARGET, hard, {"clusters": len(sizes)})
    for n in (2, 16):
        brief = simulated(
            planted.rhythms, [300] * 4, n, lengths=lambda count, _: np.full(count, 10)
        )
        yield Row(
            f"10 events each, 4 rhythms, {n} labels, k = 4", NO_TARGET, brief, {"clusters": 4}
        )
    if data is not None:
        trolls = data / "trolls-labels"
        accounts = partial(real, trolls, TROLLS)
        yield Row("trolls, k = 5", 0.27, accounts, {"clusters": 5})
        yield Row("trolls", NO_TARGET, accounts, rivals=False)
        for most in (1000, 3000):
            options = {"clusters": 5, "max_events": most}
            yield Row(f"trolls, k = 5, latest {most:,}", NO_TARGET, accounts, options, rivals=False)
        tweets = partial(real, data / "trolls-text", TROLLS)
        yield Row("trolls from text, k = 5", 0.42, tweets, {"clusters": 5, "channels": ["topic"]})
        congress = partial(real, data / "congress", ["D", "R"])
        yield Row("congress from text, k = 2", 0.85, congress, {"clusters": 2})
        first = {"clusters": 4, "align": "first", "max_events": 5}
        travel = partial(newcomers, data / "travel")
        yield Row("newcomers' first 5 events, k = 4: who stays", NO_TARGET, travel, first, stay_auc)
        for name, first in [("travel", 10), ("reddit-college", 15)]:
            early = partial(with_later_labels, data / name, first)
            title = f"{name}, first {first} events, k = 4: later labels"
            yield Row(title, NO_TARGET, early, {"clusters": 4}, explained)
        for k in (5, "auto"):
            exact = partial(against_exact, trolls, {"clusters": k})
            name = f"trolls, a fifth as landmarks against exact, k = {k}"
            yield Row(name, 0.9, exact, {"clusters": k, "landmarks": 314}, rivals=False)


def measure(row, seed, chosen):
    events, truth = row.make(seed)
    run, k = (
        analyse(events, seed, **row.options),
        row.options.get("clusters") or int(truth.max()) + 1,
    )
    found = {"Wakeline": run.clusters}
    if row.rivals and chosen:
        users = population_of(events, None, load_settings({"seed": seed})).users.batches()
        reader = run.model.reader
        sequences = reader.read(concatenate(users).sort_by("user_id")).histories.lead
        for name in chosen:
            if name != "paper":
                found[name] = RIVALS[name](sequences, len(reader.lead), k, seed)
            elif sequences.lengths.min() >= 100:
                options = {"clusters": k, "eigenvectors": k, "symbols": reader.lead.name}
                found[name] = analyse(events, seed, "paper", **options).clusters
    scores = {name: row.measure(truth, clusters) for name, clusters in found.items()}
    return [scores.get(name, np.nan) for name in ("Wakeline", *chosen)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", default="", help="run the rows whose name matches this pattern")
    parser.add_argument("--rivals", nargs="*", choices=["paper", *RIVALS], default=QUICK_RIVALS)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    print("| data | target | Wakeline |", *(f"{name} |" for name in arguments.rivals))
    print("| --- " * (3 + len(arguments.rivals)) + "|")
    missed = []
    for row in (row for row in rows(arguments.data) if re.search(arguments.only, row.name)):
        means = np.mean([measure(row, seed, arguments.rivals) for seed in SEEDS], axis=0)
        cells = ["" if np.isnan(value) else f"{value:.3f}" for value in (row.target, *means)]
        print(f"| {row.name} | {' | '.join(cells)} |", flush=True)
        if means[0] < row.target:
            missed.append(row.name)
    if missed:
        raise SystemExit(f"Below target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
