"""How each platform's export becomes events.

A declaration is Spark SQL in which `$a.b` is a field of the record and `$a[].b` that field of every
item in a list. Fields are read as text, and one that the file lacks is null.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from wakeline.errors import WakelineError
from wakeline.sources import rules


@dataclass(frozen=True)
class Platform:
    events: dict[str, str]
    """The standard columns."""
    profile: dict[str, str] = field(default_factory=dict)
    """Counts, flags (`is_...`) and `created_at` of the author, as their latest post shows them."""
    filters: dict[str, str] = field(default_factory=dict)
    """When a record is left out, by reason."""
    remarks: dict[str, str] = field(default_factory=dict)
    markup: tuple[Literal["html", "entities", "markdown"], ...] = ()
    """What to take out of the text."""
    pages: tuple[str, ...] = ()
    """The keys under which an API's page lists its records. `$page` is the rest of that page."""


def _first(*fields: str) -> str:
    return f"coalesce({', '.join(fields)})"


def _label(**conditions: str) -> str:
    cases = " ".join(f"WHEN {condition} THEN '{name}'" for name, condition in conditions.items())
    return f"CASE {cases} ELSE 'post' END"


def _tags(names: str) -> str:
    return f"array_distinct(transform({names}, tag -> lower(tag)))"


def _where(values: str, keys: str, key: str) -> str:
    """The item of `values` at the place where `keys` has `key`."""
    return f"get({values}, int(array_position({keys}, {key})) - 1)"


def _author(v1: str, v2: str) -> str:
    included = _where(f"$page.includes.users[].{v2}", "$page.includes.users[].id", "$author_id")
    return _first(f"$user.{v1}", f"$author.{v2}", included)


def _tweet(*v1: str, v2: tuple[str, str]) -> str:
    """A field of the retweeted tweet, since a retweet's copy is cut short, or else its own."""

    def retweeted(name: str) -> str:
        return _where(f"$referenced_tweets[].{name}", "$referenced_tweets[].type", "'retweeted'")

    included = "$page.includes.tweets[]"
    return _first(
        *(f"$retweeted_status.{name}" for name in v1),
        *(retweeted(name) for name in v2),
        *(_where(f"{included}.{name}", f"{included}.id", retweeted("id")) for name in v2),
        *(f"${name}" for name in (v2[0], *v1, v2[1])),
    )


_REFERS = "array_contains($referenced_tweets[].type, '{}')".format
TWITTER = Platform(
    events={
        "user_id": "coalesce($user.id_str, $user.id, $author_id, $author.id)",
        "timestamp": "$created_at",
        "event_id": "coalesce($id_str, $id)",
        "thread_id": "coalesce($conversation_id, $in_reply_to_status_id_str,"
        " $retweeted_status.id_str, $id_str, $id)",
        "label": _label(
            repost=f"$retweeted_status.created_at IS NOT NULL OR {_REFERS('retweeted')}",
            reply=f"$in_reply_to_status_id_str IS NOT NULL OR {_REFERS('replied_to')}",
            quote=f"$is_quote_status = 'true' OR {_REFERS('quoted')}",
        ),
        "text": _tweet(
            "extended_tweet.full_text", "full_text", "text", v2=("note_tweet.text", "text")
        ),
        "topics": _tags(
            _tweet(
                "extended_tweet.entities.hashtags[].text",
                "entities.hashtags[].text",
                v2=("note_tweet.entities.hashtags[].tag", "entities.hashtags[].tag"),
            )
        ),
    },
    profile={
        "followers": _author("followers_count", "public_metrics.followers_count"),
        "friends": _author("friends_count", "public_metrics.following_count"),
        "statuses": _author("statuses_count", "public_metrics.tweet_count"),
        "listed": _author("listed_count", "public_metrics.listed_count"),
        "created_at": _author("created_at", "created_at"),
        "is_verified": _author("verified", "verified"),
    },
    filters={
        rules.NOT_A_POST: "coalesce($delete, $limit, $status_withheld, $scrub_geo) IS NOT NULL"
        " OR $page.meta.result_count = '0'"
    },
    markup=("entities",),
    pages=("data", "statuses"),
)

_IS_COMMENT = "coalesce($link_id, $parent_id, $body) IS NOT NULL"
_REMOVED = "coalesce($body, $selftext) IN ('[removed]', '[deleted]', '[ Removed by Reddit ]')"
REDDIT = Platform(
    events={
        "user_id": "$author",
        "timestamp": "$created_utc",
        "event_id": f"concat(if({_IS_COMMENT}, 't1_', 't3_'), $id)",
        "thread_id": f"if({_IS_COMMENT}, $link_id, concat('t3_', $id))",
        "label": _label(reply="startswith($parent_id, 't1_')", comment=_IS_COMMENT),
        "text": "concat_ws('\\n', nullif($title, '[deleted by user]'),"
        f" if({_REMOVED}, NULL, coalesce($body, $selftext)))",
    },
    filters={
        rules.DELETED_AUTHOR: "$author IN ('[deleted]', '[removed]')",
        rules.AUTOMATIC_ACCOUNT: "$author = 'AutoModerator'",
    },
    remarks={rules.REMOVED_TEXT: _REMOVED},
    markup=("entities", "markdown"),
)

