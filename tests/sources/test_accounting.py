import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.sources.reading import from_files, from_pandas, from_spark, utc, write
from wakeline.backends.packing import pack
from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources.spark import read_files

IDS = ["9007199254740992", "9007199254740993", "007", "7", "NA", "null"]


def event(user="a", time="2021-03-14T12:00:00Z", **more):
    return {"user_id": user, "timestamp": time, "label": "post"} | more


def jobs_run(spark, action):
    spark.sparkContext.setJobGroup(str(id(action)), "counted")
    action()
    spark.sparkContext.setJobGroup("others", "not counted")
    return len(spark.sparkContext.statusTracker().getJobIdsForGroup(str(id(action))))


def test_only_an_empty_id_is_missing(spark, tmp_path):
    events = pd.DataFrame([event(user) for user in [*IDS, ""]])
    events.to_csv(tmp_path / "events.csv", index=False)
    write(
        tmp_path / "events.jsonl",
        [event(int(u) if u[0] in "97" else u) for u in IDS] + [event(None)],
    )
    in_files = from_files(spark, str(tmp_path), max_reject_share=0.2)
    assert in_files.column("user_id") == sorted(IDS * 2, key=str)
    assert in_files.counts["rejected_reasons"] == {"no user id": 2}
    in_memory = from_pandas(events, max_reject_share=0.2)
    assert (in_memory.column("user_id"), in_memory.counts["rejected"]) == (sorted(IDS), 1)


@pytest.mark.parametrize("ids", [["1.23e+17", "12e45"], [1.23e17, 42.0]])
def test_rounded_ids_are_named_as_the_cause(spark, ids):
    events = pd.DataFrame([event(user, event_id=ids[0]) for user in ids])
    with pytest.raises(WakelineError, match="export the ids as text"):
        from_pandas(events)
    frame = spark.createDataFrame(pa.table(events))
    for result in (from_spark(frame, max_reject_share=1), from_pandas(events, max_reject_share=1)):
        assert result.column("user_id") == [str(ids[1]).removesuffix(".0")]
        assert result.column("event_id") == [None]


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_every_record_is_accounted_for(spark, configure, tmp_path, ansi):
    configure({"spark.sql.ansi.enabled": ansi})
    records = [
        event(score=5.5),
        event("b", "2021-03-14T00:00:00Z", score=6),
        event("low", score=5),
        event("early", "2021-03-13T23:59:59Z", score=9),
        event("late", "2021-03-15T00:00:00Z", score=9),
        event("gone", "n/a", score=9),
        event(time="n/a", score=9),
        event(time="2021-02-30", score=9),
        event(time="0001-01-01", score=9),
        event(time=None, score=9),
        event(None, score=9),
        event(label="x" * 2001, score=9),
    ]
    cut_off = '{"user_id": "a", "timest'
    path = write(tmp_path / "a+b é.jsonl", "\n".join([*map(json.dumps, records), cut_off]))
    result = from_files(
        spark,
        path,
        since="2021-03-14",
        until="2021-03-15",
        where="score > 5",
        exclude_users=["gone"],
        max_reject_share=0.6,
    )
    assert result.column("user_id") == ["b", "a"]
    assert [result.counts[n] for n in ("read", "accepted", "filtered", "rejected")] == [13, 2, 4, 7]
    assert result.counts["filtered_reasons"] == {
        "outside the time window": 2,
        "excluded user": 1,
        "fails the where condition": 1,
    }
    rejects = result.account.rejects.toPandas()
    assert rejects["reason"].value_counts().to_dict() == result.counts["rejected_reasons"]
    assert rejects["reason"].nunique() == 6
    assert set(rejects["file"]) == {path}
    assert cut_off in set(rejects["record"])
    assert not rejects["record"].str.contains("gone").any()


def test_too_many_rejects_stop_the_run_with_examples():
    events = pd.DataFrame([event()] * 9 + [event(time="someday")])
    with pytest.raises(WakelineError, match=r"1 of 10 .*input\.max_reject_share.*someday"):
        from_pandas(events)
    rejects = from_pandas(events, max_reject_share=0.1).account.rejects
    assert rejects["reason"].to_pylist() == ["unreadable timestamp"]


