"""A Stack Exchange data dump: Posts.xml, Comments.xml and Users.xml, with one row on each line."""

import re
from collections.abc import Callable
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wakeline.errors import WakelineError
from wakeline.sources import rules, sniffing
from wakeline.sources.spark.batch import Batch
from wakeline.sources.spark.records import CORRUPT, OURS, RECORD, Records, union

_FILE = f"{OURS}file"
_ATTRIBUTES = {
    "posts": "Id PostTypeId ParentId CreationDate Score OwnerUserId Title Body Tags",
    "comments": "Id PostId CreationDate Score UserId Text",
    "users": "Id CreationDate Age Reputation Views UpVotes DownVotes",
}
_PROFILE_NAMES = {
    "Id": "user_id",
    "CreationDate": "created_at",
    "Views": "profile_views",
    "UpVotes": "up_votes",
    "DownVotes": "down_votes",
}


def open_dump(
    batch: Batch, skipped: list[str], cut: Callable[[DataFrame, int], DataFrame]
) -> tuple[list[Records], list[Records]]:
    """The posts and comments, each with its thread's title and tags, and the users."""
    parts = {}
    for file in batch.files:
        start = sniffing.decode(batch.peeker.head(file.path, 4096), "utf-8", file.path, "replace")
        root = re.search(r"<(posts|comments|users)\b", start.partition("<row")[0])
        if root is None:
            skipped.append(file.name)
        elif root[1] in parts:
            raise WakelineError(
                f"{file.path} is a second file of {root[1]}. Read one site's dump at a time, since "
                "each site numbers its posts and users from 1."
            )
        else:
            parts[root[1]] = replace(batch, files=[file])
    if "posts" not in parts and "comments" not in parts:
        raise WakelineError(
            f"Found no Posts.xml or Comments.xml in {', '.join(batch.settings.events)}. "
            "Give --events the folder of an unpacked Stack Exchange dump."
        )
    rows = {kind: cut(_rows(part, kind), len(parts)) for kind, part in parts.items()}
    posted = replace(batch, files=[p.files[0] for kind, p in parts.items() if kind != "users"])
    events = _records(_threaded(rows), posted)
    if "users" not in rows:
        return [events], []
    return [events], [_records(rows["users"].withColumnsRenamed(_PROFILE_NAMES), parts["users"])]


def _records(rows: DataFrame, batch: Batch) -> Records:
    faults = {rules.MALFORMED: F.col(CORRUPT).isNotNull()}
    return Records(
        rows, batch.origin, faults, format="xml", lines=batch.lines, file=lambda: F.col(_FILE)
    )


def _rows(batch: Batch, kind: str) -> DataFrame:
    names = _ATTRIBUTES[kind].split()
    schema = ", ".join(f"{name} string" for name in (*(f"_{n}" for n in names), CORRUPT))
    lines = batch.load("text").where(
        ~F.col("value").rlike(rf"^\ufeff?\s*(?:$|<\?|<!--|</?{kind}\b)")
    )
    row = F.from_xml(
        "value", schema, {"columnNameOfCorruptRecord": CORRUPT, "inferSchema": "false"}
    )
    sound = (
        F.is_valid_utf8("value") & F.col(f"row.{CORRUPT}").isNull() & F.col("row._Id").isNotNull()
    )
    return lines.withColumn("row", row).select(
        *(F.col(f"row._{name}").alias(name) for name in names),
        F.when(~sound, F.col("value")).alias(CORRUPT),
        F.trim("value").alias(RECORD),
        F.lit(batch.origin).alias(_FILE),
    )


def _threaded(rows: dict[str, DataFrame]) -> DataFrame:
    records = []
    if "posts" in rows:
        posts = rows["posts"].withColumns(
            {
                "Kind": F.expr(
                    "CASE PostTypeId WHEN '1' THEN 'question' WHEN '2' THEN 'answer' END"
                ),
                "ThreadId": F.coalesce("ParentId", "Id"),
            }
        )
        records.append(posts.withColumnRenamed("OwnerUserId", "UserId").drop("Title", "Tags"))
    if "comments" in rows:
        comments = rows["comments"].withColumnRenamed("Text", "Body")
        comments = comments.withColumn("Kind", F.lit("comment"))
        if "posts" in rows:
            threads = posts.groupBy(F.col("Id").alias("PostId")).agg(
                F.max("ThreadId").alias("ThreadId")
            )
            comments = comments.join(threads, "PostId", "left")
        records.append(comments)
    if "posts" not in rows:
        return records[0]
    # Grouped, so that a repeated row cannot multiply the records that join it.
    questions = posts.where("Kind = 'question'").groupBy(F.col("Id").alias("QuestionId"))
    titled = questions.agg(F.max("Title").alias("Title"), F.max("Tags").alias("Tags"))
    return union(records).join(titled, F.col("ThreadId") == F.col("QuestionId"), "left")
