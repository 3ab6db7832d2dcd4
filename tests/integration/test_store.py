"""The settings database: its migrations, its trouble, and its history."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from app.domain import note_blocks
from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import Problem, Reason, ignoring
from app.domain.location import DriveFolder, Folder
from app.domain.plan import Plan, Role, Selection, Settings
from app.domain.run import FileNote, NoteKind, Outcome, Run, RunDetails, RunKind, Totals
from app.store import migrations, runs, settings_backup, state
from app.store.database import REVISIONS
from app.store.store import Store
from tests.support.plans import refused

NOW = datetime(2026, 3, 29, 2, 30, 1, 5, timezone(timedelta(hours=9)))
PLAN = Plan(
    "0123456789ab",
    NOW,
    Settings("'; DROP TABLE plan --", Selection((b"/caf\xe9",), (b"/a\nb",), ("*.o",))),
    (
        Destination(
            "b" * 64, DriveFolder(b"/\xff", "1-2", "Stick", b"x"), True, PasswordStorage.FILE
        ),
        Destination("a" * 64, Folder(b"/other"), False),
    ),
    Role.RECOVERED,
    datetime(2027, 1, 1, tzinfo=UTC),
    ("pinned",),
    (b"/mnt/\xfe",),
)
NOTES = (FileNote(NoteKind.SKIPPED, b"/\xff", "caf\udce9"),)
MIGRATIONS = Path(migrations.__file__).parent

NEXT_REVISION = f"""
import os, signal
from alembic import op
revision, down_revision = "next", {REVISIONS[-1]!r}

def upgrade():
    op.execute("DELETE FROM destination")
    op.drop_table("computer_id")
    os.kill(os.getpid(), signal.SIGKILL)
"""
NEXT_VERSION = """
import pathlib, sys
from app.store import database
database.REVISIONS += ("next",)
database.Database(pathlib.Path(sys.argv[1]))
"""
WRITER = """
import dataclasses, pathlib, sys
from app.store.store import Store
print(flush=True)
sys.stdin.read()
store = Store(pathlib.Path(sys.argv[1]))
for number in range(20):
    store.state.parity(sys.argv[2]).change(size=number)
    for plan in store.plans.all():
        store.plans.update(plan.id, lambda p: dataclasses.replace(p, pinned=(*p.pinned, "x")))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state/settings.db"


@pytest.fixture
def store(path):
    with contextlib.closing(Store(path)) as store:
        store.plans.add(PLAN)
        yield store


def record(store, outcome, repository="a" * 64, notes=NOTES, **more):
    run = store.runs.add(Run(0, PLAN.id, repository, RunKind.BACKUP, NOW, None, Outcome.RUNNING))
    details = RunDetails(replace(run, finished=NOW, outcome=outcome, **more), notes, "log")
    store.runs.finish(details)
    return details


def test_the_migrations_give_the_tables_that_the_code_uses(store, path):
    engine = sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool)
    (schema := sa.MetaData()).reflect(engine)
    owners = {state.PLAN: "plan", state.DESTINATION: "destination"}
    declared = [one for one in vars(state.StateStore).values() if isinstance(one, state._State)]
    assert {one.table for one in declared} == {
        n for n, t in schema.tables.items() if "value" in t.c
    }
    for one in declared:
        table = schema.tables[one.table]
        assert tuple(table.primary_key.columns.keys()) == one.keys
        goes_with = [
            (key.referred_table.name, key.ondelete) for key in table.foreign_key_constraints
        ]
        assert goes_with == ([(owners[one.keys], "CASCADE")] if one.keys in owners else [])
    newest_first = [each.revision for each in ScriptDirectory(str(MIGRATIONS)).walk_revisions()]
    assert tuple(reversed(newest_first)) == REVISIONS


def test_every_field_of_a_plan_and_a_run_survives(store):
    problem = Problem(Reason.DESTINATION_FULL, b"/\xff", "Stick", "no space")
    details = record(store, Outcome.INCOMPLETE, totals=Totals(1, 2, 3, -4, 5), problem=problem)
    assert store.plans.all() == [PLAN]
    assert store.runs.details(details.run.id) == details


