"""Names that every backup or run repeats are stored once in the local files."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.catalog import database, private_names
from app.catalog.database import DatabaseFile
from app.catalog.private_names import PrivateNames
from app.catalog.reader import read
from app.catalog.timeline import NOWHERE
from app.catalog.writer import SeriesWriter
from app.domain import codec
from app.domain.backup import EPOCH, Backup, Root
from app.domain.run import FileNote, NoteKind, Outcome, Run, RunKind

PATHS = tuple(b"/s/%x" % number**5 for number in range(1000))
NOTES = tuple(FileNote(NoteKind.CHANGED_WHILE_READ, path) for path in PATHS)


@pytest.fixture
def file(tmp_path):
    return DatabaseFile(tmp_path / "local/file.db")


def backup(number, gaps):
    time = EPOCH + timedelta(hours=number)
    return Backup(f"{number}", f"{number}", time, 0, 0, 0, (Root(b"/s", b"/s"),), gaps)


def run(number):
    return Run(number, "plan", "repository", RunKind.BACKUP, EPOCH, None, Outcome.SUCCEEDED)


def publish(file, backups):
    with closing(SeriesWriter(file, "plan")) as writer:
        for each in backups:
            writer.begin()
            writer.publish(each)


def value_of(file, query):
    with closing(database.connect(file)) as connection:
        return connection.execute(query).get


def test_backups_share_their_gaps_until_the_last_of_them_goes(file):
    backups = [backup(number, PATHS[number > 2 :]) for number in range(6)]
    publish(file, backups)

    assert value_of(file, "SELECT count(*) FROM part") == 2
    assert value_of(file, "SELECT max(length(record)) FROM backup") < 300
    for gone, parts in (({"0", "1"}, 2), ({"2", "3"}, 1)):
        with closing(SeriesWriter(file, "plan")) as writer:
            writer.remove(gone)
        backups = [each for each in backups if each.id not in gone]
        with read(file, "plan") as reader:
            assert reader.timeline.backups == backups
        assert value_of(file, "SELECT count(*) FROM part") == parts


def test_unchanged_backups_are_not_unpacked_again(file):
    publish(file, [backup(1, PATHS)])
    with read(file, "plan") as first, read(file, "plan") as second:
        assert first.timeline.backups[0] is second.timeline.backups[0]


@given(st.permutations(range(6)), st.lists(st.booleans(), min_size=6, max_size=6))
def test_a_timeline_answers_alike_in_any_order_of_indexing(tmp_path_factory, order, unread):
    file = DatabaseFile(tmp_path_factory.mktemp("catalog") / "file.db")
    backups = [backup(number, (b"/s/a",) * unread[number]) for number in range(6)]
    publish(file, [backups[number] for number in order])

    with read(file, "plan") as reader:
        for now in range(6):
            for low in range(6):
                held = [rank for rank in order[low : low + 2] if rank <= now]
                assert reader.timeline.newest_in(low + 1, low + 2, now) == max([NOWHERE, *held])
                able = (each for each in backups[low + 1 : now + 1] if not each.gaps)
                assert reader.timeline.first_without(b"/s/a/b", low, now) == next(able, None)


def test_runs_share_their_private_notes_and_a_changed_one_is_gone(file):
    names = PrivateNames(file)
    names.keep_notes(run(0), NOTES)
    blocks = value_of(file, "SELECT count(*) FROM block")
    names.keep_notes(run(1), NOTES)
    assert value_of(file, "SELECT count(*) FROM block") == blocks

    names.change_notes(lambda note: replace(note, detail="changed"))

    assert names.notes(run(0)) == tuple(replace(note, detail="changed") for note in NOTES)
    assert value_of(file, "SELECT count(*) FROM block") == blocks


def test_private_names_of_version_1_are_kept(file):
    old = database.Schema(private_names._RECORDS)
    with closing(database.open_for_writing(file, old)) as connection:
        rows = [(key, json.dumps(codec.encode(NOTES))) for key in ("run 1 0.0", "run 2 0.0 picks")]
        connection.executemany("INSERT INTO record VALUES (?, ?)", rows)

    assert PrivateNames(file).notes(run(1)) == NOTES
    assert PrivateNames(file).picks([run(1), run(2)]) == {2: NOTES}
