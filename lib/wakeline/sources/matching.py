"""Finding the standard columns among an input's own, whatever their case and spacing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from wakeline.errors import WakelineError
from wakeline.settings.input import InputSettings
from wakeline.sources.rules import CONTENT, STANDARD

Path = tuple[str, ...]
"""A column's name, then the names of the fields that lead to a nested value."""

CLOCK = "clock"
"""The time of day, where it has a column of its own beside the date."""

_LISTED = 40
# Best first. `id` and `post_id` are not event ids: they often name what was acted on, and the
# events that repeat one would be dropped.
_USUAL_NAMES = {
    "user_id": "user_id user_id_str author_id account_id actor_id owner_user_id member_id uid user"
    " author username screen_name user_screen_name author_name account actor handle",
    "timestamp": "timestamp created_at created_utc event_time datetime creation_date published_at"
    " posted_at created ts date time",
    "event_id": "event_id",
    "thread_id": "thread_id conversation_id thread",
    "label": "label event_type action post_type",
    "text": "text full_text body content message tweet_text tweet comment",
    "topics": "topics topic tags",
}


@lru_cache(maxsize=4096)
def key(name: str | Path) -> str:
    """What two spellings of a column's name have in common.

    >>> key(" User ID"), key("userId"), key(("user", "id"))
    ('userid', 'userid', 'userid')
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", "".join(name))).casefold()


def find(names: Iterable[str], paths: Sequence[Path]) -> Path | None:
    """The column with the first of these names, spelled exactly if possible."""
    spelled = {key(path): path for path in sorted(paths, key=len, reverse=True)}
    exact = {".".join(path): path for path in paths}
    return next(filter(None, (exact.get(n) or spelled.get(key(n) or "?") for n in names)), None)


def names_for(column: str, settings: InputSettings) -> list[str]:
    chosen = getattr(settings.columns, column)
    return _USUAL_NAMES[column].split() if chosen is None else [chosen]


def profile_user_names(settings: InputSettings) -> list[str]:
    if settings.columns.profile_user_id:
        return [settings.columns.profile_user_id]
    return [*names_for("user_id", settings), *_USUAL_NAMES["user_id"].split(), "id"]


def match_events(paths: Sequence[Path], settings: InputSettings, origin: str) -> dict[str, Path]:
    """The input's column for each standard column that it has."""
    chosen = match_chosen(paths, settings, origin)
    free = [path for path in paths if path not in chosen.values()]
    usual = {column: find(names_for(column, settings), free) for column in STANDARD}
    matched = {c: path for c in STANDARD if (path := chosen.get(c) or usual[c])}
    for column in ("user_id", "timestamp"):
        if column not in matched:
            raise missing(f"{column} column", f"input.columns.{column}", paths, origin)
    if not settings.lookup and matched.keys().isdisjoint(CONTENT):
        setting = "input.columns.label, input.columns.text or input.columns.topics"
        raise missing("label, text or topics column", setting, paths, origin)
    if key(matched["timestamp"]) == "date" and (clock := find(["time"], free)):
        matched[CLOCK] = clock
    return matched


def match_chosen(paths: Sequence[Path], settings: InputSettings, origin: str) -> dict[str, Path]:
    """The columns that the settings name."""
    return {
        column: require([name], f"input.columns.{column}", paths, origin)
        for column in STANDARD
        if (name := getattr(settings.columns, column))
    }


def match_profiles(
    paths: Sequence[Path], settings: InputSettings, origin: str
) -> tuple[Path, dict[str, Path]]:
    """The user column, and the other columns under names such as `created_at`."""
    user = require(profile_user_names(settings), "input.columns.profile_user_id", paths, origin)
    others = {re.sub(r"[\W_]+", "_", "_".join(p)).strip("_").lower(): p for p in paths if p != user}
    # pandas writes its row numbers under the last two kinds of name.
    unnamed = re.compile(r"|user_id|unnamed_\d+|index_level_\d+")
    return user, {name: others[name] for name in sorted(others) if not unnamed.fullmatch(name)}


def require(names: Sequence[str], setting: str, paths: Sequence[Path], origin: str) -> Path:
    if path := find(names, paths):
        return path
    raise missing(f"column {names[0]!r}", setting, paths, origin)


def missing(what: str, setting: str, paths: Sequence[Path], origin: str) -> WakelineError:
    names = [".".join(path)[:60] for path in sorted(paths, key=len)]
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    found = " ".join(", ".join(names[:_LISTED]).split()) or "none"
    return WakelineError(
        f"No {what} in {origin}. Columns found: {found}{more}. Name the right one with {setting}."
    )
