"""What is planted is found, and nothing else."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.trajectories import planted
from tests.trajectories.running import analyse, events_of
from wakeline.errors import NotEnoughData


def found_in(sequences, **options):
    return analyse(events_of(sequences), **options)


@pytest.mark.parametrize(("n_labels", "variety"), [(2, 0), (16, 0), (64, 0), (4, 0.2)])
def test_one_population_of_many_lengths_is_one_cluster(n_labels, variety):
    sequences, _ = planted.random_groups([200], n_labels, 0, planted.spread_lengths, variety)
    run = found_in(sequences)
    assert (run.summary["clusters"], run.summary["chosen_by"]) == (1, "no groups")
    assert "one cluster" in run.results.summary.notes[-1]


def test_clusters_forced_on_one_population_do_not_follow_length():
    sequences, _ = planted.random_groups([300], 16, lengths=planted.spread_lengths)
    run = found_in(sequences, clusters=2)
    assert run.summary["length_share"] < 0.25
    assert not run.summary["separated"]


def test_two_groups_at_64_labels():
    sequences, groups = planted.rhythms([80, 80], 64, lengths=planted.spread_lengths)
    assert adjusted_rand_score(groups, found_in(sequences).clusters) >= 0.95


@pytest.mark.parametrize("options", [{}, {"landmarks": 60}, {"clusters": 4}])
def test_a_group_of_two_percent_is_found(options):
    sequences, groups = planted.rhythms([163, 163, 164, 10])
    assert planted.best_f1(groups == 3, found_in(sequences, **options).clusters) >= 0.9


@pytest.mark.parametrize("crowd", ["copies of a member", "one label only"])
def test_identical_users_do_not_disturb_the_groups(crowd):
    sequences, groups = planted.rhythms([50] * 3)
    lengths = planted.ragged_lengths(350, np.random.default_rng(0))
    others = [np.zeros(n, int) if crowd == "one label only" else sequences[120] for n in lengths]
    clusters = found_in([*sequences, *others]).clusters
    assert adjusted_rand_score(groups, clusters[:150]) >= 0.95
    assert len(set(clusters[150:])) == 1


def test_eight_rhythms_are_counted_unaided():
    sequences, groups = planted.rhythms([40] * 8)
    run = found_in(sequences)
    assert (run.summary["clusters"], run.summary["chosen_by"]) == (8, "gaps")
    assert adjusted_rand_score(groups, run.clusters) >= 0.95


def test_varied_groups_of_unequal_size_are_not_split():
    sequences, groups = planted.random_groups([200, 80, 30], 8, variety=0.3)
    assert adjusted_rand_score(groups, found_in(sequences).clusters) >= 0.95


def test_a_wide_continuum_is_cut_into_segments_and_called_so():
    random = np.random.default_rng(0)
    run = found_in([random.choice(3, 300, p=random.dirichlet([2, 2, 2])) for _ in range(150)])
    assert (run.summary["chosen_by"], run.summary["separated"]) == ("segments", False)
    assert "continuum" in run.results.summary.notes[-1]


def test_a_small_group_does_not_keep_a_wide_continuum_from_being_cut():
    random = np.random.default_rng(0)
    varied = [random.choice(3, 300, p=random.dirichlet([2, 2, 2])) for _ in range(300)]
    bots = [np.arange(300) % 3 * (random.random(300) < 0.95) for _ in range(15)]
    run = found_in([*varied, *bots])
    assert planted.best_f1(np.arange(315) >= 300, run.clusters) == 1
    assert np.bincount(run.clusters).max() < 200
    assert run.summary["chosen_by"] == "segments"


@pytest.mark.parametrize("clusters", ["auto", 3])
def test_a_far_off_user_has_low_confidence_and_no_cluster(clusters):
    sequences, groups = planted.rhythms([30] * 3)
    run = found_in([*sequences, np.full(300, 2)], clusters=clusters)
    confidence = run.users["confidence"].to_numpy()
    assert run.summary["clusters"] == 3
    assert adjusted_rand_score(groups, run.clusters[:-1]) >= 0.95
    assert confidence[-1] < 0.1
    assert np.median(confidence) > 0.95


def test_twenty_identical_users():
    sequences = [[0, 1, 1] * 40] * 20
    assert found_in(sequences).table("clusters")["size"].to_pylist() == [20]
    with pytest.raises(NotEnoughData, match="too alike to form 3 clusters"):
        found_in(sequences, clusters=3)


def test_two_users_and_more_clusters_than_users():
    sequences = [[0, 1] * 60, [0] * 60 + [2] * 60]
    with pytest.raises(NotEnoughData, match=r"at least 10 users .* there are 2"):
        found_in(sequences)
    with pytest.raises(NotEnoughData, match="at least 5 users"):
        found_in(sequences, clusters=5)
    run = found_in(sequences, clusters=2, min_events=100, matrix=True)
    assert sorted(run.clusters) == [0, 1]
    assert np.isfinite(run.table("distances")["log_likelihood"]).sum() == 4


def test_the_three_cohorts():
    sequences, groups = planted.cohorts(100)
    assert adjusted_rand_score(groups, found_in(sequences, clusters=3).clusters) >= 0.85


def test_the_papers_own_findings():
    sequences, groups = planted.cohorts(100)
    pairs = found_in(sequences, preset="paper", matrix=True).table("distances")
    distance = pairs.sort_by([("user_id", "ascending"), ("other_id", "ascending")])["distance"]
    similarity = np.exp(-distance.to_numpy().reshape(300, 300) / 2) * (1 - np.eye(300))
    blocks = similarity.reshape(3, 100, 3, 100).mean(axis=(1, 3))
    dense = np.diag([True, True, False])
    assert blocks[dense].min() > 3 * blocks[~dense].max()

    polarised = found_in(sequences, preset="paper", subset="polarised")
    assert adjusted_rand_score(groups[:200], polarised.clusters) == 1
