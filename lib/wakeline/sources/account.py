"""What became of every record: read = accepted + duplicate + filtered + rejected."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources import rules
from wakeline.sources.timestamps import FORMAT_ADVICE

Table = TypeVar("Table")

_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 160
_ADVICE = {
    rules.ROUNDED_USER: "An id like 1.23e+17 has lost digits in a spreadsheet or a float column: "
    "export the ids as text.",
    rules.BAD_TIME: "input.timestamp_format describes an unusual spelling of time.",
    rules.TOO_LARGE: "The limits are {text:,} bytes of text, {label:,} bytes for an id or a label, "
    "and {topics:,} topics.".format(**rules.SIZE_LIMITS),
}
_SWALLOWED = (
    "A quote that is never closed made {:,} more lines part of one record: mend it, or set "
    "input.options.quote='' if the file does not quote its fields."
)
_REMARKS = {
    rules.ORPHANS: "Events without a title or tags, as their thread is not in the input: {:,}.",
    rules.REMOVED_TEXT: "Events without text, as the platform removed it: {:,}.",
    rules.NOT_IN_LOOKUP: "Events without a label, as input.lookup does not list their key: {:,}.",
}


@dataclass(frozen=True)
class Account(Generic[Table]):
    counts: dict[str, Any]
    """For the manifest."""
    rejects: Table | None
    """`file`, `reason` and `record`; None if nothing was rejected."""
    notes: list[str]
    """What the user should be told. They quote no record."""


@dataclass
class Tally:
    """The records that were not accepted, and remarks on those that were."""

    verdicts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    """A file and a record for each reason to reject."""
    remarks: Counter[str] = field(default_factory=Counter)
    swallowed_lines: int = 0
    """Lines that unclosed quotes made part of another record."""

    @property
    def rejected(self) -> dict[str, int]:
        return {reason: n for reason, n in self._commonest() if reason not in rules.FILTERS}

    @property
    def filtered(self) -> dict[str, int]:
        return {reason: n for reason, n in self._commonest() if reason in rules.FILTERS}

    def _commonest(self) -> list[tuple[str, int]]:
        return sorted((+self.verdicts).items(), key=lambda item: (-item[1], item[0]))


@dataclass(frozen=True)
class ProfileTally:
    tally: Tally
    accepted: int
    users: int
    matched: int | None
    unreadable: Mapping[str, int]
    """How many values of each column did not fit its type."""
    some_ids: Callable[[], tuple[Sequence[str], Sequence[str]]]
    """A few ids from the events, and a few from the profiles."""


def reckon(
    events: Tally,
    accepted: int,
    duplicates: int,
    profiles: ProfileTally | None,
    settings: InputSettings,
) -> tuple[dict[str, Any], list[str]]:
    """The counts and the notes of an account. Raises if too much was lost."""
    counts, notes = _balance(events, accepted, duplicates, "records", settings)
    if not accepted:
        causes = f"of {counts['read']:,} records, {_listed(events.verdicts)}"
        raise WakelineError(
            f"No events are left to analyse: {causes if counts['read'] else 'the input is empty'}."
        )
    if events.remarks[rules.NOT_IN_LOOKUP] >= accepted + duplicates:
        raise WakelineError(
            f"No event's key is in {settings.lookup}. Check that table, and input.lookup_key."
        )
    counts |= {name: events.remarks[name] for name in _REMARKS}
    notes += [note.format(counts[name]) for name, note in _REMARKS.items() if counts[name]]
    if events.filtered:
        notes.append(f"Filtered out: {_listed(events.filtered)}.")
    if profiles:
        repeats = profiles.accepted - profiles.users
        counts["profiles"], more = _balance(
            profiles.tally, profiles.users, repeats, "profiles", settings
        )
        notes += more + _profile_notes(profiles)
        counts["profiles"]["unreadable_values"] = dict(profiles.unreadable)
        if profiles.matched is not None:
            counts["profiles"]["unmatched"] = profiles.users - profiles.matched
    return counts, notes


def _balance(
    tally: Tally, accepted: int, duplicates: int, what: str, settings: InputSettings
) -> tuple[dict[str, Any], list[str]]:
    rejected, filtered = sum(tally.rejected.values()), sum(tally.filtered.values())
    read = accepted + duplicates + filtered + rejected
    counts = {
        "read": read,
        "accepted": accepted,
        "duplicate": duplicates,
        "filtered": filtered,
        "rejected": rejected,
        "filtered_reasons": tally.filtered,
        "rejected_reasons": tally.rejected,
    }
    if not rejected and not tally.swallowed_lines:
        return counts, []
    if rules.UNSETTLED_DATE in tally.rejected:
        raise WakelineError(
            f"Day and month cannot be told apart in {_example(tally, rules.UNSETTLED_DATE)}. "
            + FORMAT_ADVICE
        )
    summary = f"{rejected:,} of {read:,} {what} were rejected: {_listed(tally.rejected) or 'none'}."
    advice = [_ADVICE[reason] for reason in tally.rejected if reason in _ADVICE]
    advice += [_SWALLOWED.format(tally.swallowed_lines)] if tally.swallowed_lines else []
    share = (rejected + tally.swallowed_lines) / (read + tally.swallowed_lines)
    if share > settings.max_reject_share:
        examples = "; ".join(_example(tally, r) for r in list(tally.rejected)[:_EXAMPLES])
        limit = f"That is {share:.1%}, over input.max_reject_share={settings.max_reject_share:g}."
        raise WakelineError(" ".join([summary, limit, *advice, f"For example: {examples}"]))
    return counts, [" ".join([summary, *advice])]


def _profile_notes(profiles: ProfileTally) -> list[str]:
    notes = [
        f"Values of the profiles' {name!r} that do not fit its type and count as missing: {n:,}."
        for name, n in profiles.unreadable.items()
    ]
    if profiles.matched is not None and profiles.matched < profiles.users:
        unmatched = profiles.users - profiles.matched
        cause = _mismatch(*profiles.some_ids())
        notes.append(f"{unmatched:,} of {profiles.users:,} profiles match no event's user.{cause}")
    return notes


def _mismatch(event_ids: Sequence[str], profile_ids: Sequence[str]) -> str:
    for pattern, kind, cause in (
        (r"\d+[.,]0+", "42.0", "were saved as floating-point numbers"),
        (r"0\d+", "007", "lost their leading zeros on the other side"),
    ):
        in_events, in_profiles = (
            any(re.fullmatch(pattern, user) for user in ids) for ids in (event_ids, profile_ids)
        )
        if in_events != in_profiles:
            side = "events" if in_events else "profiles"
            return f" Only the {side} have ids like {kind}, so ids {cause}: export them as text."
    return ""


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{reason} ({n:,})" for reason, n in counts.items() if n)


def _example(tally: Tally, reason: str) -> str:
    file, record = tally.examples[reason]
    shown = "".join(c if c.isprintable() else " " for c in record[:_EXAMPLE_CHARACTERS])
    return f"{shown} ({reason}{f', in {file}' if file else ''})"