MASTODON = Platform(
    events={
        "user_id": "$account.id",
        "timestamp": "$created_at",
        "event_id": "$id",
        "thread_id": "coalesce($in_reply_to_id, $reblog.id, $id)",
        "label": _label(
            repost="$reblog.id IS NOT NULL",
            reply="$in_reply_to_id IS NOT NULL",
            quote="$quote IS NOT NULL",
        ),
        "text": "concat_ws('\\n', coalesce($reblog.spoiler_text, $spoiler_text),"
        " coalesce($reblog.content, $content))",
        "topics": _tags("coalesce($reblog.tags[].name, $tags[].name)"),
    },
    profile={
        "followers": "$account.followers_count",
        "friends": "$account.following_count",
        "statuses": "$account.statuses_count",
        "created_at": "$account.created_at",
        "is_bot": "$account.bot",
        "is_locked": "$account.locked",
    },
    markup=("html", "entities"),
    pages=("statuses",),
)


def _post(name: str) -> str:
    """A field of a post view, which may be an item of a feed."""
    return f"coalesce(${name}, $post.{name})"


_REPOSTED = "$reason.by.did IS NOT NULL"
BLUESKY = Platform(
    events={
        "user_id": _first("$reason.by.did", _post("author.did")),
        "timestamp": f"if({_REPOSTED}, $reason.indexedAt, {_post('record.createdAt')})",
        "event_id": f"concat(if({_REPOSTED}, 'repost:', ''), {_post('uri')})",
        "thread_id": _first(_post("record.reply.root.uri"), _post("uri")),
        "label": _label(
            repost=_REPOSTED,
            reply=f"{_post('record.reply.root.uri')} IS NOT NULL",
            quote=f"{_post('record.embed.record')} IS NOT NULL",
        ),
        "text": _post("record.text"),
        "topics": _tags(f"flatten({_post('record.facets[].features[].tag')})"),
    },
    profile={"created_at": f"if({_REPOSTED}, $reason.by.createdAt, {_post('author.createdAt')})"},
    pages=("feed", "posts"),
)


def _comment(name: str, *columns: str) -> str:
    """A field of the Data API's comment or comment thread, or one of a table's columns."""
    return _first(f"$snippet.topLevelComment.snippet.{name}", f"$snippet.{name}", *columns)


YOUTUBE = Platform(
    events={
        "user_id": _comment("authorChannelId.value", "$authorChannelId", "$author_id", "$author"),
        "timestamp": _comment("publishedAt", "$publishedAt", "$date", "$timestamp"),
        "event_id": "coalesce($comment_id, $id)",
        "thread_id": _comment("videoId", "$videoId"),
        "label": f"if({_comment('parentId', '$parentId')} IS NULL, 'comment', 'reply')",
        "text": _comment("textDisplay", "$textDisplay", "$content", "$text"),
    },
    markup=("html", "entities"),
    pages=("items",),
)

# `spark.stackexchange` gives each row its `Kind` and the fields of its thread.
STACK_EXCHANGE = Platform(
    events={
        "user_id": "$UserId",
        "timestamp": "$CreationDate",
        "event_id": "concat(if($Kind = 'comment', 'comment:', 'post:'), $Id)",
        "thread_id": "$ThreadId",
        "label": "$Kind",
        "text": "concat_ws('\\n', $Title, $Body)",
        "topics": "$Tags",
    },
    filters={
        rules.NOT_A_POST: "$Kind IS NULL",
        rules.DELETED_AUTHOR: "$UserId IS NULL",
        rules.AUTOMATIC_ACCOUNT: "$UserId = '-1'",
    },
    remarks={rules.ORPHANS: "$QuestionId IS NULL"},
    markup=("html", "entities", "markdown"),
)

PLATFORMS = {
    "twitter": TWITTER,
    "reddit": REDDIT,
    "mastodon": MASTODON,
    "bluesky": BLUESKY,
    "youtube": YOUTUBE,
    "stackexchange": STACK_EXCHANGE,
}


def platform_named(name: str) -> Platform:
    """One declaration reads every version of an export, so `twitter-v2` is `twitter`."""
    plain = re.sub(r"[\W_]", "", name.lower())
    for known, platform in PLATFORMS.items():
        if plain.startswith(known) or (plain, known) == ("x", "twitter"):
            return platform
    raise WakelineError(f"Unknown source {name!r}. Choose from: {', '.join(PLATFORMS)}.")
