"""Where events may lie, and the formats that they may be in."""

import csv
import json
from datetime import UTC, datetime
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.sources.reading import (
    as_spark,
    files,
    from_files,
    from_pandas,
    from_spark,
    in_order,
    utc,
    write,
)
from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources.contract import Screen
from wakeline.sources.partitions import is_outside
from wakeline.storage.layout import ATTEMPTS, LATEST

AWKWARD = st.sampled_from([*"\",;|\t\n\\'#[]{} ", "NA", "null", "007", "é", "語", "🙂"])
TEXT = st.lists(
    AWKWARD | st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6
).map("".join)
NAME = TEXT.map(lambda text: text.strip(" ")).filter(bool)
# From 1970 on: Spark cannot read the earlier fractions of a second that Arrow writes to ORC.
EVENT = st.fixed_dictionaries(
    {
        "user_id": NAME,
        "timestamp": st.datetimes(
            datetime(1970, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)
        ),
        "thread_id": st.none() | NAME,
        "label": st.just("") | NAME,
        "text": st.none() | TEXT,
        "topics": st.none()
        | st.lists(NAME.filter(lambda name: name[0] != "#"), min_size=1, max_size=3),
    }
)
SCHEMA = pa.schema(
    dict.fromkeys(["user_id", "thread_id", "label", "text"], pa.string())
    | {"timestamp": pa.timestamp("us", "UTC"), "topics": pa.list_(pa.string())}
)
ROW = "user_id,timestamp,label\n{},{},post\n".format


def write_delimited(events, path, separator):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, SCHEMA.names, delimiter=separator)
        writer.writeheader()
        writer.writerows(e | {"topics": e["topics"] and json.dumps(e["topics"])} for e in events)


@settings(max_examples=3, phases=[Phase.generate])  # Shrinking would take a Spark job a step.
@given(events=st.lists(EVENT, min_size=25, max_size=40))
def test_any_table_reads_back_the_same_from_every_format(spark, tmp_path_factory, events):
    folder, table = tmp_path_factory.mktemp("formats"), pa.Table.from_pylist(events, SCHEMA)
    pq.write_table(table, folder / "events.parquet")
    orc.write_table(table, folder / "events.orc")
    write_delimited(events, folder / "events.csv", ",")
    write_delimited(events, folder / "events.tsv", "\t")
    write(folder / "events.jsonl", [e | {"timestamp": e["timestamp"].isoformat()} for e in events])
    assert from_files(spark, str(folder)).events == in_order(events * 5)


@given(st.lists(EVENT, min_size=1, max_size=10))
def test_any_table_reads_back_the_same_from_pandas(events):
    assert from_pandas(pd.DataFrame(events)).events == in_order(events)


def test_nanosecond_and_zoneless_parquet_give_the_same_instants(spark, tmp_path):
    times = [utc(1970, 1, 2), utc(2018, 11, 4, 5, 50), utc(2018, 11, 4, 6, 30)]
    kinds = [pa.timestamp("ns"), pa.timestamp("ns", "Asia/Tokyo"), pa.timestamp("ms")]
    for number, kind in enumerate(kinds):
        table = pa.table({"user": [7] * 3, "time": pa.array(times).cast(kind), "text": ["x"] * 3})
        pq.write_table(table, tmp_path / f"{number}.parquet")
    result = from_files(spark, str(tmp_path))
    assert result.events == [
        {"user_id": "7", "timestamp": t, "text": "x"} for t in sorted(times * 3)
    ]


def test_nested_fields_are_found_or_mapped(spark, tmp_path):
    record = {"user": {"id": 7}, "meta": {"at": 1539202764, "kind": "like"}, "question_id": 3}
    columns = {"timestamp": "meta.at", "label": "Meta.Kind", "thread_id": "question_id"}
    expected = {
        "user_id": "7",
        "timestamp": utc(2018, 10, 10, 20, 19, 24),
        "thread_id": "3",
        "label": "like",
    }
    path = write(tmp_path / "events", [record])
    assert from_files(spark, path, columns=columns, where="meta.at > 5").events == [expected]
    assert from_pandas(pd.DataFrame([record]), columns=columns).events == [expected]