def test_names_are_unique_and_a_removed_plan_takes_its_history_along(store):
    with refused(Reason.NAME_TAKEN):
        store.plans.add(replace(PLAN, id="other"))
    details = record(store, Outcome.SUCCEEDED)

    store.plans.remove(PLAN.id)

    store.runs.finish(details)
    assert store.runs.recent(PLAN.id, 10) == []
    with refused(Reason.PLAN_UNKNOWN):
        record(store, Outcome.SUCCEEDED)


def test_settings_from_a_newer_version_are_refused_and_left_alone(store, path):
    store.close()
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        settings_backup.update_checksum(connection)
    before = path.read_bytes()
    with refused(Reason.SETTINGS_TOO_NEW):
        Store(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("intact", [0, 4096], ids=["all of it", "after the first page"])
def test_a_damaged_file_with_no_spare_is_named_and_moved_aside(store, path, intact):
    store.close()
    path.with_suffix(".spare").unlink()
    damaged = path.read_bytes()[:intact].ljust(path.stat().st_size, b"?")
    path.write_bytes(damaged)
    with closing(Store(path)) as anew:
        assert anew.plans.all() == []
        assert anew.recovery.reason is Reason.SETTINGS_DAMAGED
    assert anew.recovery.path == bytes(path.with_suffix(".damaged"))
    assert path.with_suffix(".damaged").read_bytes() == damaged


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: b"?" * len(data),
        lambda data: data[:5000],
        lambda data: data.replace(b'"daily": 14', b'"daily": 10'),
        lambda data: data.replace(b"CREATE TABLE run ", b"CREATE TABL\xc5 run "),
    ],
    ids=["empty", "overwritten", "truncated", "a bit in a rule", "a bit in the schema"],
)
def test_damaged_settings_come_back_from_the_spare(store, path, spoil):
    store.state.computer_id().set("7")
    store.close()
    path.write_bytes(damaged := spoil(path.read_bytes()))

    with contextlib.closing(Store(path)) as again:
        assert again.recovery.reason is Reason.SETTINGS_RECOVERED
        assert (again.plans.all(), again.state.computer_id().get()) == ([PLAN], "7")
        record(again, Outcome.SUCCEEDED)
    assert not damaged or path.with_suffix(".damaged").read_bytes() == damaged
    with contextlib.closing(Store(path)) as later:
        assert (later.recovery, len(later.runs.recent(PLAN.id, 9))) == (None, 1)


def test_settings_that_are_emptied_while_open_come_back(store, path):
    store.close()
    path.write_bytes(b"")

    with refused(Reason.SETTINGS_RECOVERED):
        store.plans.all()
    assert store.plans.all() == [PLAN]


@pytest.mark.parametrize("offset", range(16, 24))
def test_a_flipped_bit_in_the_file_format_costs_one_try_at_most(store, path, offset):
    store.close()
    data = bytearray(path.read_bytes())
    data[offset] ^= 4
    path.write_bytes(data)

    with contextlib.closing(Store(path)) as again:
        with ignoring(Reason.SETTINGS_RECOVERED):
            again.state.computer_id().set("first try")
        again.state.computer_id().set("7")
        assert (again.plans.all(), again.state.computer_id().get()) == ([PLAN], "7")


def test_damage_in_the_history_costs_the_history_and_one_try(store, path):
    record(store, Outcome.SUCCEEDED)
    store.close()
    path.write_bytes(path.read_bytes().replace(b"succeeded", b"succeedee"))

    with refused(Reason.SETTINGS_RECOVERED):
        store.runs.recent(PLAN.id, 9)

    assert (store.plans.all(), store.runs.recent(PLAN.id, 9)) == ([PLAN], [])


def test_a_killed_migration_leaves_everything_and_a_copy(store, path, tmp_path):
    store.state.computer_id().set("7")
    store.close()
    shutil.copytree(MIGRATIONS.parents[1], tmp_path / "app")
    (tmp_path / "app/store/migrations/versions/next.py").write_text(NEXT_REVISION)

    assert subprocess.run([sys.executable, "-c", NEXT_VERSION, path], cwd=tmp_path).returncode == -9

    for survivor in (path, path.with_suffix(f".{REVISIONS[-1]}.db")):
        with contextlib.closing(Store(survivor)) as again:
            assert (again.plans.all(), again.state.computer_id().get()) == ([PLAN], "7")


