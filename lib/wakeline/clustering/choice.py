"""Choosing the number of clusters, against a simulated single population."""

from dataclasses import dataclass, replace

import numpy as np

from wakeline.clustering.distance import Fitted, distances
from wakeline.clustering.fitter import Fitter
from wakeline.clustering.partition import Partition, partitions, stability
from wakeline.clustering.signatures import Signatures
from wakeline.clustering.spectral import Embedding, embed
from wakeline.errors import NotEnoughData

_MOST_LISTED = 10
_SIMULATED_USERS = 300
# Left alone, one pooled model could hold several groups in states that never meet.
_RESTART_CHANCE = 0.02
# Users without gaps between them are cut into segments only if they differ beyond chance by this
# many nats an event, and if chance accounts for little of their variation.
_LARGE_DISTANCE = 0.25
_MOSTLY_REAL = 0.75


@dataclass(frozen=True, eq=False)
class Choice:
    partition: Partition
    real_share: float
    """How much of the variation between users is more than chance."""
    table: list[dict[str, float | int | bool | None]]
    """One row for each number of clusters."""


def choose(
    users: Fitted,
    signatures: Signatures,
    embedding: Embedding,
    points: np.ndarray,
    fitter: Fitter,
    clusters: int | None,
) -> Choice:
    """`clusters` clusters, or as many as the data supports. Users must be in random order."""
    seed, adaptive = fitter.seed, embedding.adaptive
    counts = sorted({*range(1, min(_MOST_LISTED, len(users)) + 1), clusters or 1})
    gap_finder = signatures if adaptive or clusters is None else None
    found, natural = partitions(points, gap_finder, counts, seed)
    real_share = signatures.real_share(np.zeros(len(users), np.int64))

    sample = users.take(np.arange(min(len(users), _SIMULATED_USERS)))
    simulated = single_population(sample, fitter)
    by_chance = _silhouettes(simulated, embedding, [*found], seed)
    if clusters is not None:
        if clusters not in found:
            raise NotEnoughData(
                f"The users are too alike to form {clusters} clusters; lower trajectories.clusters "
                "or set it to auto."
            )
        chosen = found[clusters]
    else:
        assert natural is not None
        chosen = natural
        excess = distances(sample, sample).mean() - distances(simulated, simulated).mean()
        if natural.k == 1 and real_share >= _MOSTLY_REAL and excess >= _LARGE_DISTANCE:
            chosen = max(found.values(), key=lambda partition: partition.silhouette)
        found[chosen.k] = chosen

    stable = stability(points, gap_finder, found, seed)
    spectrum = np.append(1.0, embedding.eigenvalues) if adaptive else embedding.eigenvalues
    table = [
        {
            "k": k,
            "eigengap": float(spectrum[k - 1] - spectrum[k]) if k < len(spectrum) else None,
            "silhouette": partition.silhouette if k > 1 else None,
            "silhouette_by_chance": by_chance.get(k) if k > 1 else None,
            "stability": stable[k] if k > 1 else None,
            "smallest_share": float(np.bincount(partition.labels).min() / len(users)),
            "chosen": k == chosen.k,
        }
        for k, partition in found.items()
    ]
    separated = natural is not None and natural.k >= chosen.k > 1
    return Choice(replace(chosen, separated=separated), real_share, table)


def single_population(users: Fitted, fitter: Fitter) -> Fitted:
    """Users of the same lengths, all drawn from one model of these users, and fitted alike."""
    everyone = np.zeros(len(users), np.int64)
    pooled = fitter.pool(users.sequences, everyone)
    mixing = (1 - _RESTART_CHANCE) * pooled.transition + _RESTART_CHANCE * pooled.start[:, None]
    drawn = replace(pooled, transition=mixing).take(everyone)
    return replace(fitter, engine="numba").fit(drawn.sample(users.sequences.lengths, fitter.seed))


def _silhouettes(users: Fitted, like: Embedding, counts: list[int], seed: int) -> dict[int, float]:
    square = distances(users, users, per_event=like.adaptive)
    rows, weights = np.arange(len(users)), np.full(len(users), 1 / len(users))
    embedding = embed(square, rows, weights, len(like.eigenvalues), like.adaptive)
    found, _ = partitions(embedding.coordinates(square), None, counts, seed, starts=2)
    return {k: partition.silhouette for k, partition in found.items()}
