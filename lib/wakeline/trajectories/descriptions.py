"""One line for each cluster, saying what sets its members apart from the other users."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.trajectories.channels.contract import Channel
from wakeline.trajectories.habits import Habit

_NEARLY_ONLY = 0.9
_MOSTLY = 0.6
_NOTABLE_EFFECT = 0.25
"""Cohen's h, of which 0.2 is a small effect and 0.5 a medium one."""
_NOTABLE_DIFFERENCE = 0.05
_NOTABLE_REPEATS = 0.1
_STREAK = 2.0


class _Part(NamedTuple):
    words: str
    figures: str = ""


class Means(NamedTuple):
    """Clusters × habits, or one cluster's row."""

    members: np.ndarray
    others: np.ndarray

    @property
    def effects(self) -> np.ndarray:
        """0 where the rates would look much the same as percentages."""
        return _effects(*self) * (np.abs(self.members - self.others) >= _NOTABLE_DIFFERENCE)


def describe(habits: list[Habit], everyone: Means, long: Means, numbers: list[int]) -> list[str]:
    """The figures are of `everyone`, but a difference must hold among the `long` users too.

    A user with one event is placed by its label, which alone would make clusters differ in it.
    """
    lead, (own, others) = habits[0].channel, everyone
    rhythms = [_rhythm(habits, rates, lead) for rates in own]
    holds = np.sign(everyone.effects) * long.effects >= _NOTABLE_EFFECT / 2
    held, lines = everyone.effects * holds, []
    for cluster, (rhythm, effects) in enumerate(zip(rhythms, held, strict=True)):
        rates, rest = own[cluster], others[cluster]
        parts = _lead_symbols(habits, Means(rates, rest), long.members[cluster], effects)
        if rhythm and (len(own) == 1 or len(set(rhythms)) > 1):
            parts.append(rhythm)
        for channel, kind in dict.fromkeys((habit.channel, habit.kind) for habit in habits):
            if kind == "first" or (kind == "share" and channel is not lead):
                best = _strongest(habits, effects, channel, kind)[:1]
                parts += [_against("more often", habits[h], rates[h], rest[h]) for h in best]
        lines.append(parts)
    _tell_apart(lines, habits, own, numbers)
    texts = ["; ".join(" ".join(filter(None, part)) for part in parts) for parts in lines]
    return [text[0].upper() + text[1:] for text in texts]


def reasons(habits: list[Habit], habit: np.ndarray, own: np.ndarray, usual: np.ndarray) -> pa.Array:
    """For each user, one habit with their rate and their cluster's."""
    percents = pa.array([f"{n}%" for n in range(101)])
    theirs, clusters = (percents.take(np.rint(100 * rate).astype(int)) for rate in (own, usual))
    phrases = pa.array([f"{each.phrase}: " for each in habits]).take(habit)
    return pc.binary_join_element_wise(
        phrases, theirs, ", against ", clusters, " in the cluster", ""
    )


def _effects(rates: np.ndarray, others: np.ndarray) -> np.ndarray:
    return 2 * (np.arcsin(np.sqrt(rates.clip(0, 1))) - np.arcsin(np.sqrt(others.clip(0, 1))))


def _strongest(habits: list[Habit], effects: np.ndarray, channel: Channel, kind: str) -> list[int]:
    """The notable habits of this kind, by falling effect."""
    chatter = channel.chatter
    return [
        h
        for h in np.argsort(-effects, kind="stable")
        if effects[h] >= _NOTABLE_EFFECT
        and (habits[h].channel, habits[h].kind) == (channel, kind)
        and not chatter[habits[h].number]
    ]


def _against(words: str, habit: Habit, rate: float, others: float, whom: str = "") -> _Part:
    return _Part(f"{words} {habit.phrase}{whom}", f"({rate:.0%} against {others:.0%})")


def _lead_symbols(
    habits: list[Habit], means: Means, long_rates: np.ndarray, effects: np.ndarray
) -> list[_Part]:
    """The symbols that mark the cluster out; where none does, its commonest."""
    lead, (rates, others) = habits[0].channel, means
    order = np.argsort(-rates[: len(lead)], kind="stable")
    top, share = lead.phrases[order[0]], rates[order[0]]
    least = min(share, long_rates[order[0]])
    if least >= _NEARLY_ONLY:
        return [_Part(f"almost only {top}", f"({share:.0%})")]
    for words, signed in (("more", effects), ("less", -effects)):
        if marked := _strongest(habits, signed, lead, "share")[:2]:
            return [_against(words, habits[h], rates[h], others[h]) for h in marked]
    if least >= _MOSTLY or len(lead) == 1:
        return [_Part(f"mostly {top}", f"({share:.0%})")]
    two = sorted(order[:2])
    names, shares = (lead.phrases[s] for s in two), (f"{rates[s]:.0%}" for s in two)
    return [_Part(f"a mix led by {' and '.join(names)}", f"({' and '.join(shares)})")]


def _rhythm(habits: list[Habit], rates: np.ndarray, channel: Channel) -> _Part | None:
    """From how often an event repeats each of the few before it, beyond chance."""
    own = [h for h, habit in enumerate(habits) if habit.channel is channel]
    alike, *repeats = [rates[h] for h in own if habits[h].is_pairwise] or [0]
    if not 0 < alike < _NEARLY_ONLY:
        return None
    excess = np.array(repeats) - alike
    # Spread over many symbols, a rhythm moves the chance of an exact repeat only a little.
    notable = np.clip(np.abs(excess).max() / 2, _NOTABLE_REPEATS / 3, _NOTABLE_REPEATS)
    period, streak = int(excess.argmax()) + 1, 1 / max(1 - repeats[0], 1e-3)
    if excess.max() >= notable and excess[:period].min() <= -notable / 2:
        return _Part("alternating" if period == 2 else f"in a cycle of {period}")
    if excess[0] >= notable:
        return (
            _Part("in streaks", f"of {streak:.1f}")
            if streak >= _STREAK
            else _Part("tends to repeat")
        )
    if excess[1] >= notable:
        return _Part("spells of repeating and of alternating")
    if excess[0] <= -notable:
        return _Part("avoids repeats")
    return _Part("in no fixed order") if excess.min() > -notable else None


def _tell_apart(
    lines: list[list[_Part]], habits: list[Habit], own: np.ndarray, numbers: list[int]
) -> None:
    """Where lines have the same words, add how each cluster differs most from its nearest twin."""
    while True:
        words = [frozenset(part.words for part in parts) for parts in lines]
        repeated = [c for c, count in enumerate(map(Counter(words).get, words)) if count != 1]
        if not repeated:
            return
        for cluster in repeated:
            twins = [c for c in repeated if c != cluster and words[c] == words[cluster]]
            twin = min(twins, key=lambda c: np.abs(_effects(own[cluster], own[c])).max())
            h = np.abs(_effects(own[cluster], own[twin])).argmax()
            more = "more often" if own[cluster, h] > own[twin, h] else "less often"
            whom = f" than cluster {numbers[twin]}"
            lines[cluster].append(_against(more, habits[h], own[cluster, h], own[twin, h], whom))
