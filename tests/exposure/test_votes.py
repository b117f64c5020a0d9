"""The votes that `attention` takes from other users, against brute force."""

import numpy as np

from tests.exposure.made_up import examples_of, histories_of
from wakeline.exposure.estimators.attention.associations import Associations, Tastes
from wakeline.exposure.estimators.ensemble.panel import Panel

EXAMPLES = examples_of(histories_of([30] * 25), draws=2)


def test_a_mock_gets_the_votes_that_it_would_without_its_contributor():
    tastes = Tastes.of([EXAMPLES.contributors])
    found = Associations.of(tastes).votes(EXAMPLES.mocks, tastes[EXAMPLES.source])
    for row, source in enumerate(EXAMPLES.source):
        others = Associations.of(tastes[np.delete(np.arange(25), source)])
        expected = others.votes(EXAMPLES.mocks[row : row + 1])
        np.testing.assert_allclose(found[row], expected[0], atol=1e-6)


def test_the_panel_keeps_each_members_strongest_terms(monkeypatch):
    whole = Panel.of(EXAMPLES.contributors, 0)
    monkeypatch.setattr("wakeline.exposure.estimators.ensemble.panel._TERMS_A_MEMBER", 9)
    cut = Panel.of(EXAMPLES.contributors, 0)
    for member in range(25):
        every, kept = (np.sort(panel.lift[panel.members == member]) for panel in (whole, cut))
        assert len(every) > 9
        assert kept.tolist() == every[-9:].tolist()