def test_topics_written_as_text_become_lists(spark):
    spellings = ["a|b c", "a, b c", "['a', 'b c']", "['a' 'b c']", '["a", "b c", ""]', "<a><b c>"]
    events = pd.DataFrame(
        {"user_id": "u", "timestamp": utc(2021, 1, 1), "tags": [*spellings, "[]"]}
    )
    for result in (from_spark(as_spark(spark, pa.table(events))), from_pandas(events)):
        assert result.column("topics") == [None, *[["a", "b c"]] * len(spellings)]


@pytest.mark.parametrize(
    ("column", "cell", "topics"),
    [
        ("tags", "#Tea #cake #TEA", ["tea", "cake"]),
        ("tags", "Green Tea, C#", ["Green Tea", "C#"]),
        ("tags", 'c("a", "b")', ["a", "b"]),
        ("tags", "NA", None),
        ("tags", [{"id": 1, "name": "Tea"}], ["Tea"]),
        ("tags", "[{'text': 'Tea', 'indices': [0, 4]}]", ["Tea"]),
        ("Hash Tags", "Tea cake", ["tea", "cake"]),
    ],
)
def test_a_cell_of_topics(column, cell, topics):
    events = pd.DataFrame({"user_id": "u", "timestamp": 0, column: [cell]})
    assert from_pandas(events, columns={"topics": column}).column("topics") == [topics]


@pytest.mark.parametrize(
    ("texts", "escaped"),
    [
        ([r"a\n\nb", "c"], True),
        ([r"$\nu$ and $\nabla$"], False),
        ([r"C:\new"], False),
        (["a\nb", r"\n"], False),
    ],
)
def test_a_backslash_and_an_n_are_a_line_break_only_where_the_column_shows_it(texts, escaped):
    read = from_pandas(pd.DataFrame({"user_id": "u", "timestamp": 0, "text": texts})).column("text")
    assert read == sorted(text.replace(r"\n", "\n") if escaped else text for text in texts)


def test_half_an_emoji_does_not_stop_a_run(spark, tmp_path):
    records = [{"user_id": user, "timestamp": 0, "text": "cut \ud83d"} for user in ("u", None)]
    path = write(tmp_path / "events.jsonl", records)
    for read in (partial(from_pandas, pd.DataFrame(records)), partial(from_files, spark, path)):
        assert read(max_reject_share=1).column("text") == ["cut \ufffd"]


def test_placeholders_are_filtered_but_a_real_user_0_stays():
    def users(ids, names):
        events = pd.DataFrame({"user_id": ids, "username": names, "timestamp": 0, "label": "a"})
        return set(from_pandas(events).users)

    assert users([0, 0, 0, 1], ["ann", "ann", "ann_b", "bo"]) == {"0", "1"}
    assert users([0, 0, 0, 1], ["ann", "cy", "di", "bo"]) == {"1"}
    assert users([0, 1], ["192.0.2.1", "bo"]) == {"1"}
    assert users(["[deleted]", "/u/[deleted]", "Anonymous", "deleted"], "x") == {"deleted"}


def test_pandas_columns_may_mix_types_or_be_the_index():
    times = [1539202764, "2018-10-10 20:19:24", pd.Timestamp("2018-10-10 16:19:24-04:00")]
    events = pd.DataFrame({"timestamp": times, "label": pd.Categorical([1, 2, 2])})
    result = from_pandas(events.set_index(pd.Index([2**70, "007", 42.0], name="user_id")))
    assert set(result.column("user_id")) == {str(2**70), "007", "42"}
    assert set(result.column("timestamp")) == {utc(2018, 10, 10, 20, 19, 24)}


def test_partitions_outside_the_window_are_never_opened(spark, tmp_path):
    write(tmp_path / "date=2021-03-01/kind=007/part-0.csv.gz", "not gzip")
    write(tmp_path / "date=2021-03-14/kind=007/part-0.csv", "user_id,timestamp\na,2021-03-14\n")
    result = from_files(spark, str(tmp_path), since="2021-03-14", columns={"label": "kind"})
    assert result.events == [{"user_id": "a", "timestamp": utc(2021, 3, 14), "label": "007"}]
    assert "Partitions not read" in result.account.notes[0]


