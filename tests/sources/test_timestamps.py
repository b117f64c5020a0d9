from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sources.reading import as_spark, from_pandas, from_spark, utc
from wakeline.errors import WakelineError
from wakeline.sources.timestamps import Convention, read_instants

INSTANT = utc(2018, 10, 10, 20, 19, 24)
SPELLINGS = dict.fromkeys(
    [
        "Wed Oct 10 20:19:24 +0000 2018",
        "Wed, 10 Oct 2018 22:19:24 +0200",
        "Wed Oct 10 2018 16:19:24 GMT-0400 (Eastern Daylight Time)",
        "October 10th, 2018 at 8:19:24 PM",
        "10-Oct-18 20:19:24",
        "1539202764",
        "1539202764.0",
        "1539202764000",
        "1.539202764e12",
        "1539202764000000",
        "1539202764000000000",
        "2018-10-10T20:19:24Z",
        " 2018-10-10 20:19:24 ",
        "2018-10-10 20:19:24 UTC",
        "2018-10-11T01:49:24+05:30",
        "2018-10-10T15:19:24-0500",
        "2018/10/10 8:19:24\u202fpm",
        "20181010T201924Z",
        "2018-10-10 13:19:24 (PDT)",
        "2018-10-10 22:19:24 +0200 CEST",
        "Thu Oct 11 05:19:24 JST 2018",
        "10 Oct 2018 12:19:24 pm PST",
    ],
    INSTANT,
) | {
    "2018-10-10T20:19:24.123456789Z": INSTANT.replace(microsecond=123456),
    "1539202764,5": INSTANT.replace(microsecond=500000),
    "2018-10-10": utc(2018, 10, 10),
    "2018-10-10 12:05 AM": utc(2018, 10, 10, 0, 5),
    "31.01.2024 07:30": utc(2024, 1, 31, 7, 30),
    "2018-11-04T05:50:00Z": utc(2018, 11, 4, 5, 50),
    "2018-11-04 06:30:00": utc(2018, 11, 4, 6, 30),
    "2018-03-11 02:30:00": utc(2018, 3, 11, 2, 30),
}
UNREADABLE = ["n/a", "2021-02-30", "2021-02-30 10:00:00", "2021-13-01", "2021-01-01 25:00:00"]
UNREADABLE += ["12:30", "2021-03", "now", "2021-06-01 10:00:00 IST", "9" * 30, "1e99"]


def events_at(times):
    return pd.DataFrame(
        {"user_id": [f"<{time}>" for time in times], "timestamp": times, "label": "post"}
    )


def times_by_spelling(result):
    return {event["user_id"][1:-1]: event["timestamp"] for event in result.events}


@pytest.mark.parametrize(("zone", "ansi"), [("UTC", "true"), ("America/New_York", "false")])
def test_spellings_mean_the_same_in_spark_and_pandas(spark, configure, zone, ansi):
    configure({"spark.sql.session.timeZone": zone, "spark.sql.ansi.enabled": ansi})
    events = events_at([*SPELLINGS, *UNREADABLE])
    for result in (
        from_spark(as_spark(spark, pa.table(events)), max_reject_share=1),
        from_pandas(events, max_reject_share=1),
    ):
        assert times_by_spelling(result) == SPELLINGS
        assert result.counts["rejected_reasons"] == {"unreadable timestamp": len(UNREADABLE)}
    assert spark.conf.get("spark.sql.session.timeZone") == zone


@pytest.mark.parametrize(
    "values",
    [
        pa.array([1539202764, 1539202764000, 1539202764000000999]),
        pa.array([1539202764.0, 1539202764000.0]),
        pa.array([43383.846805556]),
        pa.array([20181010201924]),
        pa.array([INSTANT.replace(tzinfo=None)]),
    ],
    ids=["integers", "floats", "spreadsheet days", "packed digits", "zoneless"],
)
def test_typed_values_give_one_instant_in_any_zone(spark, configure, values):
    configure({"spark.sql.session.timeZone": "America/New_York"})
    table = pa.table({"user_id": ["a"] * len(values), "timestamp": values, "label": values})
    schema = "user_id string, timestamp timestamp_ntz, label string"
    zoneless = pa.types.is_timestamp(values.type)
    rows = [("a", time, "post") for time in values.to_pylist()]
    frame = spark.createDataFrame(rows, schema) if zoneless else as_spark(spark, table)
    for result in (from_spark(frame), from_pandas(table.to_pandas())):
        assert result.column("timestamp") == [INSTANT] * len(values)