def write_at_once(path, names):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        writers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", WRITER, path, n], **pipes))
            for n in names
        ]
        for writer in writers:
            writer.stdout.readline()
        for writer in writers:
            writer.stdin.close()
        assert [writer.wait() for writer in writers] == [0] * len(names)


def test_several_processes_may_be_the_first_to_start(path):
    write_at_once(path, "abc")
    with contextlib.closing(Store(path)) as store:
        assert [store.state.parity(name).get().size for name in "abc"] == [19] * 3


def test_several_processes_lose_none_of_each_others_changes(store, path):
    write_at_once(path, "abc")
    assert store.plans.get(PLAN.id).pinned == PLAN.pinned + ("x",) * 60


def skipping(*numbers):
    return tuple(FileNote(NoteKind.SKIPPED, b"/%x/\xff" % n**5, "Denied") for n in numbers)


def stored_blocks(path):
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute("SELECT notes FROM volatile_note_block").fetchall()
    return [block for (block,) in rows]


def test_runs_that_skip_much_the_same_files_store_them_once(store, path):
    first = record(store, Outcome.INCOMPLETE, notes=skipping(*range(10_000)))
    alone = sum(map(len, stored_blocks(path)))

    later = [
        record(store, Outcome.INCOMPLETE, notes=skipping(*range(n, 10_000))) for n in (1, 2, 3)
    ]

    assert sum(map(len, stored_blocks(path))) < 1.3 * alone
    assert [store.runs.details(each.run.id) for each in (first, *later)] == [first, *later]
    assert store.runs.first_shortfalls(PLAN.id) == {
        each.run.id: each.notes[0].path for each in (first, *later)
    }
    store.plans.remove(PLAN.id)
    assert not stored_blocks(path)


def test_a_redacted_name_stays_in_no_block(store, path):
    secret, other = skipping(1, 2)
    for _ in range(2):
        record(store, Outcome.INCOMPLETE, notes=(secret, other))

    store.runs.redact(PLAN.id, lambda name: b"" if name == secret.path else name, str)

    (block,) = stored_blocks(path)
    assert note_blocks.unpack(block) == [replace(secret, path=b""), other]


def test_the_notes_of_revision_0006_are_kept(path):
    path.parent.mkdir(exist_ok=True)
    engine = sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0006")
        execute = connection.exec_driver_sql
        execute("INSERT INTO plan VALUES ('p', 'p', '2026-01-01', '', '{}', NULL, '[]', '[]')")
        for run_id, kind in enumerate(["skipped", "skippee", "skipped"]):
            execute(
                "INSERT INTO run VALUES (?, 'p', 'r', 'backup', '2026-01-01', NULL, 'incomplete',"
                " 0, NULL, '{}', 2, 0, NULL, '')",
                (run_id,),
            )
            rows = [(run_id, kind, note.path) for note in skipping(2, 1)]
            execute("""INSERT INTO run_note VALUES (NULL, ?, ?, ?, '"Denied"')""", rows)

    with closing(Store(path)) as store:
        kept = [store.runs.details(run_id).notes for run_id in range(3)]
        first = skipping(2)[0].path
        assert store.runs.first_shortfalls("p") == {0: first, 2: first}

    assert kept == [skipping(2, 1), (), skipping(2, 1)]
    assert len(stored_blocks(path)) == 1


def test_trimming_the_history_keeps_each_destinations_last_backup_whole(store, monkeypatch):
    monkeypatch.setattr(runs, "RUNS_KEPT", 5)
    monkeypatch.setattr(runs, "RUNS_KEPT_WITH_FILES", 2)
    record(store, Outcome.SUCCEEDED)
    last = [record(store, Outcome.INCOMPLETE, repository=letter * 64) for letter in "ab"]
    record(store, Outcome.INCOMPLETE, missing_sources=1)
    failures = [record(store, Outcome.FAILED) for _ in range(8)]

    kept = [store.runs.details(run.id) for run in reversed(store.runs.recent(PLAN.id, 100))]

    assert kept == [*last, *(replace(d, notes=()) for d in failures[3:6]), *failures[6:]]
    assert store.runs.last_backup(PLAN.id, "a" * 64) == last[0].run
