"""Symbol sequences of any lengths, stored end to end."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wakeline.errors import WakelineError
from wakeline.ragged import offsets_of, ranges

MAX_SYMBOLS = 65_536


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence i is `symbols[offsets[i]:offsets[i + 1]]`."""

    symbols: np.ndarray
    offsets: np.ndarray

    def __post_init__(self) -> None:
        symbols = np.asarray(self.symbols)
        if symbols.size and not (
            symbols.dtype.kind in "iub" and symbols.min() >= 0 and symbols.max() < MAX_SYMBOLS
        ):
            raise WakelineError(f"Symbols must be integers from 0 to {MAX_SYMBOLS - 1}.")
        # One memory layout, so that each kernel is compiled once.
        object.__setattr__(self, "symbols", np.require(symbols, np.uint16, ["C", "W"]))
        object.__setattr__(self, "offsets", np.require(self.offsets, np.int64, ["C", "W"]))

    @classmethod
    def of(cls, sequences: "Self | Iterable[ArrayLike]") -> Self:
        """From integer arrays, flat or in hmmlearn's one-column form."""
        if isinstance(sequences, cls):
            return sequences
        arrays = [np.asarray(sequence) for sequence in sequences]
        if any(array.ndim == 0 or array.size != len(array) for array in arrays):
            raise WakelineError("Give a list of sequences, each a flat array of integers.")
        filled = [array.ravel() for array in arrays if array.size]
        symbols = np.concatenate(filled) if filled else np.empty(0, np.uint16)
        return cls(symbols, offsets_of(np.array([len(array) for array in arrays], np.int64)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.symbols[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, rows: np.ndarray) -> Self:
        """The sequences at these indices, or where this mask is true."""
        return self._cut(self.offsets[:-1][rows], self.lengths[rows])

    def latest(self, limit: int) -> Self:
        """At most the last `limit` symbols of each sequence."""
        lengths = np.minimum(self.lengths, limit)
        return self._cut(self.offsets[1:] - lengths, lengths)

    def counts(self, n_symbols: int) -> np.ndarray:
        """Sequences × symbols: how often each occurs."""
        cells = np.repeat(np.arange(len(self)) * n_symbols, self.lengths) + self.symbols
        return np.bincount(cells, minlength=len(self) * n_symbols).reshape(-1, n_symbols)

    def require_alphabet(self, n_symbols: int) -> None:
        if self.symbols.size and self.symbols.max() >= n_symbols:
            raise WakelineError(
                f"Found symbol {self.symbols.max()}, but the alphabet is 0 to {n_symbols - 1}."
            )

    def _cut(self, starts: np.ndarray, lengths: np.ndarray) -> Self:
        return type(self)(self.symbols[ranges(starts, lengths)], offsets_of(lengths))