@given(
    st.lists(st.datetimes(datetime(1969, 1, 1), datetime(2068, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(
        [
            "%Y-%m-%dT%H:%M:%S.%f",
            "%a %b %d %H:%M:%S +0000 %Y",
            "%d %B %Y %I:%M:%S %p",
            "%b %d, %Y",
            "%d.%m.%y %H:%M",
            "%Hh%M on %d~%m~%Y",
        ]
    ),
)
def test_reading_agrees_with_strptime(times, format):
    text = [time.strftime(format) for time in times]
    read = read_instants(pa.array(text), Convention(format if "~" in format else None))
    expected = [datetime.strptime(spelled, format) for spelled in text]
    assert [time.replace(tzinfo=None) for time in read.to_pylist()] == expected


@pytest.mark.parametrize(
    ("other", "format", "month"),
    [("25/04/2021", None, 4), ("04/25/2021", None, 3), ("5/4/2021", "%-m/%-d/%Y", 3)],
)
def test_one_date_or_the_format_settles_day_and_month(other, format, month):
    result = from_pandas(events_at(["03/04/2021", other]), timestamp_format=format)
    assert times_by_spelling(result)["03/04/2021"].month == month


def test_the_date_that_settles_it_may_come_last(spark):
    events = as_spark(spark, pa.table(events_at(["03/04/2021"] * 1500 + ["25/04/2021"])))
    assert times_by_spelling(from_spark(events))["03/04/2021"] == utc(2021, 4, 3)


@pytest.mark.parametrize(
    "times",
    [
        ["03/04/2021", "05/06/2021"],
        ["03/04/2021", "25/04/2021", "04/25/2021"],
        ["2021-01-01"] * 1500 + ["03/04/2021"],
    ],
    ids=["nothing settles it", "both orders", "after the first rows"],
)
def test_an_unsettled_date_asks_for_the_format(spark, times):
    events = events_at(times)
    with pytest.raises(WakelineError, match=r"input\.timestamp_format"):
        from_pandas(events)
    with pytest.raises(WakelineError, match=r"input\.timestamp_format"):
        from_spark(as_spark(spark, pa.table(events)))


def test_date_and_time_in_two_columns(spark):
    events = pd.DataFrame({"User": "a", "Date": ["10 Oct 2018"], "Time": "20:19:24", "Text": "x"})
    assert from_pandas(events).column("timestamp") == [INSTANT]
    assert from_spark(as_spark(spark, pa.table(events))).column("timestamp") == [INSTANT]


@pytest.mark.parametrize(
    ("zone", "given"),
    [
        (
            "Asia/Kolkata",
            ["2018-10-11 01:49:24", "11 Oct 2018 1:49:24 IST", "2018-10-10T20:19:24Z"],
        ),
        ("Europe/Dublin", ["2018-10-10 21:19:24 IST", "2018-10-10 22:19:24 CEST", "1539202764"]),
        ("America/Chicago", pd.to_datetime(["2018-10-10 15:19:24"])),
        ("America/Chicago", pd.to_datetime(["2018-10-10 20:19:24Z"])),
        ("America/Chicago", [43383.638472222]),
    ],
)
def test_the_time_zone_applies_where_a_time_names_none_or_an_ambiguous_one(zone, given):
    assert from_pandas(events_at(given), timezone=zone).column("timestamp") == [INSTANT] * len(
        given
    )


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_an_iso_time_is_read_alike_whatever_stands_beside_it(zone):
    days = ["2024-03-14", "2024-02-29", "2023-02-29", "2024-13-01"]
    clocks = ["T12", " 12:30", "T24:00", "T02:30:15", "T12:30:60", "T12:30:15.25", "T12:30:15."]
    zones = ["", "Z", "+01", "+0100", "+01:00", "+23:00"]
    texts = days + [day + clock + own for day in days for clock in clocks for own in zones]

    def read(*values):
        return read_instants(pa.array(values, pa.string()), Convention(zone=zone))

    expected = dict(zip(texts, read(*texts), strict=True))
    for first in (text for text in texts if text.startswith(days[0])):
        for other in (text for text in texts if len(text) == len(first)):
            assert list(read(first, other)) == [expected[first], expected[other]]


def test_a_change_of_the_clocks_loses_no_event():
    events = events_at(["2018-03-11 02:30:00", "2018-11-04 01:30:00"])
    times = from_pandas(events, timezone="America/New_York").column("timestamp")
    assert times == [utc(2018, 3, 11, 7), utc(2018, 11, 4, 5, 30)]
    with pytest.raises(WakelineError, match=r"input\.timezone"):
        from_pandas(events_at(["2018-10-10 10:00 CST"]))


def test_a_format_that_cannot_work_is_refused():
    with pytest.raises(WakelineError, match="year, month and day"):
        from_pandas(events_at(["2021"]), timestamp_format="dd/MM/yyyy")
