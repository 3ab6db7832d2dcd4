"""Wherever streams are cut, each gives its own items, and what they share is read once."""

import hashlib
from itertools import chain, pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.catalog import items
from app.engine.repository.chunks import UnreadableError
from app.engine.repository.item_streams import ItemStreams, Kept

NAMES = st.lists(st.sampled_from([b"a", b"b", b"secret", b"c" * 30]), max_size=8)
STREAMS = st.lists(st.tuples(NAMES, st.sets(st.sampled_from(range(0, 120, 4)))), max_size=4)


class Chunks(dict):
    """As much of a repository as reading takes. `trips` has the ids of each round trip."""

    def __init__(self):
        self.trips, self.decoder = [], SimpleNamespace(decode=self._decode)

    def store(self, pieces):
        self.update(new := [(hashlib.sha256(piece).digest(), piece) for piece in pieces])
        return [chunk_id for chunk_id, _ in new]

    def cut(self, data, cuts):
        ends = sorted({0, len(data), *(at for at in cuts if at < len(data))})
        return self.store(data[start:end] for start, end in pairwise(ends))

    def fetch_many(self, chunk_ids):
        self.trips.append(chunk_ids)
        return map(self.get, chunk_ids)

    def read(self, chunk_id):
        return self._decode(chunk_id, *self.fetch_many([chunk_id]))

    def _decode(self, chunk_id, stored):
        if stored is None:
            raise UnreadableError(chunk_id)
        return stored


def packed(names):
    return b"".join(items.pack({b"path": name}) for name in names)


def names_of(found):
    return [item[b"path"] for item in found]


def listed(streams, ids):
    return chain.from_iterable(streams.summaries(ids, lambda _: None))


def public(names):
    return packed(name for name in names if name != b"secret")


def without_secrets(streams, ids):
    return streams.rewritten(
        ids, lambda names: b"secret" in names, lambda found: public(names_of(found)), lambda _: None
    )


@given(STREAMS)
def test_streams_are_listed_and_rewritten_wherever_they_are_cut(cases):
    chunks = Chunks()
    streams = ItemStreams(chunks, names_of)
    for names, cuts in cases:
        ids = chunks.cut(packed(names), cuts)
        assert list(listed(streams, ids)) == names
        parts = [
            b"".join(map(chunks.get, part.chunk_ids)) if isinstance(part, Kept) else part
            for part in without_secrets(streams, ids)
        ]
        assert b"".join(parts) == public(names)


def test_a_further_archive_costs_one_round_trip_for_what_is_new():
    chunks, names = Chunks(), [b"%d" % number for number in range(3000)]
    streams = ItemStreams(chunks, names_of)
    assert list(listed(streams, chunks.store(packed([name]) for name in names))) == names
    assert len(chunks.trips) <= 5

    chunks.trips.clear()
    names[7], names[2000] = b"edited", b"secret"
    ids = chunks.store(packed([name]) for name in names)
    assert list(listed(streams, ids)) == names
    kept = [part.chunk_ids for part in without_secrets(streams, ids) if isinstance(part, Kept)]
    assert list(chain(*kept)) == ids[:2000] + ids[2001:]
    assert chunks.trips == [[ids[7], ids[2000]]]


def test_the_items_before_a_lost_chunk_are_still_listed():
    chunks, found = Chunks(), []
    ids = chunks.cut(packed([b"a", b"b", b"c" * 30]), [30])
    del chunks[ids[1]]
    with pytest.raises(UnreadableError):
        found.extend(listed(ItemStreams(chunks, names_of), ids))
    assert found == [b"a", b"b"]
