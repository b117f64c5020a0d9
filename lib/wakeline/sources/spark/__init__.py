"""Events and profiles through Spark: from files, catalog tables or the user's own DataFrames."""

from pyspark.sql import DataFrame, SparkSession

from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources.side_tables import SideTables
from wakeline.sources.spark.events import judge_events
from wakeline.sources.spark.listing import list_inputs
from wakeline.sources.spark.opening import Opener
from wakeline.sources.spark.profiles import judge_profiles, profiles_in_events
from wakeline.sources.spark.reading import Reading
from wakeline.sources.spark.records import Records, explained
from wakeline.storage.files import Entry, LocalFiles
from wakeline.storage.hadoop import HadoopFiles

__all__ = ["Reading", "find_inputs", "read_dataframes", "read_files"]


def find_inputs(spark: SparkSession, settings: InputSettings) -> list[Entry]:
    """Every file that a run would read, found by listing alone."""
    with explained():
        files = HadoopFiles(spark)
        inputs = list_inputs(spark, files, settings)
        found = [*inputs.events.files, *inputs.profiles.files, *inputs.side_files]
        for table in Opener(spark, settings).tables(inputs):
            found += inputs.entries_of(table.inputFiles())
        return sorted(set(found))


def read_files(
    spark: SparkSession, settings: InputSettings, first_records: int | None = None
) -> Reading:
    """Read what the settings name, or only its `first_records`.

    This sets the session's time zone to UTC, and a few options of its file readers.
    """
    with explained():
        files = HadoopFiles(spark)
        inputs = list_inputs(spark, files, settings)
        sides = SideTables.load(files, settings)
        opener = Opener(spark, settings, first_records)
        records, described = opener.open(inputs)
        events = [judge_events(part, settings, sides) for part in records]
        profiles = judge_profiles(described, settings, sides) if described else None
        return Reading(
            events,
            profiles,
            settings,
            own_profiles=None if profiles else profiles_in_events(events),
            inputs=inputs,
            is_partial=opener.is_partial,
        )


def read_dataframes(
    events: DataFrame, profiles: DataFrame | None, settings: InputSettings
) -> Reading:
    """Needs only the DataFrame API, and changes nothing in the session."""
    if settings.source:
        raise WakelineError("input.source describes files. Give them to a job with --events.")
    sides = SideTables.load(LocalFiles(), settings)
    judged = judge_events(Records.of(events, "the events"), settings, sides)
    if profiles is None:
        return Reading([judged], None, settings)
    described = judge_profiles([Records.of(profiles, "the profiles")], settings, sides)
    return Reading([judged], described, settings)
