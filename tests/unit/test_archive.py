import json
from datetime import datetime, timedelta, timezone

import pytest
from borg.item import Item
from hypothesis import given
from hypothesis import strategies as st

from app.catalog.items import packed_time, time_of
from app.domain.archive import (
    FOREIGN_SERIES,
    MAX_GAPS,
    Comment,
    archive_name,
    is_checkpoint,
    series_of,
)
from app.domain.backup import Root
from app.domain.plan import Selection, Settings
from app.domain.run import FileNote, NoteKind

PLAN = "0123456789ab"
NAME = f"{PLAN}-2026-01-01T22:00:00.000000Z"
ROOTS = (Root(b"/link", b"/real"),)
VALID = json.loads(Comment(Settings("Home"), ROOTS, True).to_text())


def test_an_archive_is_named_by_its_plan_and_the_time_in_utc():
    assert archive_name(PLAN, datetime(2026, 1, 2, tzinfo=timezone(timedelta(hours=2)))) == NAME


@pytest.mark.parametrize(
    ("name", "series", "checkpoint"),
    [
        (NAME, PLAN, False),
        (f"{NAME}.checkpoint", PLAN, True),
        (f"{NAME}.checkpoint.12", PLAN, True),
        (f"{NAME}.recreate", FOREIGN_SERIES, False),
        (f"{NAME}\n", FOREIGN_SERIES, False),
        (f"0{NAME}", FOREIGN_SERIES, False),
        (f"{PLAN}-by-hand", FOREIGN_SERIES, False),
        ("host.checkpoint", FOREIGN_SERIES, True),
        ("host.checkpoints", FOREIGN_SERIES, False),
    ],
)
def test_only_exactly_our_names_belong_to_a_plan(name, series, checkpoint):
    assert (series_of(name), is_checkpoint(name)) == (series, checkpoint)


@given(st.binary(), st.text())
def test_a_comment_carries_any_path_and_name_in_ascii(path, name):
    comment = Comment(Settings(name, Selection((path,))), (Root(path, path),), False, (path,), 5)
    assert comment.to_text().isascii()
    assert Comment.from_text(comment.to_text()) == comment


@pytest.mark.parametrize(
    "text",
    [
        *("", "made by hand", "null", "7", "[]", "{}", '{"haypile": 1}'),
        pytest.param("[" * 100_000, id="nested"),
        pytest.param(json.dumps(VALID | {"haypile": 3}), id="newer"),
        pytest.param(json.dumps(VALID | {"roots": [{"source": 1, "path": 2}]}), id="roots"),
        pytest.param(json.dumps(VALID | {"settings": None}), id="settings"),
    ],
)
def test_any_other_comment_is_not_ours(text):
    assert Comment.from_text(text) is None


def test_only_a_missing_source_makes_a_backup_incomplete():
    def of(kind):
        comment = Comment.of_run(Settings("Home"), ROOTS, [FileNote(kind, b"/real/x")], added=0)
        return comment.complete, comment.gaps

    assert of(NoteKind.CHANGED_WHILE_READ) == (True, ())
    assert of(NoteKind.SKIPPED) == (True, (b"/real/x",))
    assert of(NoteKind.SOURCE_MISSING) == (False, (b"/real/x",))


def test_too_many_gaps_become_their_folder():
    notes = [FileNote(NoteKind.SKIPPED, b"/real/a/%d" % n) for n in range(MAX_GAPS + 1)]
    assert Comment.of_run(Settings("Home"), ROOTS, notes, added=0).gaps == (b"/real/a",)


@pytest.mark.parametrize("time_ns", [-(2**70), -5, 0, 2**31 * 10**9, 2**63 - 1, 2**63, 2**70])
def test_times_are_packed_as_borg_reads_them(time_ns):
    assert Item(internal_dict={b"mtime": packed_time(time_ns)}).mtime == time_ns
    assert time_of({b"mtime": packed_time(time_ns)}) == time_ns
