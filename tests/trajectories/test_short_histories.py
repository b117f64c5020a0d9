"""Studies in which nobody has many events."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.trajectories import planted
from tests.trajectories.running import analyse, events_of, score, timed


def ten(count, _):
    return np.full(count, 10)


def test_groups_with_ten_events_each_are_found_unaided():
    sequences, groups = planted.rhythms([150, 150], lengths=ten)
    events = events_of(sequences)
    run = analyse(events)
    assert [run.summary[n] for n in ("min_events", "clusters", "chosen_by")] == [
        10,
        2,
        "likelihood",
    ]
    assert adjusted_rand_score(groups, run.clusters) >= 0.95
    assert score(events, run).users == run.users


@pytest.mark.slow
@pytest.mark.parametrize(
    "population",
    [planted.random_groups([500], 4, lengths=ten), planted.streaky(500, 0.9, lengths=ten)],
    ids=["an HMM", "streaks"],
)
def test_one_population_with_ten_events_each_is_one_cluster(population):
    assert analyse(events_of(population[0])).summary["clusters"] == 1


def test_groups_that_share_no_label_are_not_taken_for_one_chain():
    groups = np.arange(3).repeat(15)
    sequences = np.random.default_rng(0).integers(0, 2, (len(groups), 12)) + 2 * groups[:, None]
    assert adjusted_rand_score(groups, analyse(events_of(sequences)).clusters) == 1


def test_first_events_are_studied_and_described():
    random = np.random.default_rng(0)
    starts = [[0, 0, 1, 0, 1], [2, 1, 1, 2, 1]]
    sequences = [[*starts[user % 2], *random.integers(0, 3, 200)] for user in range(60)]
    events = events_of(sequences, ["question", "comment", "answer"])
    run = analyse(events, align="first", max_events=5)
    assert adjusted_rand_score(np.arange(60) % 2, run.clusters) == 1
    assert "starts with “question”" in run.table("clusters")["description"][run.clusters[0]].as_py()
    assert analyse(events, max_events=5).summary["clusters"] == 1


def test_ending_unlike_one_began_is_not_called_avoiding_repeats():
    middles = np.random.default_rng(0).integers(2, size=(200, 5))
    run = analyse(events_of([[0, *middle, 1] for middle in middles]), clusters=1)
    assert "repeats" not in run.table("clusters")["description"][0].as_py()


def test_users_who_keep_to_one_label_each_are_told_apart():
    random = np.random.default_rng(0)
    main = np.arange(3).repeat(100)
    sequences = np.tile(main[:, None], 12)
    for user in random.choice(len(main), 60, replace=False):
        sequences[user, -random.integers(1, 4) :] = random.integers(3)
    assert adjusted_rand_score(main, analyse(events_of(sequences), clusters=3).clusters) >= 0.95


def test_the_hours_of_a_few_sittings_do_not_outvote_the_label():
    random = np.random.default_rng(0)
    groups = np.arange(2).repeat(150)
    sequences = (random.random((300, 12)) < np.where(groups, 0.85, 0.15)[:, None]).astype(int)
    sittings = 24 * np.arange(0, 9, 3) + random.uniform(0, 24, (300, 1))
    seconds = 3600 * sittings.repeat(4, axis=1) + 60 * np.arange(12)
    run = analyse(timed(sequences, seconds), clusters=2)
    assert "hour" in run.summary["channels"]
    assert adjusted_rand_score(groups, run.clusters) >= 0.85
