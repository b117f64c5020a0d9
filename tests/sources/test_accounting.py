import json
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.sources.reading import as_spark, files, from_files, from_pandas, from_spark, utc, write
from wakeline.errors import WakelineError
from wakeline.hashing import stable_hashes
from wakeline.settings.input import InputSettings
from wakeline.sources.contract import Screen
from wakeline.users.window import to_microseconds

IDS = ["9007199254740992", "9007199254740993", "007", "7", "NA", "null"]


def event(user="a", time="2021-03-14T12:00:00Z", **more):
    return {"user_id": user, "timestamp": time, "label": "post"} | more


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


@pytest.mark.parametrize("ids", [["1.23e+17", "12e45"], ["1,23E17", "7"], [1.23e17, 42.0]])
def test_rounded_ids_are_named_as_the_cause(spark, ids):
    events = pd.DataFrame([event(user, thread_id=ids[0]) for user in ids])
    with pytest.raises(WakelineError, match="export the ids as text"):
        from_pandas(events)
    frame = as_spark(spark, pa.table(events))
    for result in (from_spark(frame, max_reject_share=1), from_pandas(events, max_reject_share=1)):
        assert result.column("user_id") == [str(ids[1]).removesuffix(".0")]
        assert result.column("thread_id") == [None]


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
    rejects = pd.DataFrame(result.rejects)
    assert rejects["reason"].value_counts().to_dict() == result.counts["rejected_reasons"]
    assert rejects["reason"].nunique() == 6
    assert set(rejects["file"]) == {path}
    assert cut_off in set(rejects["record"])
    assert not rejects["record"].str.contains("gone").any()


def test_too_many_rejects_stop_the_run_with_examples():
    events = pd.DataFrame([event()] * 9 + [event(time="someday")])
    with pytest.raises(WakelineError, match=r"1 of 10 .*input\.max_reject_share.*someday"):
        from_pandas(events)
    rejects = from_pandas(events, max_reject_share=0.1).rejects
    assert [reject["reason"] for reject in rejects] == ["unreadable timestamp"]


def test_no_events_left_says_where_they_went():
    with pytest.raises(WakelineError, match=r"of 1 records, outside the time window \(1\)"):
        from_pandas(pd.DataFrame([event()]), since="2022-01-01")


def test_overlapping_files_count_an_event_once(spark, tmp_path):
    write(tmp_path / "monday.jsonl", [event(event_id=1), event(event_id=2)])
    write(tmp_path / "tuesday.jsonl", [event(event_id="2"), event(event_id=3)])
    result = from_files(spark, str(tmp_path))
    assert [result.counts[name] for name in ("read", "accepted", "duplicate")] == [4, 3, 1]
    assert result.rejects == []


def test_faulty_input_is_scanned_once(spark, tmp_path):
    path = tmp_path / "events.jsonl"
    source = files(spark)
    reading = source.read(
        InputSettings(events=write(path, [event()] * 30 + [event(None)])), 0, Screen()
    )
    assert reading.packed
    path.unlink()
    account = reading.account()
    assert (account.counts.read, len(account.rejects.blocks.collect("file"))) == (31, 1)
    source.backend.release()


def test_typed_files_push_filters_down_and_still_count(spark, tmp_path, capsys):
    times = [*(utc(2021, 3, day) for day in (1, 2, 3, 4)), None, utc(1800, 1, 1)]
    table = pa.table({"user_id": range(6), "timestamp": times, "label": ["a"] * 6, "n": range(6)})
    pq.write_table(table, tmp_path / "events.parquet")
    where = "n != 3 AND (timestamp IS NULL OR timestamp < '2022-01-01')"
    settings = {"since": "2021-03-03", "where": where, "max_reject_share": 1}
    reading = files(spark).read(InputSettings(events=str(tmp_path), **settings), 0, Screen())
    reading.events.computed().explain("formatted")
    pushed = next(line for line in capsys.readouterr().out.splitlines() if "PushedFilters" in line)
    assert "GreaterThanOrEqual(timestamp,2021-03-0" in pushed
    assert "EqualTo(n,3)" in pushed
    counts = from_files(spark, str(tmp_path), **settings).counts
    assert counts["filtered_reasons"] == {
        "outside the time window": 2,
        "fails the where condition": 1,
    }
    assert (counts["accepted"], counts["rejected"]) == (1, 2)


def test_a_condition_may_name_standard_and_own_columns(spark, tmp_path):
    rows = ["a,14 Mar 2021,,7", " b ,14 Mar 2021,,7", "c,14 Mar 2021,x,7", "d,1 Mar 2021,,7"]
    path = write(tmp_path / "events.csv", "\n".join(["Author,Date,Action,Score", *rows, "e,no,,1"]))
    where = "user_id != 'b' AND timestamp > '2021-03-02' AND label IS NULL AND score > 5"
    result = from_files(spark, path, where=where)
    assert result.events == [{"user_id": "a", "timestamp": utc(2021, 3, 14), "label": ""}]
    assert from_files(spark, path, where="score > 5").counts["filtered"] == 1


