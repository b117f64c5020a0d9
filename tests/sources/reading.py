"""Reading as a job does: consume the events once, then ask for the account."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from wakeline.settings.input import InputSettings
from wakeline.sources.account import Account
from wakeline.sources.frames import read_pandas
from wakeline.sources.spark import read_dataframes, read_files


@dataclass
class Result:
    events: list[dict]
    profiles: list[dict] | None
    account: Account

    @property
    def counts(self):
        return self.account.counts

    def column(self, name):
        return [event[name] for event in self.events]

    def by(self, name):
        return {event[name]: event for event in self.events}


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def write(path, content, encoding="utf-8"):
    """Text as it is, or records as JSON Lines."""
    if not isinstance(content, str):
        content = "".join(json.dumps(record) + "\n" for record in content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding))
    return str(path)


def from_files(spark, events, **settings):
    reading = read_files(spark, InputSettings(events=events, **settings))
    return _finish(reading, lambda frame: frame.toArrow())


def from_spark(events, profiles=None, **settings):
    reading = read_dataframes(events, profiles, InputSettings(**settings))
    return _finish(reading, lambda frame: frame.toArrow())


def from_pandas(events, profiles=None, **settings):
    return _finish(read_pandas(events, profiles, InputSettings(**settings)), lambda table: table)


def in_order(rows):
    return sorted(rows, key=lambda row: [str(row[name]) for name in sorted(row)])


def _finish(reading, to_arrow):
    events = in_order(to_arrow(reading.events).to_pylist())
    if reading.profiles is None:
        return Result(events, None, reading.account(len(events), 0, 0))
    profiles = in_order(to_arrow(reading.profiles).to_pylist())
    matched = {row["user_id"] for row in profiles} & {row["user_id"] for row in events}
    return Result(events, profiles, reading.account(len(events), 0, len(matched)))
