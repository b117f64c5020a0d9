"""Profiles as flat columns of numbers, booleans, timestamps and text."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from wakeline.settings.input import InputSettings
from wakeline.sources import matching, profile_types
from wakeline.sources.profile_types import TextColumn
from wakeline.sources.side_tables import SideTables
from wakeline.sources.spark import expressions as E
from wakeline.sources.spark import instants
from wakeline.sources.spark.events import judge_users
from wakeline.sources.spark.records import Judged, Records, column_at, is_in_utc, union
from wakeline.sources.timestamps import Convention


@dataclass(frozen=True)
class Profiles:
    parts: Sequence[Judged]
    typed: DataFrame
    """The accepted profiles."""
    unreadable: Mapping[str, int]


def judge_profiles(
    parts: Sequence[Records], settings: InputSettings, sides: SideTables
) -> Profiles:
    # Layouts may disagree on a column's type, and text holds any of them.
    judged = [_judge(records, settings, sides, as_text=len(parts) > 1) for records in parts]
    accepted = union([part.accepted() for part in judged])
    texts = [name for name, type in accepted.dtypes if type == "string" and name != "user_id"]
    if not texts:
        return Profiles(judged, accepted, {})

    gather = partial(_clues, format=settings.timestamp_format)
    clues: dict[str, Counter[str]] = defaultdict(Counter)
    for (found,) in accepted.select(texts).mapInArrow(gather, "clues string").collect():
        for name, counts in json.loads(found).items():
            clues[name].update(counts)
    columns = profile_types.decide(clues, settings, parts[0].separator)
    typed = accepted.drop(*(name for name in texts if name not in columns))
    schema = T.StructType()
    for name, type in ((field.name, field.dataType) for field in typed.schema):
        schema.add(name, from_arrow_type(columns[name].type) if name in columns else type)
    typed = typed.mapInArrow(partial(_converted, columns=columns), schema)
    return Profiles(judged, typed, profile_types.unreadable(columns))


def profiles_in_events(parts: Sequence[Judged]) -> DataFrame | None:
    """What a platform's export says of each author in their latest accepted post."""
    fields = parts[0].source.profile
    if not fields:
        return None
    wanted = ("user_id", "timestamp", *fields.values())
    posts = union([part.frame.where(part.passes()).select(*wanted) for part in parts])
    latest = posts.groupBy("user_id").agg(F.max(F.struct(*wanted[1:])).alias("latest"))

    def typed(name: str, text: str) -> str:
        if name == "created_at":
            return f"{instants.from_text(text, Convention(), in_utc=True)} AS {name}"
        type = "BOOLEAN" if name.startswith("is_") else "DOUBLE"
        return f"try_cast({text} AS {type}) AS {name.removeprefix('is_')}"

    return latest.selectExpr("user_id", *(typed(n, f"latest.{c}") for n, c in fields.items()))


def _judge(records: Records, settings: InputSettings, sides: SideTables, as_text: bool) -> Judged:
    user, others = matching.match_profiles(records.paths, settings, records.origin)
    values = {"user_id": E.as_name(column_at(user), records.types[user])}
    in_utc = is_in_utc(records.frame)
    for name, path in others.items():
        if not isinstance(records.types[path], E.NESTED):
            value = _as_field(column_at(path), records.types[path], in_utc)
            values[name] = value.cast("string") if as_text else value
    frame, faults = judge_users(records.frame.withColumns(values), sides)
    chosen = {"user_id": ".".join(user)}
    return Judged(
        frame, list(values), {**records.faults, **faults}, records.remarks, records, chosen
    )


def _as_field(values: Column, type: T.DataType, in_utc: bool) -> Column:
    if isinstance(type, T.NumericType):
        number = values.cast("double")
        return F.when(F.abs(number) < float("inf"), number)
    if isinstance(type, E.TIMES):
        return E.as_instants(values, type, in_utc)
    return values if isinstance(type, T.BooleanType) else E.as_name(values, type)


def _clues(batches: Iterator[pa.RecordBatch], format: str | None) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch({"clues": [json.dumps(profile_types.gather_clues(batches, format))]})


def _converted(
    batches: Iterator[pa.RecordBatch], columns: Mapping[str, TextColumn]
) -> Iterator[pa.RecordBatch]:
    return (profile_types.convert(batch, columns) for batch in batches)
