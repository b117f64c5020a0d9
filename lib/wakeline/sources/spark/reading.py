"""Accepted events and profiles, and afterwards the account of every record."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F

from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources import rules, sniffing
from wakeline.sources.account import Account, ProfileTally, Tally, reckon
from wakeline.sources.spark.listing import Inputs
from wakeline.sources.spark.profiles import Profiles
from wakeline.sources.spark.records import (
    GARBLED,
    LATE,
    OURS,
    RECORD,
    SWALLOWED,
    Judged,
    current_file,
    explained,
    union,
)

_SAMPLE = 1_000
_VERDICT, _PASSES, _WEIGHT = f"{OURS}verdict", f"{OURS}passes", f"{OURS}weight"


class Reading:
    """Consume `events`, then call `account`. Clean input is read only once."""

    def __init__(
        self,
        parts: Sequence[Judged],
        profiles: Profiles | None,
        settings: InputSettings,
        own_profiles: DataFrame | None = None,
        inputs: Inputs | None = None,
        is_partial: bool = False,
    ) -> None:
        self.parts, self._profiles, self._settings, self._inputs = parts, profiles, settings, inputs
        self.is_partial = is_partial
        """Whether `first_records` cut the input short."""
        self._observation: Observation | None = None
        self.events: DataFrame = self._accepted()
        """`user_id`, `timestamp`, and those of the other standard columns that the input has."""
        described = profiles.typed if profiles else own_profiles
        self.profiles = described if described is not None and described.columns[1:] else None

    def account(
        self, accepted: int, duplicates: int, matched_profiles: int | None = None
    ) -> Account[DataFrame]:
        """Count what became of the other records. Raises if too many were rejected."""
        with explained():
            described = self._profiles.parts if self._profiles else []
            for part in [] if self.is_partial else [*self.parts, *described]:
                part.source.verify()
            tally = self._quick_tally(accepted + duplicates) or _tally(self.parts, self._settings)
            profiles = (
                self._count_profiles(self._profiles, matched_profiles) if self._profiles else None
            )
            counts, notes = reckon(tally, accepted, duplicates, profiles, self._settings)
        faulty = list(self.parts) if tally.rejected else []
        if self._profiles and profiles and profiles.tally.rejected:
            faulty += self._profiles.parts
        rejects = union([_rejects(part) for part in faulty]) if faulty else None
        more_counts, more_notes = self._inputs.passed_over() if self._inputs else ({}, [])
        return Account(counts | more_counts, rejects, notes + more_notes)

    def _accepted(self) -> DataFrame:
        names = [name for name in rules.STANDARD if any(name in p.columns for p in self.parts)]
        if not any(part.source.format for part in self.parts):
            # Plain filters reach the scan, and counting the rows later reads no values.
            return union([part.accepted() for part in self.parts]).select(names)
        self._observation = Observation()
        rows = union(
            [
                part.frame.select(
                    *part.columns,
                    part.passes().alias(_PASSES),
                    F.when(part.remarked(), 2).otherwise(1).alias(_WEIGHT),
                )
                for part in self.parts
            ]
        )
        # The sum equals the number of events only if none is dropped or remarked on.
        watched = rows.observe(self._observation, F.sum(_WEIGHT).alias(_WEIGHT))
        return watched.where(_PASSES).select(names)

    def _quick_tally(self, consumed: int) -> Tally | None:
        """The tally if no record is rejected or remarked on, and that can be shown cheaply."""
        if self._observation is None:
            return None if self.parts[0].remarks else self._filtered_only(consumed)
        # `get` would wait for ever if no action had run the events to their end.
        session: Any = self.events.sparkSession
        session._jsparkSession.sparkContext().listenerBus().waitUntilEmpty(600_000)
        observation: Any = self._observation
        finished = observation._jo.future().isCompleted()
        return Tally() if finished and observation.get[_WEIGHT] == consumed else None

    def _filtered_only(self, consumed: int) -> Tally | None:
        """Reads the columns that the filters use; with no filter, only the files' row counts."""
        filters = {rules.EXCLUDED, rules.UNWANTED, rules.OUTSIDE_WINDOW}
        if filters.isdisjoint(self.parts[0].faults):
            read = union([part.source.frame.select() for part in self.parts]).count()
            return Tally() if read == consumed else None
        deciding = rules.VERDICTS[: rules.VERDICTS.index(rules.OUTSIDE_WINDOW) + 1]
        rows = union(
            [part.frame.select(part.verdict(deciding).alias(_VERDICT)) for part in self.parts]
        )
        counts = Counter(dict(map(tuple, rows.groupBy(_VERDICT).count().collect())))
        return Tally(counts) if counts.pop(None, 0) == consumed and filters >= set(counts) else None

    def _count_profiles(self, profiles: Profiles, matched: int | None) -> ProfileTally:
        users = union(
            [
                part.frame.select(
                    F.when(part.passes(), F.col("user_id")).alias("id"),
                    part.remarked().alias("remarked"),
                )
                for part in profiles.parts
            ]
        )
        read, accepted, distinct, remarked = users.selectExpr(
            "count(*)", "count(id)", "count(DISTINCT id)", "count_if(remarked)"
        ).collect()[0]
        tally = _tally(profiles.parts, self._settings) if remarked or read > accepted else Tally()

        def some_ids(parts: Sequence[Judged]) -> list[str]:
            first = parts[0].frame.select("user_id").limit(_SAMPLE).collect()
            return [user for (user,) in first if user]

        return ProfileTally(
            tally,
            accepted,
            distinct,
            None if self.profiles is None else matched,
            profiles.unreadable,
            lambda: (some_ids(self.parts), some_ids(profiles.parts)),
        )


