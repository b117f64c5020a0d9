"""Who changed and when, and who is unusual."""

import numpy as np
import pytest

from tests.trajectories import planted
from tests.trajectories.running import analyse, events_of, score
from wakeline.settings.simulate import SimulationSettings
from wakeline.simulate import simulate


def changes_in(run):
    changes = run.table("changes").to_pandas()
    minutes = changes["timestamp"].astype("int64") // 60_000_000
    return changes.assign(user=changes["user_id"].str[1:].astype(int), event=minutes)


@pytest.fixture(scope="module")
def switched():
    sequences, groups, switches = planted.switching([100] * 3)
    return groups, switches, analyse(events_of(sequences))


def test_switches_are_found_and_dated(switched):
    groups, switches, run = switched
    changes = changes_in(run)
    near = (switches[changes["user"]] > 0) & (
        abs(changes["event"] - switches[changes["user"]]) <= 10
    )
    assert near.sum() >= 0.9 * (switches > 0).sum()
    assert (switches[changes["user"].drop_duplicates()] > 0).sum() >= 0.95 * len(changes)
    assert run.summary["changed_users"] == changes["user"].nunique()
    cluster_of = [np.bincount(run.clusters[groups == group]).argmax() for group in range(3)]
    assert (changes["from_cluster"] == np.take(cluster_of, groups[changes["user"]]))[near].all()


def test_switches_are_found_among_many_labels():
    sequences, _, switches = planted.switching([200] * 4, 16)
    changes = changes_in(analyse(events_of(sequences)))
    errors = abs(changes["event"] - switches[changes["user"]])
    assert (errors <= 10).sum() >= 0.9 * (switches > 0).sum()


def test_a_spell_of_other_behaviour_is_two_changes(switched):
    spell = [*[0] * 50, *[1] * 50, *[0, 1] * 50, *[1] * 50, *[0] * 50]
    changes = changes_in(score(events_of([spell]), switched[2]))
    assert changes["event"].tolist() == pytest.approx([100, 200], abs=2)
    assert changes["from_cluster"].tolist() == changes["to_cluster"].tolist()[::-1]


@pytest.mark.parametrize("kind", ["rhythms", "streaks between two labels", "a continuum"])
def test_users_who_never_change_have_no_changes(kind):
    random = np.random.default_rng(0)
    if kind == "rhythms":
        sequences, options = planted.rhythms([60] * 5)[0], {}
    elif kind == "a continuum":
        sequences, options = planted.cohorts(80)[0], {"clusters": 5}
    else:
        loyal = [random.random(300) < share for share in [0.02, 0.98] * 60]
        sequences, options = [*loyal, *planted.streaky(100, 0.98, 2)[0]], {"clusters": 3}
    run = analyse(events_of([np.asarray(each, int) for each in sequences]), **options)
    assert run.summary["clusters"] >= 3
    assert run.summary["tested_users"] == len(sequences)
    assert len(run.table("changes")) == 0


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_demos_population_has_no_changes_and_no_cluster_with_more_of_a_label(seed):
    run = analyse(simulate(SimulationSettings(), seed)["events"], seed)
    assert len(run.table("changes")) == 0
    assert all(
        line.startswith("A mix") for line in run.table("clusters")["description"].to_pylist()
    )


def test_unusual_is_comparable_across_lengths_and_gives_its_reason():
    random = np.random.default_rng(0)
    lengths = np.tile([20, 100, 2000], 80)
    sequences = [random.choice(3, n, p=[0.6, 0.35, 0.05]) for n in lengths]
    odd = random.choice(3, 100, p=[0.4, 0.2, 0.4])
    users = analyse(events_of([*sequences, odd], ["post", "reply", "link"])).users.to_pandas()
    medians = users["unusual"][:-1].groupby(lengths).median()
    assert medians.max() - medians.min() < 0.4
    assert users["unusual"][:-1].max() < 4.5 < 6 < users["unusual"].iloc[-1]
    assert users["reason"].iloc[-1] == f"“link”: {(odd == 2).mean():.0%}, against 5% in the cluster"