def test_the_screen_of_a_model_applies(spark):
    rows = [
        event(q=1),
        event("gone", q=1),
        event("gone", "n/a", q=1),
        event(time="2099-01-01", q=1),
    ]
    screen = Screen(
        plausible=(to_microseconds(utc(2021, 1, 1)), to_microseconds(utc(2021, 3, 14, 12))),
        excluded=stable_hashes(["gone"]),
        columns={"thread_id": "q", "user_id": "renamed_since"},
    )
    events, settings = pd.DataFrame(rows), {"screen": screen, "max_reject_share": 1}
    frame = as_spark(spark, pa.table(events))
    for result in (from_pandas(events, **settings), from_spark(frame, **settings)):
        assert (result.column("user_id"), result.column("thread_id")) == (["a"], ["1"])
        assert result.counts["filtered_reasons"] == {"excluded user": 2}
        assert [reject["reason"] for reject in result.rejects] == ["stray date"]
    with pytest.raises(WakelineError, match=r"'q', which the model.*input\.columns\.thread_id=\."):
        from_pandas(events.drop(columns="q"), **settings)
    assert from_pandas(events.drop(columns="q"), columns={"thread_id": ""}, **settings).events


@pytest.mark.parametrize(
    ("name", "content", "left"),
    [
        ("ids.txt", "user|123\n", None),
        ("ids.csv", "auth0|123\r\n user|123 \r\n", None),
        ("ids.txt", "Doe, Jo\nid;7\n{1-2}\n", None),
        ("ids.txt", "{1-2}\nDoe, Jo\n", None),
        ("ids.csv", '\ufeffuser_id\n"Doe, Jo"\nuser|123\n', ["Doe, Jo", "user|123"]),
        ("ids.csv", "auth0|123,\nuser,\n", ["auth0|123", "user"]),
        ("ids.txt", "why,User ID\nspam,auth0|123\n", ["auth0|123"]),
        ("ids.txt", "user_id|why\n123|spam\n", ["123"]),
        ("ids.json", '["user", 123]', ["user", "123"]),
        ("ids.json", '{"id": "id;7", "why": "spam"}', ["id;7"]),
    ],
)
def test_an_excluded_id_may_hold_any_character(tmp_path, name, content, left):
    ids = {"user|123", "auth0|123", "user", "auth0", "123", "Doe, Jo", "Doe", "id;7", "{1-2}"}
    events = pd.DataFrame([event(user) for user in ids])
    result = from_pandas(events, exclude_file=write(tmp_path / name, content))
    assert ids - set(result.users) == set(left or map(str.strip, content.splitlines()))


def test_a_model_of_format_1_reads_as_it_was_trained():
    rows = [event(time=n // 10, label=f"{n}", text="[removed]", topics="#A #B") for n in range(40)]
    now, then = (
        from_pandas(pd.DataFrame(rows), screen=Screen(literal=flag)).users["a"]
        for flag in (False, True)
    )
    assert (now["unordered"], now["text"][0], now["topics"][0]) == (0, None, ["a", "b"])
    assert (then["unordered"], then["text"][0], then["topics"][0]) == (40, "[removed]", ["#A #B"])


def test_an_exclusion_table_without_a_user_column_is_refused(tmp_path):
    with pytest.raises(WakelineError, match="No user column"):
        from_pandas(
            pd.DataFrame([event()]), exclude_file=write(tmp_path / "t.csv", "who,why\na,b\n")
        )


@pytest.mark.parametrize(("format", "direction"), [("jsonl", 1), ("csv", -1), ("parquet", -1)])
def test_ties_follow_the_rows_across_files_and_splits(
    spark, configure, tmp_path, format, direction
):
    configure({"spark.sql.files.maxPartitionBytes": "3000", "spark.sql.files.openCostInBytes": "1"})
    rows = [event(u, f"2021-03-{1 + n // 30:02}", label=f"{n}") for n in range(60) for u in "ab"]
    events = pd.DataFrame(rows[::direction])
    for number, (first, last) in {2: (0, 15), 10: (15, 100), 11: (100, 120)}.items():
        part, path = events[first:last], tmp_path / f"part-{number}.{format}"
        writers = {"csv": part.to_csv, "parquet": partial(part.to_parquet, row_group_size=30)}
        writers.get(format, partial(part.to_json, orient="records", lines=True))(path)
    spark.conf.set("spark.wakeline.partitions", 2)
    try:
        users = from_files(spark, str(tmp_path)).users
    finally:
        spark.conf.unset("spark.wakeline.partitions")
    assert users == from_pandas(events).users
    assert (users["a"]["label"], users["a"]["unordered"]) == ([f"{n}" for n in range(60)], 0)


def test_a_dataframe_of_several_files_keeps_their_order_and_may_be_joined(spark, tmp_path):
    events = pd.DataFrame([event(time=n // 20, label=f"{n}") for n in range(60)])
    events[:10].to_parquet(tmp_path / "a b.parquet")
    events[10:].to_parquet(tmp_path / "b.parquet")
    frame = spark.read.parquet(str(tmp_path))
    assert from_spark(frame).users == from_pandas(events).users
    joined = frame.join(frame.select("user_id").distinct(), "user_id")
    assert from_spark(joined).counts["accepted"] == 60


def test_labels_come_from_a_lookup_table(spark, tmp_path):
    lookup = write(
        tmp_path / "pages.csv", "Page;Label\nNASA;science\n007;conspiracy\n007;conspiracy\n"
    )
    excluded = write(tmp_path / "bots.txt", "d\r\ne\r\n")
    pages = {"a": "nasa", "b": "007", "c": "7", "d": "nasa"}
    events = pd.DataFrame([event(user, page=page) for user, page in pages.items()])
    settings = {"lookup": lookup, "exclude_file": excluded}
    frame = as_spark(spark, pa.table(events))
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
    frame = as_spark(spark, pa.Table.from_pylist([event()]))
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
