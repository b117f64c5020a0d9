"""Many hidden Markov models of one shape, held as three arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from wakeline.errors import WakelineError
from wakeline.hmm import em
from wakeline.hmm.parameters import Parameters
from wakeline.hmm.paths import draw_symbols, predictive, viterbi
from wakeline.hmm.scoring import cross_log_likelihood
from wakeline.hmm.sequences import Sequences
from wakeline.ragged import offsets_of

if TYPE_CHECKING:
    from hmmlearn.hmm import CategoricalHMM

MAX_STATES = 64


@dataclass(frozen=True, eq=False)
class HMMBank:
    """Models × states, models × states × states and models × states × symbols of probabilities.

    A fitted bank also says, for each model, how many iterations it took, whether it converged,
    and its objective: the log-likelihood plus the log-prior of the pseudo-counts.
    """

    start: np.ndarray
    transition: np.ndarray
    emission: np.ndarray
    iterations: np.ndarray | None = None
    converged: np.ndarray | None = None
    objective: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in Parameters._fields:
            values = np.ascontiguousarray(getattr(self, name), np.float64)
            object.__setattr__(self, name, values)
            sums = np.einsum("...k->...", values)  # on short rows, far quicker than sum()
            if not ((values >= 0).all() and (abs(sums - 1) < 1e-6).all()):
                raise WakelineError(f"Each row of {name} must hold probabilities that sum to 1.")
        shape = self.start.shape
        if not (
            self.emission.ndim == 3
            and self.emission.shape[:2] == shape
            and self.transition.shape == (*shape, shape[1])
        ):
            raise WakelineError(
                "start, transition and emission must be models × states, models × states × states "
                "and models × states × symbols."
            )
        if self.n_states > MAX_STATES:
            raise WakelineError(f"A model can have at most {MAX_STATES} states.")

    def __len__(self) -> int:
        return len(self.start)

    @property
    def n_states(self) -> int:
        return self.emission.shape[1]

    @property
    def n_symbols(self) -> int:
        return self.emission.shape[2]

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.start, self.transition, self.emission)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The models at these indices, or where this mask is true."""
        return replace(self, **{name: getattr(self, name)[rows] for name in self._present_fields()})

    @classmethod
    def concatenate(cls, banks: Sequence[Self]) -> Self:
        names = set.intersection(*(bank._present_fields() for bank in banks))
        return cls(**{name: np.concatenate([getattr(b, name) for b in banks]) for name in names})

    def log_likelihood(self, sequences: Sequences | Iterable[ArrayLike]) -> np.ndarray:
        """Models × sequences of log P(sequence | model)."""
        return cross_log_likelihood(*self.parameters, self._checked(sequences))

    def by_event(self, sequences: Sequences | Iterable[ArrayLike]) -> np.ndarray:
        """Events × models: the log-probability of each, given the ones before it."""
        sequences = self._checked(sequences)
        return np.log(predictive(*self.parameters, sequences.symbols, sequences.offsets))

    def expected_counts(
        self, sequences: Sequences | Iterable[ArrayLike]
    ) -> tuple[np.ndarray, Parameters]:
        """For model i and sequence i: the log-likelihood, and how often each parameter is used."""
        sequences = self._paired(sequences)
        if not len(self):
            return np.zeros(0), self.parameters
        pairs = np.arange(len(self))
        return em.expected_counts(self.parameters, pairs, sequences, pairs)

    def decode(self, sequences: Sequences | Iterable[ArrayLike]) -> Sequences:
        """The likeliest state path of sequence i under model i."""
        sequences = self._paired(sequences)
        with np.errstate(divide="ignore"):
            logs = [np.log(values) for values in self.parameters]
        return Sequences(viterbi(*logs, sequences.symbols, sequences.offsets), sequences.offsets)

    def sample(self, lengths: ArrayLike, seed: int | np.random.Generator = 0) -> Sequences:
        """Draw a sequence of `lengths[i]` symbols from model i."""
        offsets = offsets_of(np.broadcast_to(np.asarray(lengths), len(self)))
        uniforms = np.random.default_rng(seed).random((offsets[-1], 2))
        cumulative = [values.cumsum(axis=-1) for values in self.parameters]
        return Sequences(draw_symbols(*cumulative, offsets, uniforms), offsets)

    def canonical(self) -> Self:
        """The same models with states in order of their mean symbol, then of their persistence."""
        mean_symbol = (self.emission * np.arange(self.n_symbols)).sum(axis=2).round(9)
        order = np.lexsort((-np.diagonal(self.transition, axis1=1, axis2=2), mean_symbol))
        models = np.arange(len(self))[:, None]
        return replace(
            self,
            start=self.start[models, order],
            transition=self.transition[models[:, None], order[:, :, None], order[:, None]],
            emission=self.emission[models, order],
        )

    def to_hmmlearn(self, index: int) -> "CategoricalHMM":
        """One model as an hmmlearn `CategoricalHMM`; fitting it continues from these values."""
        from hmmlearn.hmm import CategoricalHMM

        model = CategoricalHMM(self.n_states, n_features=self.n_symbols, init_params="")
        model.startprob_, model.transmat_, model.emissionprob_ = (
            values[index].copy() for values in self.parameters
        )
        return model

    def _present_fields(self) -> set[str]:
        return {field.name for field in fields(self) if getattr(self, field.name) is not None}

    def _checked(self, sequences: Sequences | Iterable[ArrayLike]) -> Sequences:
        sequences = Sequences.of(sequences)
        sequences.require_alphabet(self.n_symbols)
        return sequences

    def _paired(self, sequences: Sequences | Iterable[ArrayLike]) -> Sequences:
        sequences = self._checked(sequences)
        if len(sequences) != len(self):
            raise WakelineError(f"{len(self)} models need as many sequences, not {len(sequences)}.")
        return sequences
