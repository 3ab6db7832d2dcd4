"""Thousands of small pieces of lists of files must cost a cloud little download and little disk."""

from borg.hashindex import NSIndex

from app.engine.repository.cloud import local_copy
from app.engine.repository.cloud.entries import EntryStarts, wanted_at
from app.engine.repository.cloud.local_copy import LocalCopy


def test_a_download_ends_where_the_next_entry_of_its_segment_starts():
    index, places = NSIndex(), [(1, 8), (1, 5000), (1, 9_000_000), (2, 100)]
    for number, place in enumerate(places):
        index[b"%32d" % number] = place
    starts, wanted = EntryStarts(index), list(map(wanted_at, places))
    for each in wanted:
        starts.shorten(each)
    assert [each.end for each in wanted] == [5000, *(wanted_at(at).end for at in places[1:])]


def test_what_many_sessions_keep_stays_within_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(local_copy, "MAX_CACHED_BYTES", 100_000)
    monkeypatch.setattr(local_copy, "_TRIM_AFTER", 30_000)
    for number in range(60):
        local = LocalCopy(tmp_path)
        local.keep_chunk(str(number), b"piece")
        local.trim()
        kept = list((tmp_path / "chunks").iterdir())
        assert sum(path.stat().st_blocks * 512 for path in kept) <= 100_000
    assert len(kept) >= 15
