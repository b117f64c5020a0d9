import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hmm.oracles import hmmlearn_scores, path_probabilities, random_bank
from wakeline import HMMBank, WakelineError

LENGTHS = [1, 2, 3, 5, 6, 7, 12, 13, 100, 1001, 50_000]


@pytest.mark.parametrize(
    ("n_states", "n_symbols"), [(1, 3), (2, 1), (3, 2), (3, 300), (5, 16), (8, 64)]
)
def test_scores_equal_hmmlearn(n_states, n_symbols):
    bank = random_bank(9, n_states, n_symbols)
    random = np.random.default_rng(1)
    sequences = [random.integers(n_symbols, size=length) for length in LENGTHS]
    expected = hmmlearn_scores(bank, sequences)
    np.testing.assert_allclose(bank.log_likelihood(sequences), expected, rtol=1e-9, atol=1e-10)


def test_scores_by_event_add_up_to_those_of_each_prefix():
    bank, random = random_bank(4, 3, 5), np.random.default_rng(0)
    sequences = [random.integers(5, size=length) for length in (7, 30)]
    prefixes = [sequences[1][:end] for end in range(1, 31)]
    by_event = bank.by_event(sequences)[7:]
    np.testing.assert_allclose(by_event.cumsum(axis=0).T, hmmlearn_scores(bank, prefixes))


@given(st.integers(1, 3), st.lists(st.integers(0, 1), min_size=1, max_size=6), st.integers(0, 99))
def test_scores_and_paths_equal_brute_force(n_states, sequence, seed):
    bank = random_bank(1, n_states, 2, seed)
    paths = path_probabilities(bank, 0, sequence)
    total = np.log(sum(paths.values()))
    assert bank.log_likelihood([sequence])[0, 0] == pytest.approx(total, rel=1e-12)
    assert bank.expected_counts([sequence])[0][0] == pytest.approx(total, rel=1e-12)
    assert paths[tuple(bank.decode([sequence])[0])] == pytest.approx(max(paths.values()))


@pytest.mark.parametrize("n_symbols", [2, 9])
@pytest.mark.parametrize("concentration", [0.3, 0.05, 0.01, 0.002])
def test_tiny_probabilities_do_not_underflow(concentration, n_symbols):
    bank = random_bank(40, 3, n_symbols, concentration=concentration)
    sequences = [np.zeros(3000, int), np.ones(3000, int), np.arange(3000) % 2]
    expected = hmmlearn_scores(bank, sequences)
    np.testing.assert_allclose(bank.log_likelihood(sequences), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("n_symbols", [2, 9])
def test_models_at_the_edge_of_the_fast_path_do_not_underflow(n_symbols):
    random = np.random.default_rng(0)
    shapes, bits = [(3,), (3, 3), (3, n_symbols)], [[0, 90], [0, 99], [0, 0, 100, 600]]
    weights = [2.0 ** -random.choice(b, (200, *s)) for s, b in zip(shapes, bits, strict=True)]
    bank = HMMBank(*(values / values.sum(axis=-1, keepdims=True) for values in weights))
    sequences = [np.zeros(60, int), random.integers(n_symbols, size=60)]
    expected = hmmlearn_scores(bank, sequences)
    np.testing.assert_allclose(bank.log_likelihood(sequences), expected, rtol=1e-9, atol=1e-9)


def test_a_state_that_falls_far_behind_can_still_win():
    bank = HMMBank([[0.5, 0.5]], [np.eye(2)], [[[0.99, 0.01], [0.01, 0.99]]])
    sequence = [0] * 500 + [1] * 1000
    expected = np.log(0.5) + 500 * np.log(0.01) + 1000 * np.log(0.99)
    assert bank.log_likelihood([sequence])[0, 0] == pytest.approx(expected, rel=1e-12)


def test_an_impossible_sequence_scores_minus_infinity_and_an_empty_one_zero():
    bank = HMMBank([[1.0]], [[[1.0]]], [[[1.0, 0.0]]])
    assert bank.log_likelihood([[0, 1], [], [0, 0]]).tolist() == [[-np.inf, 0.0, 0.0]]


@pytest.mark.parametrize(("n_states", "n_symbols"), [(3, 2), (3, 20), (8, 64)])
def test_a_score_is_the_same_to_the_last_bit_beside_any_neighbours(n_states, n_symbols):
    bank = random_bank(30, n_states, n_symbols, concentration=0.2)
    sequences = bank.sample(np.arange(1, 31) * 37)
    whole = bank.log_likelihood(sequences)
    for index in range(30):
        alone = bank.take([index]).log_likelihood([sequences[29 - index]])
        assert alone[0, 0] == whole[index, 29 - index]


def test_samples_follow_the_model():
    bank = HMMBank([[1, 0]], [[[0.9, 0.1], [0.3, 0.7]]], [np.eye(2)])
    symbols = bank.sample(100_000)[0]
    assert symbols[0] == 0
    assert symbols[1:][symbols[:-1] == 0].mean() == pytest.approx(0.1, abs=0.01)
    assert symbols[1:][symbols[:-1] == 1].mean() == pytest.approx(0.7, abs=0.01)


@pytest.mark.parametrize("sequences", [[[0, 2]], [[-1]], [[0.5]], [["a"]], [0, 1], [[[0, 1]]]])
def test_bad_sequences_are_refused(sequences):
    with pytest.raises(WakelineError):
        random_bank(1, 3, 2).log_likelihood(sequences)
