"""The exposure paper's method as a plain scikit-learn and torch script.

Arguments: events, and where to write the estimates. Prints its held-out L1.
"""

import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

EPOCHS, PATIENCE, BATCH = 100, 3, 128


def main(events_path, output):
    events = pd.read_parquet(events_path, columns=["user_id", "timestamp", "text"])
    events = events.sort_values("timestamp").groupby("user_id").tail(200)
    user, ids = pd.factorize(events.user_id)
    times = events.timestamp.groupby(user)
    days = np.maximum((times.max() - times.min()).dt.days.to_numpy(), 200)
    rate = np.bincount(user) / days

    vectorizer = TfidfVectorizer(max_features=100, stop_words="english")
    topics = vectorizer.fit_transform(events.text)

    def activity(kept):
        posts = sparse.csr_array((kept * 1.0, (user, np.arange(len(user)))))
        return torch.tensor((posts @ topics).toarray() > 0, dtype=torch.float32)

    random = np.random.default_rng(0)
    full = activity(np.ones(len(user)))
    thinned = activity(random.random(len(user)) < (0.1 / rate)[user])
    contributors = random.permutation(np.flatnonzero(rate > 0.1))
    train, validation, test = np.split(contributors, np.array([7, 8]) * len(contributors) // 10)

    sizes = [full.shape[1], 64, 32, 64, full.shape[1]]
    layers = [(torch.nn.Linear(a, b), torch.nn.ReLU()) for a, b in pairwise(sizes)]
    network = torch.nn.Sequential(*[layer for pair in layers for layer in pair][:-1])
    optimiser, loss = torch.optim.Adam(network.parameters(), 1e-4), torch.nn.BCEWithLogitsLoss()
    history = []
    while len(history) < EPOCHS and (not history or min(history) in history[-PATIENCE:]):
        for rows in np.array_split(random.permutation(train), -(-len(train) // BATCH)):
            optimiser.zero_grad()
            loss(network(thinned[rows]), full[rows]).backward()
            optimiser.step()
        history.append(loss(network(thinned[validation]), full[validation]).item())

    engagers = np.flatnonzero((rate > 0.005) & (rate <= 0.1))
    exposed = (network(full[engagers]) > 0).numpy()
    pd.DataFrame(exposed, ids[engagers], vectorizer.get_feature_names_out()).to_parquet(output)
    print(((network(thinned[test]) > 0) != full[test]).float().mean().item())


if __name__ == "__main__":
    main(*sys.argv[1:])
