"""From loose events to packed users (see `wakeline.columns`), in an order that any run repeats."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.columns import as_lists
from wakeline.hashing import mix, stable_hashes
from wakeline.ragged import offsets_of

_BLOCK_BYTES = 32_000_000
_BLOCK_USERS = 20_000
_CONTENT = ("label", "text", "thread_id", "topics")


def pack(events: pa.Table, profiles: pa.Table | None, seed: int) -> Iterator[pa.RecordBatch]:
    """Blocks of packed users, from all the accepted events and profiles of those users.

    `duplicates` counts a user's events that were dropped for repeating an `event_id`.
    """
    if not len(events):
        return
    user = _encoded(events["user_id"])
    ids, codes = user.dictionary, user.indices.to_numpy()
    hashes = stable_hashes(ids.to_pylist(), seed)
    columns = {n: _whole(n, events[n]) for n in ("event_id", *_CONTENT) if n in events.schema.names}
    time = events["timestamp"].cast(pa.int64()).to_numpy()

    order = _by_user_and_time(codes, time, len(ids))
    _settle_ties(order, codes, time, hashes, columns)
    if "event_id" in columns:
        order = order[_first_of_each_id(columns.pop("event_id").take(order), codes[order])]
    lengths = np.bincount(codes[order], minlength=len(ids))
    per_user = {
        "user_id": ids.cast(pa.string()),
        "hash": hashes,
        "events": lengths,
        "duplicates": np.bincount(codes, minlength=len(ids)) - lengths,
    }
    if profiles is not None:
        per_user["profile"] = _profile_of_each(ids, profiles)

    bounds = offsets_of(lengths)
    bytes_each = 8 + sum(column.nbytes for column in columns.values()) / len(events)
    load = offsets_of(
        np.maximum(lengths * bytes_each, _BLOCK_BYTES / _BLOCK_USERS).astype(np.int64)
    )
    cuts = [*np.unique(load[:-1] // _BLOCK_BYTES, return_index=True)[1], len(ids)]
    for first, last in pairwise(cuts):
        rows, starts = order[bounds[first] : bounds[last]], bounds[first : last + 1] - bounds[first]
        block = {name: values[first:last] for name, values in per_user.items()}
        block["time"] = as_lists(starts, time[rows])
        for name, values in columns.items():
            block[name] = as_lists(starts, _compact(name, values.take(rows)))
        yield pa.record_batch(block)


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    return column.dictionary_encode().combine_chunks()


def _whole(name: str, column: pa.ChunkedArray) -> pa.Array:
    """One array, with offsets wide enough for more than 2 GiB of text."""
    if name == "label":
        # An accent may be typed as one character or as two; the label is the same.
        labels = _encoded(column)
        names = pc.utf8_normalize(labels.dictionary, "NFC").dictionary_encode()
        return pa.DictionaryArray.from_arrays(names.indices.take(labels.indices), names.dictionary)
    wide = pa.list_(pa.large_string()) if name == "topics" else pa.large_string()
    return column.cast(wide).combine_chunks()


def _compact(name: str, values: pa.Array) -> pa.Array:
    if name == "label":
        used = values.indices.dictionary_encode()
        names = values.dictionary.take(used.dictionary).cast(pa.string())
        return pa.DictionaryArray.from_arrays(used.indices, names)
    return values.cast(pa.list_(pa.string()) if name == "topics" else pa.string())


def _by_user_and_time(codes: np.ndarray, time: np.ndarray, n_users: int) -> np.ndarray:
    """NumPy's stable sort is linear for 16-bit keys, and logs often arrive in time order."""

    def by_user(order: np.ndarray) -> np.ndarray:
        for shift in range(0, max(n_users - 1, 1).bit_length(), 16):
            order = order[np.argsort((codes[order] >> shift).astype(np.uint16), kind="stable")]
        return order

    order = by_user(np.arange(len(codes)))
    if ((np.diff(time[order]) < 0) & (np.diff(codes[order]) == 0)).any():
        order = by_user(np.argsort(time))
    return order


def _settle_ties(
    order: np.ndarray,
    codes: np.ndarray,
    time: np.ndarray,
    hashes: np.ndarray,
    columns: dict[str, pa.Array],
) -> None:
    """Order a user's simultaneous events by `event_id`, or else by a seeded shuffle.

    Sorting by content alone would invent runs of one label; arrival order differs between runs.
    """
    follows = np.concatenate([[False], (np.diff(time[order]) == 0) & (np.diff(codes[order]) == 0)])
    tied = np.flatnonzero(follows | np.roll(follows, -1))
    if not len(tied):
        return
    rows, opens = order[tied], ~follows[tied]
    tie = np.cumsum(opens) - 1

    def sorted_by(keys: dict[str, pa.Array | np.ndarray]) -> np.ndarray:
        table = pa.table({"tie": tie} | keys)
        return rows[pc.sort_indices(table, [(n, "ascending") for n in table.schema.names])]

    content = {n: _sortable(columns[n].take(rows)) for n in _CONTENT if n in columns}
    rows = sorted_by(content)
    place = np.arange(len(rows)) - np.flatnonzero(opens)[tie]
    keys: dict[str, pa.Array | np.ndarray] = {}
    if "event_id" in columns:
        event_id = columns["event_id"].take(rows)
        # Shorter first, so that numbers are in numeric order.
        keys = {"length": pc.binary_length(event_id), "event_id": event_id}
    order[tied] = sorted_by(keys | {"shuffle": mix(hashes[codes[rows]], time[rows], place)})


def _sortable(values: pa.Array) -> pa.Array:
    if pa.types.is_list(values.type):
        return pc.binary_join(values, pa.scalar("\0", pa.large_string()))
    if pa.types.is_dictionary(values.type):
        return pc.rank(values.dictionary).take(values.indices)
    return values


def _first_of_each_id(event_id: pa.Array, codes: np.ndarray) -> np.ndarray:
    """Which events are not a repeat of the same user's earlier `event_id`."""
    numbered = event_id.dictionary_encode()
    keep = event_id.is_null().to_numpy(zero_copy_only=False)
    if len(numbered.dictionary) + event_id.null_count == len(event_id):
        return np.ones(len(event_id), bool)
    number = numbered.indices.fill_null(-1).to_numpy() + 1
    keep[np.unique(codes.astype(np.int64) << 32 | number, return_index=True)[1]] = True
    return keep


def _profile_of_each(ids: pa.Array, profiles: pa.Table) -> pa.Array:
    """Of a user's several profiles the fullest is taken, and of those the first by content."""
    fields = profiles.drop_columns("user_id")
    if pc.count_distinct(profiles["user_id"]).as_py() < len(profiles):
        missing = sum(column.is_null().to_numpy().astype(int) for column in fields.columns)
        keys = pa.table([missing, *fields.columns], [str(i) for i in range(fields.num_columns + 1)])
        profiles = profiles.take(
            pc.sort_indices(keys, [(n, "ascending") for n in keys.schema.names])
        )
        fields = profiles.drop_columns("user_id")
    row = pc.index_in(ids.cast(pa.string()), profiles["user_id"].cast(pa.string()).combine_chunks())
    columns = [column.combine_chunks() for column in fields.columns]
    return pa.StructArray.from_arrays(columns, fields.schema.names).take(row)