def _tally(parts: Sequence[Judged], settings: InputSettings) -> Tally:
    """Takes a pass of its own, since a metric would count a retried task twice."""
    remarks = sorted({name for part in parts for name in part.remarks})
    rows = union([_outcomes(part, remarks) for part in parts])
    groups = rows.groupBy(_VERDICT, *remarks).agg(
        F.count("*").alias("records"),
        F.min("example").alias("example"),
        F.sum("lines").alias("lines"),
    )
    tally, suspect = Tally(), False
    for group in groups.collect():
        verdict = group[_VERDICT]
        tally.swallowed_lines += group.lines or 0
        suspect |= verdict == rules.MALFORMED or bool(GARBLED in remarks and group[GARBLED])
        if verdict is None:
            tally.remarks.update({name: group.records for name in remarks if group[name]})
            continue
        tally.verdicts[verdict] += group.records
        if verdict not in rules.FILTERS:
            example = tuple(group.example)
            tally.examples[verdict] = min(tally.examples.get(verdict, example), example, key=str)
    if suspect:
        _check_encoding(parts, settings)
    for name in (name.removeprefix(LATE) for name in tally.remarks if name.startswith(LATE)):
        raise WakelineError(
            f"Some records have a {name!r} field, but not the first ones, from which the columns "
            f"are chosen. Set input.columns.{name}={name} to use it, or to '' to leave it out."
        )
    return tally


def _outcomes(part: Judged, remarks: Sequence[str]) -> DataFrame:
    """Each record as its verdict, its remarks and, if it is rejected, an example."""
    marks = [part.remarks.get(name, F.lit(False)).alias(OURS + "on_" + name) for name in remarks]
    rows = part.frame.select("*", part.verdict().alias(_VERDICT), *marks)
    verdict = F.col(_VERDICT)
    return rows.select(
        verdict,
        *(F.col(OURS + "on_" + name).alias(name) for name in remarks),
        F.when(~verdict.isin(*rules.FILTERS), F.struct(part.source.file(), _record())).alias(
            "example"
        ),
        (F.col(SWALLOWED) if SWALLOWED in rows.columns else F.lit(0)).alias("lines"),
    )


def _rejects(part: Judged) -> DataFrame:
    rows = part.frame.select(
        part.source.file().alias("file"), part.verdict().alias("reason"), _record()
    )
    return rows.where(~F.col("reason").isin(*rules.FILTERS))


def _record() -> Column:
    return F.make_valid_utf8(F.substring(RECORD, 1, rules.SHOWN_RECORD_CHARACTERS)).alias("record")


def _check_encoding(parts: Sequence[Judged], settings: InputSettings) -> None:
    """U+FFFD also occurs in sound files, so only the bytes can tell."""
    for part in parts:
        if (lines := part.source.lines()) is not None:
            bad = lines.where(~F.is_valid_utf8("value"))
            if part.source.format == "json":
                # A record that was cut off may end in half a character.
                bad = bad.where(F.make_valid_utf8("value").rlike(r"\}\s*$"))
            for (file,) in bad.select(current_file()).limit(1).collect():
                raise sniffing.not_in_encoding(file, settings.encoding)
