"""What makes a record an event. The patterns mean the same to Java, RE2 and Python."""

from datetime import UTC, datetime

CONTENT = ("label", "text", "topics")
OPTIONAL = ("event_id", "thread_id", *CONTENT)
STANDARD = ("user_id", "timestamp", *OPTIONAL)

EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
LATEST = datetime(2200, 1, 1, tzinfo=UTC)
# In bytes, except for the number of topics.
SIZE_LIMITS = {"text": 1_000_000, "topics": 1_000} | dict.fromkeys(
    ("user_id", "event_id", "thread_id", "label"), 2_000
)
SHOWN_RECORD_CHARACTERS = 2_000

# 1.23e+17 or 1.23E17, but not a hexadecimal id such as 12e45.
ROUNDED_ID = r"^-?\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+$"
TOPIC_SEPARATOR = r"""[|;,]|><|'\s+'"""
TOPIC_WRAPPING = r"""^[\s\[{<'"]+|[\s\]}>'"]+$"""
CLOCK_ONLY = r"^\d{1,2}:\d\d"

# Why a record is not an event: it is rejected as faulty, or filtered out as unwanted.
MALFORMED = "malformed record"
UNCLOSED_QUOTE = "unclosed quote"
NO_USER = "no user id"
ROUNDED_USER = "user id rounded to a floating-point number"
NO_TIME = "no timestamp"
BAD_TIME = "unreadable timestamp"
UNSETTLED_DATE = "day and month cannot be told apart"
IMPLAUSIBLE_TIME = "timestamp outside the years 1900 to 2199"
TOO_LARGE = "record too large"
EXCLUDED = "excluded user"
UNWANTED = "fails the where condition"
OUTSIDE_WINDOW = "outside the time window"
NOT_A_POST = "not a post"
DELETED_AUTHOR = "deleted author"
AUTOMATIC_ACCOUNT = "automatic account"

FILTERS = {EXCLUDED, UNWANTED, OUTSIDE_WINDOW, NOT_A_POST, DELETED_AUTHOR, AUTOMATIC_ACCOUNT}

# The first that applies is the record's verdict. Exclusion leads, so that an excluded user's
# faulty records stay out of the rejects table; `where` can set faulty values aside.
VERDICTS = (
    EXCLUDED,
    MALFORMED,
    NOT_A_POST,
    UNWANTED,
    NO_TIME,
    UNSETTLED_DATE,
    BAD_TIME,
    IMPLAUSIBLE_TIME,
    OUTSIDE_WINDOW,
    DELETED_AUTHOR,
    AUTOMATIC_ACCOUNT,
    NO_USER,
    ROUNDED_USER,
    UNCLOSED_QUOTE,
    TOO_LARGE,
)

# What is counted about events that are accepted all the same.
ORPHANS = "orphans"
REMOVED_TEXT = "removed_text"
NOT_IN_LOOKUP = "not_in_lookup"
