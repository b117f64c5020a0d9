"""Moving between Arrow columns and NumPy arrays, and reading the events of packed users.

Packed users are a record batch with one row per user. `user_id`, `hash` (seeded and stable) and
`events` (a count) describe the user. `time` (microseconds since 1970, UTC) and whichever of
`label`, `text`, `topics`, `thread_id` and `community` the input has are lists, one item per event
in time order. Labels and communities are dictionary-encoded. A blank label is the empty string; a
null one means that the event's file has no labels, or that its key is not in the lookup table.
`unordered` counts the user's events that were placed among simultaneous ones by chance.
`profile` is a struct, null for a user without one.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.ragged import offsets_of, ranges

EVENT_COLUMNS = ("time", "label", "text", "topics", "thread_id", "community", "post_topics")


def offsets(lists: pa.Array) -> np.ndarray:
    """Where each row starts in `lists.flatten()`, and where the last one ends."""
    bounds = lists.offsets.to_numpy().astype(np.int64)
    return bounds - bounds[0]


def as_lists(bounds: np.ndarray, values: pa.Array | np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values)


def label_tally(labels: pa.DictionaryArray, users: np.ndarray) -> pa.Table:
    """Each label's `name`, `events` and `users`, commonest first. `users` has each event's."""
    used = pa.table({"code": labels.indices, "user": users}).drop_null().group_by("code")
    tally = used.aggregate([("user", "count"), ("user", "count_distinct")])
    counts = {"events": tally["user_count"], "users": tally["user_count_distinct"]}
    named = pa.table({"name": labels.dictionary.take(tally["code"])} | counts)
    return named.sort_by([("events", "descending"), ("name", "ascending")])


def as_mask(flags: pa.Array) -> np.ndarray:
    """Null counts as false."""
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def composed(texts: pa.Array, form: Literal["NFC", "NFKC"] = "NFC") -> pa.Array:
    """In a composed Unicode form. pyarrow 19's `utf8_normalize` would only decompose."""
    is_other = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    if not is_other.true_count:
        return texts
    others = [unicodedata.normalize(form, text) for text in texts.filter(is_other).to_pylist()]
    return pc.replace_with_mask(texts, is_other, pa.array(others, texts.type))


def from_matrix(values: np.ndarray) -> pa.Array:
    """An array of two or more dimensions as nested lists, one for each row."""
    column = pa.array(np.ascontiguousarray(values).ravel())
    for axis in range(values.ndim - 1, 0, -1):
        column = as_lists(np.arange(np.prod(values.shape[:axis]) + 1) * values.shape[axis], column)
    return column


def to_matrix(column: pa.Array) -> np.ndarray:
    """The inverse of `from_matrix`, for a column that has rows and no nulls."""
    shape = [len(column)]
    while pa.types.is_list(column.type):
        rows, column = len(column), column.flatten()
        shape.append(len(column) // max(rows, 1))
    return column.to_numpy(zero_copy_only=False).reshape(shape)


def with_columns(batch: pa.RecordBatch, **columns: pa.Array | np.ndarray) -> pa.RecordBatch:
    """The batch with these columns added or replaced."""
    return pa.record_batch(dict(zip(batch.schema.names, batch.columns, strict=True)) | columns)


def keeping(batch: pa.RecordBatch, *names: str) -> pa.RecordBatch:
    """Those of the named columns that the batch has."""
    return batch.select([name for name in names if name in batch.schema.names])


def concatenate(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    """One or more batches of the same columns as one."""
    if len(batches) == 1:
        return batches[0]
    columns = zip(*(batch.columns for batch in batches), strict=True)
    return pa.record_batch([pa.concat_arrays(list(c)) for c in columns], batches[0].schema.names)


def chunks(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """Consecutive batches joined until they have `size` bytes."""
    held: list[pa.RecordBatch] = []
    total = 0
    for batch in filter(len, batches):
        held.append(batch)
        if (total := total + batch.get_total_buffer_size()) >= size:
            chunk, held, total = concatenate(held), [], 0
            yield chunk
    if held:
        yield concatenate(held)


def latest_events(users: pa.RecordBatch, limit: int) -> pa.RecordBatch:
    """Packed users with at most their last `limit` events; `events` still counts them all."""
    bounds = offsets(keeping(users, *EVENT_COLUMNS).column(0))
    if np.diff(bounds).max(initial=0) <= limit:
        return users
    lengths = np.minimum(np.diff(bounds), limit)
    return take_events(users, ranges(bounds[1:] - lengths, lengths), offsets_of(lengths))


def take_events(users: pa.RecordBatch, events: np.ndarray, bounds: np.ndarray) -> pa.RecordBatch:
    """Packed users with these of all their events end to end, divided among them at `bounds`."""
    lists = keeping(users, *EVENT_COLUMNS)
    taken = {n: as_lists(bounds, lists[n].flatten().take(events)) for n in lists.schema.names}
    return with_columns(users, **taken)