def test_no_events_left_says_where_they_went():
    with pytest.raises(WakelineError, match=r"of 1 records, outside the time window \(1\)"):
        from_pandas(pd.DataFrame([event()]), since="2022-01-01")


def test_overlapping_files_count_an_event_once_in_a_single_pass(spark, tmp_path):
    write(tmp_path / "monday.jsonl", [event(event_id=1), event(event_id=2)])
    write(tmp_path / "tuesday.jsonl", [event(event_id="2"), event(event_id=3)])
    reading = read_files(spark, InputSettings(events=str(tmp_path)))
    (users,) = pack(reading.events.toArrow(), None, 0)
    counted = users["events"][0].as_py(), users["duplicates"][0].as_py()
    accounts = []
    assert jobs_run(spark, lambda: accounts.append(reading.account(*counted))) == 0
    assert [accounts[0].counts[name] for name in ("read", "accepted", "duplicate")] == [4, 3, 1]
    assert accounts[0].rejects is None


def test_the_account_does_not_wait_for_events_that_were_never_consumed(spark, tmp_path):
    path = write(tmp_path / "events.jsonl", [event()] * 30 + [event(None)])
    assert read_files(spark, InputSettings(events=path)).account(30, 0).counts["read"] == 31


def test_typed_files_push_the_window_down_and_still_count(spark, tmp_path):
    times = [utc(2021, 3, day) for day in (1, 2, 3, 4)]
    table = pa.table({"user_id": [1, 2, 3, 4], "timestamp": times, "label": ["a"] * 4})
    pq.write_table(table, tmp_path / "events.parquet")
    reading = read_files(spark, InputSettings(events=str(tmp_path), since="2021-03-03"))
    scan = reading.events._jdf.queryExecution().sparkPlan().collectLeaves().head()
    assert "GreaterThanOrEqual(timestamp,2021-03-0" in scan.metadata().apply("PushedFilters")
    assert reading.account(2, 0).counts["filtered_reasons"] == {"outside the time window": 2}


def test_labels_come_from_a_lookup_table(spark, tmp_path):
    lookup = write(
        tmp_path / "pages.csv", "Page;Label\nNASA;science\n007;conspiracy\n007;conspiracy\n"
    )
    excluded = write(tmp_path / "bots.txt", "d\r\ne\r\n")
    pages = {"a": "nasa", "b": "007", "c": "7", "d": "nasa"}
    events = pd.DataFrame([event(user, page=page) for user, page in pages.items()])
    settings = {"lookup": lookup, "exclude_file": excluded}
    frame = spark.createDataFrame(pa.table(events))
    for result in (from_spark(frame, **settings), from_pandas(events, **settings)):
        labels = {user: row["label"] for user, row in result.by("user_id").items()}
        assert labels == {"a": "science", "b": "conspiracy", "c": None}
        assert (result.counts["not_in_lookup"], result.counts["filtered"]) == (1, 1)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("page,label\nnasa,a\nNASA,b\n", "more than one label"),
        ("site,label\nnasa,a\n", r"input\.lookup_key"),
        ("page,label\nesa,a\n", "No event's key"),
    ],
)
def test_a_lookup_table_that_cannot_work_is_refused(tmp_path, table, message):
    with pytest.raises(WakelineError, match=message):
        from_pandas(pd.DataFrame([event(page="nasa")]), lookup=write(tmp_path / "t.csv", table))


def test_a_mistake_in_the_condition_gets_one_line(spark):
    frame = spark.createDataFrame(pa.Table.from_pylist([event()]))
    with pytest.raises(WakelineError, match=r"--where.*`lable`"):
        from_spark(frame, where="lable = 'post'")
    with pytest.raises(WakelineError, match="needs Spark"):
        from_pandas(pd.DataFrame([event()]), where="label = 'post'")


def test_passwords_stay_out_of_saved_settings():
    settings = InputSettings(options={"dbtable": "posts", "password": "swordfish"})
    assert settings.model_dump(mode="json")["options"] == {
        "dbtable": "posts",
        "password": "(hidden)",
    }
