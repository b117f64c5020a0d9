"""Small ReLU networks, trained with torch and applied with NumPy.

A network is a list of arrays: the weights and the biases of each layer in turn.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import torch

_WARM_UP = 20
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAM |= {"fused": True, "amsgrad": False, "maximize": False}


class Schedule(NamedTuple):
    steps: int
    batch: int
    rate: float
    decay: float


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


def train_on_cells(
    log_odds: Callable[..., Any],
    start: list[np.ndarray],
    inputs: list[np.ndarray],
    truth: np.ndarray,
    counted: np.ndarray,
    random: np.random.Generator,
    schedule: Schedule,
) -> list[np.ndarray]:
    """The layers that make `log_odds(layers, *inputs)` fit the counted cells of the truth."""
    from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

    columns = [tensor(values) for values in (*inputs, truth, counted)]
    batches = random.integers(len(truth), size=(schedule.steps, schedule.batch))

    def loss(layers: list[Any], step: int) -> Any:
        *given, wanted, weights = (column[batches[step]] for column in columns)
        return cross_entropy(log_odds(layers, *given), wanted, weights)

    decays = [schedule.decay * (layer.ndim == 2) for layer in start]
    return optimise(loss, start, decays, schedule.steps, schedule.rate)


def optimise(
    loss: Callable[[list[Any], int], Any],
    start: list[np.ndarray],
    decays: Sequence[float],
    steps: int,
    rate: float,
) -> list[np.ndarray]:
    """AdamW on `loss(layers, step)`, with a weight decay for each layer and a falling rate."""
    import torch

    # The class AdamW would import torch's compiler, which takes longer than a small fit.
    from torch.optim.adamw import adamw

    layers = [tensor(layer).requires_grad_() for layer in start]
    means, squares = ([torch.zeros_like(layer) for layer in layers] for _ in range(2))
    counts = [layer.new_zeros(()) for layer in layers]
    for step in range(steps):
        gradients = list(torch.autograd.grad(loss(layers, step), layers, materialize_grads=True))
        now = rate * min((step + 1) / _WARM_UP, 1 - step / steps)
        for decay in set(decays):
            chosen = np.equal(decays, decay)
            own, slope, mean, square, count = (
                list(compress(each, chosen)) for each in (layers, gradients, means, squares, counts)
            )
            with torch.no_grad():
                adamw(own, slope, mean, square, [], count, lr=now, weight_decay=decay, **_ADAM)
    return arrays(layers)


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
