"""The compiled packing and reading, beside msgpack."""

import stat
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.catalog import items, plain

# msgpack changes its form at each of these.
NUMBERS = st.sampled_from([2**n - less for n in (0, 7, 8, 16, 32, 62) for less in (0, 1)])
TEXTS = st.sampled_from([0, 1, 31, 32, 255, 256, 4095]).flatmap(
    lambda size: st.binary(min_size=1, max_size=3).map(lambda seed: (seed * size)[:size])
)
TIMES = st.integers(0, 2**63 - 1) | st.integers(0, 70_000)
STATUSES = st.builds(
    SimpleNamespace,
    st_mode=st.integers(0, 0o7777).map(lambda bits: stat.S_IFREG | bits),
    st_uid=NUMBERS,
    st_gid=NUMBERS,
    st_size=NUMBERS,
    st_nlink=st.integers(1, 2),
    st_ctime_ns=TIMES,
    st_mtime_ns=TIMES,
)
FILES = st.tuples(TEXTS, STATUSES, st.binary(min_size=32, max_size=32), NUMBERS)


def owner_names(uid, gid):
    return b"%d" % uid * 3 if uid % 2 else None, b"%d" % gid if gid % 3 else None


def item_of(name, status, chunk_id, stored_size):
    user, group = owner_names(status.st_uid, status.st_gid)
    return {
        b"path": b"home/" + name,
        b"chunks": ((chunk_id, status.st_size, stored_size),) if status.st_size else (),
        b"size": status.st_size,
        b"mode": status.st_mode,
        b"uid": status.st_uid,
        b"gid": status.st_gid,
        b"user": user,
        b"group": group,
        b"ctime": status.st_ctime_ns,
        b"mtime": status.st_mtime_ns,
        b"hardlink_master": status.st_nlink > 1,
    }


def pack_all(files, more_ids=()):
    filled = [file for file in files if file[1].st_size]
    names, statuses = [file[0] for file in files], [file[1] for file in files]
    ids, sizes = [*(file[2] for file in filled), *more_ids], [file[3] for file in filled]
    return plain.pack_all(b"home/", names, statuses, ids, sizes, owner_names)


def assert_agrees(file, item):
    assert file.has_links == item[b"hardlink_master"]
    for name in ("chunks", "mode", "mtime", "uid", "gid", "user", "group"):
        assert getattr(file, name) == item[name.encode()]


@given(st.lists(FILES, max_size=4))
def test_plain_files_are_packed_and_read_as_any_item(files):
    packed = pack_all(files)
    assert packed == [items.pack(item_of(*file)) for file in files]
    for each in packed:
        assert_agrees(plain.read(each), items.unpack(each))
    summaries = plain.summarise_all(packed, items.summarise)
    assert list(zip(*summaries, strict=True)) == list(map(items.summarise, packed))


@given(
    FILES,
    st.sampled_from(
        [
            {b"xattrs": {b"user.a": b"1"}},
            {b"chunks_healthy": ()},
            {b"source": b"home/first"},
            {b"chunks": [(bytes(32), 1, 2)] * 2},
            {b"chunks": [(bytes(31), 1, 2)]},
            {b"chunks": [(bytes(32), 1)]},
            {b"mode": stat.S_IFLNK | 0o777},
            {b"mtime": -1},
            {b"mtime": 2**63},
            {b"mtime": bytes(9)},
            {b"uid": None},
        ]
    ),
)
def test_any_other_item_is_left_to_msgpack(file, difference):
    assert plain.read(items.pack(item_of(*file) | difference)) is None


@given(FILES, st.data())
def test_a_damaged_item_is_refused_or_read_as_msgpack_reads_it(file, data):
    (packed,) = pack_all([file])
    at = data.draw(st.integers(0, min(len(packed) - 1, 200)))
    assert plain.read(packed[:at]) is plain.read(packed[:-1]) is plain.read(packed + b"\0") is None
    for byte in range(256):
        damaged = packed[:at] + bytes([byte]) + packed[at + 1 :]
        if read := plain.read(damaged):
            assert_agrees(read, items.unpack(damaged))


@given(FILES)
def test_what_does_not_fit_is_refused(file):
    with pytest.raises(ValueError, match="too long"):
        pack_all([(bytes(65_531), *file[1:])])
    with pytest.raises(ValueError, match="belongs to no file"):
        pack_all([file], [bytes(32)])
