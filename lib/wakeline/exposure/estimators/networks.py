"""Small ReLU networks, trained with torch and applied with NumPy.

A network is a list of arrays: the weights and the biases of each layer in turn.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import torch


def forward(layers: Sequence[Any], inputs: Any) -> Any:
    """The last layer's outputs, for NumPy arrays or torch tensors."""
    for weights, biases in zip(layers[:-2:2], layers[1:-2:2], strict=True):
        inputs = (inputs @ weights + biases).clip(min=0)
    return inputs @ layers[-2] + layers[-1]


def initial(sizes: Sequence[int], random: np.random.Generator) -> list[np.ndarray]:
    """Layers as torch's `Linear` would start them, without touching its global generator."""
    return [
        random.uniform(-1, 1, shape) / np.sqrt(fan_in)
        for fan_in, fan_out in pairwise(sizes)
        for shape in ((fan_in, fan_out), (fan_out,))
    ]


def tensor(values: np.ndarray) -> "torch.Tensor":
    """In float32, on a GPU if there is one."""
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.as_tensor(values, dtype=torch.float32, device=device)


def arrays(layers: Sequence["torch.Tensor"]) -> list[np.ndarray]:
    return [layer.detach().cpu().numpy().copy() for layer in layers]


@contextmanager
def one_thread() -> Iterator[int]:
    """Hold torch to one thread, and give the number that it had.

    Sums that are split among threads round differently for each number of threads.
    """
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield before
    finally:
        torch.set_num_threads(before)