@pytest.mark.parametrize(
    ("path", "outside"),
    [
        ("dt=20210312", True),
        ("date=2021-03-13", False),
        ("year=2021/month=2", True),
        ("year=2021/month=03", False),
        ("year=2021/month=3/day=16", True),
        ("year=2020", True),
        ("year=2021", False),
        ("month=2021-04", True),
        ("month=4", False),
        ("ingested=2020-01-01", False),
    ],
)
def test_a_partition_is_outside_only_if_no_time_zone_brings_it_in(path, outside):
    assert is_outside(path, InputSettings(since="2021-03-14", until="2021-03-15")) is outside


def test_runs_that_lie_among_the_input_are_not_input(spark, tmp_path):
    wanted = write(tmp_path / "2021/events.csv", ROW("a", 1))
    for name in (
        "out/run/users/part.csv",
        "out/run/x.csv",
        f"out/run/{ATTEMPTS}/1",
        f"out/{LATEST}",
        "_SUCCESS",
    ):
        write(tmp_path / name, "x")
    for patterns in ([""], ["*/*.csv", "*/*/*/*.csv"], ["*"]):
        found = files(spark).inputs(InputSettings(events=[f"{tmp_path}/{p}" for p in patterns]))
        assert [entry.path for entry in found] == [f"file:{wanted}"]
    with pytest.raises(WakelineError, match="Found no file"):
        files(spark).inputs(InputSettings(events=f"{tmp_path}/2022"))


def test_a_catalog_table_is_pruned_by_its_partitions(spark, tmp_path):
    spark.sql(
        "SELECT 'a' user_id, timestamp(day) timestamp, 'post' label, day"
        " FROM VALUES (DATE'2021-03-01'), (DATE'2021-03-14') days(day)"
    ).write.partitionBy("day").option("path", str(tmp_path)).saveAsTable("posts")
    try:
        assert len(files(spark).inputs(InputSettings(events="posts"))) == 2
        counts = from_files(spark, "default.posts", since="2021-03-10").counts
        assert (counts["read"], counts["accepted"]) == (1, 1)
    finally:
        spark.sql("DROP TABLE posts")


def test_any_spark_format_is_read_by_name_with_its_options(spark, tmp_path):
    post = "<post><user>a</user><time>1539202764</time><text>hello</text></post>"
    path = write(tmp_path / "posts.xml", f"<posts>{post}</posts>")
    assert from_files(spark, path, format="xml", options={"rowTag": "post"}).column("text") == [
        "hello"
    ]
    with pytest.raises(WakelineError, match="Cannot read the events as nonesuch"):
        from_files(spark, path, format="nonesuch")


def test_files_are_reached_through_hadoop(spark, tmp_path):
    write(tmp_path / "day=2021-03-14/events.csv", ROW("a", "2021-03-14"))
    mount = "fs.viewfs.mounttable.sources.link./lake"
    spark.conf.set(mount, tmp_path.as_uri())
    try:
        assert from_files(spark, "viewfs://sources/lake", since="2021-03-14").column("user_id") == [
            "a"
        ]
    finally:
        spark.conf.unset(mount)


def test_many_files_are_each_read_by_their_own_header(spark, tmp_path):
    for day in range(70):
        rows = [["user_id", "timestamp", "label"], [f"u{day}", "2024-01-01", f"day {day}"]]
        lines = (",;"[day % 2].join(row[:: -1 if day % 3 else 1]) for row in rows)
        write(tmp_path / f"{day}.csv", "\n".join(lines))
    users = from_files(spark, str(tmp_path)).users
    assert {name: user["label"] for name, user in users.items()} == {
        f"u{day}": [f"day {day}"] for day in range(70)
    }


@pytest.mark.parametrize(("length", "is_short"), [(100, True), (5000, False)])
def test_spark_limits_the_bytes_of_a_batch_where_parquet_has_long_text(
    spark, tmp_path, length, is_short
):
    texts = [str(number).ljust(length, "x") for number in range(20)]
    events = pd.DataFrame({"user_id": "u", "timestamp": utc(2024, 1, 1), "text": texts})
    events.to_parquet(tmp_path / "events.parquet")
    reading = files(spark).read(InputSettings(events=[str(tmp_path)]), 0, Screen())
    assert [feed.has_short_rows for feed in reading.events.feeds] == [is_short]
