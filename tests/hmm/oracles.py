import itertools

import numpy as np

from wakeline.hmm import HMMBank


def random_bank(n_models, n_states, n_symbols, seed=0, concentration=1.0):
    random = np.random.default_rng(seed)
    return HMMBank(
        random.dirichlet(np.full(n_states, concentration), n_models),
        random.dirichlet(np.full(n_states, concentration), (n_models, n_states)),
        random.dirichlet(np.full(n_symbols, concentration), (n_models, n_states)),
    )


def path_probabilities(bank, model, sequence):
    """The joint probability of the sequence and each possible path of states."""
    start, transition, emission = (values[model] for values in bank.parameters)
    return {
        path: start[path[0]]
        * np.prod([transition[a, b] for a, b in itertools.pairwise(path)])
        * np.prod(emission[path, sequence])
        for path in itertools.product(range(bank.n_states), repeat=len(sequence))
    }


def hmmlearn_scores(bank, sequences):
    models = [bank.to_hmmlearn(index) for index in range(len(bank))]
    return np.array([[model.score(np.c_[s].astype(int)) for s in sequences] for model in models])
