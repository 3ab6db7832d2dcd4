"""What the settings hold besides plans and history: its migration, and what removes it."""

import contextlib
import json
import os
import sqlite3
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from app.domain import codec
from app.domain.checks import CheckState, DamageAlarm
from app.domain.damage import Damage
from app.domain.destination import Destination, PasswordStorage
from app.domain.erase import PendingErase
from app.domain.errors import HaypileError, Reason
from app.domain.keys import KeyState
from app.domain.location import DriveFolder, Folder, Server
from app.domain.mass_change import Baseline, Losses, MassChange
from app.domain.notices import NoticeChoices, NoticeKind, NoticeRecord, NoticeStage
from app.domain.origin import Origin
from app.domain.parity import ParityState
from app.domain.plan import Plan, Settings
from app.store import settings_backup
from app.store.state import StateStore, _State
from app.store.store import Store

WHEN, TIME = datetime(2026, 3, 1, tzinfo=UTC), "2026-03-01T00:00:00+00:00"
P, A, B = "0123456789ab", "a" * 64, "b" * 64
PLAN = Plan(P, WHEN, Settings("Home"), tuple(Destination(r, Folder(b"/x"), True) for r in (A, B)))
LOSSES = {"deleted": 3, "scrambled": 4}
WARNING = {"repository_id": A, "good": "g", "good_time": TIME, "changed": "c", "changed_time": TIME}

# The key and the value of revision 0002, then where it is now and what it is there.
MOVED = [
    ("computer", "00123", ("computer_id",), "00123"),
    ("notices", {"problems": False, "drives": True}, ("notice_choices",), NoticeChoices(False)),
    (
        "notices-told",
        {"all": [{"topic": "t", "kind": "failed", "stage": "told", "since": TIME}]},
        ("notice_records",),
        (NoticeRecord("t", NoticeKind.FAILED, NoticeStage.TOLD, WHEN),),
    ),
    ("start-at-login-chosen", True, ("autostart_chosen",), True),
    (f"approved commands {P}", {"digests": ["d"], "version": 1}, ("approved_commands", P), ("d",)),
    (f"imported {P}", TIME, ("imported_at", P), WHEN),
    (f"origin {P}", {"home": "/h\udcff"}, ("origin", P), Origin(home=b"/h\xff")),
    (f"absent mounts {P}", [["/m", TIME]], ("absent_mounts", P), ((b"/m", WHEN),)),
    (f"mounted {P}", A, ("mounted_repository", P), A),
    (f"rotation {P} {A}", 17, ("rotation", P, A), 17),
    (
        f"checked for mass change {P} {A}",
        {"time": TIME, "name": "n", "accepted": LOSSES, "version": 1},
        ("baseline", P, A),
        Baseline(WHEN, "n", Losses(3, 4)),
    ),
    (
        f"mass change {P} {A}",
        {"change": WARNING | {"losses": LOSSES, "pins": ["g"]}, "version": 1},
        ("mass_change", P, A),
        MassChange(A, "g", WHEN, "c", WHEN, Losses(3, 4), ("g",)),
    ),
    (
        "pending erasures",
        [
            {"plan_id": P, "repository_id": A, "paths": ["/one"], "tried": TIME},
            {"plan_id": P, "repository_id": A, "paths": ["/two"], "tried": None},
            {"plan_id": "removed", "repository_id": A, "paths": ["/three"], "tried": None},
        ],
        ("pending_erase", P, A),
        PendingErase((b"/one", b"/two")),
    ),
    (
        f"key {A}",
        {"exported": TIME, "export_outdated": True, "pending": "file", "version": 1},
        ("key", A),
        KeyState(WHEN, True, PasswordStorage.FILE),
    ),
    (f"proof {A}", {"alarm": {"since": TIME}}, ("check", A), CheckState(alarm=DamageAlarm(WHEN))),
    (f"damage {A}", {"segments": [5]}, ("damage", A), Damage((5,))),
    (f"mid-repair {A}", True, ("unfinished_repair", A), True),
    (f"parity {A}", {"percent": 5}, ("parity", A), ParityState(5)),
    (f"names in clear {A}", True, ("names_in_clear", A), True),
]
OF_REMOVED_PLANS = {"imported removed": TIME, f"rotation {P} {'c' * 64}": 3}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "settings.db"


@pytest.fixture
def store(path):
    """Migrated from revision 0002."""
    with sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "app.store:migrations")
        command.upgrade(config, "0002")
        plan = codec.encode(PLAN) | {"name": PLAN.name, "created": WHEN}
        destinations = plan.pop("destinations")
        (schema := sa.MetaData()).reflect(connection)
        connection.execute(schema.tables["plan"].insert(), plan)
        for position, each in enumerate(destinations):
            ids = {"plan_id": P, "repository_id": each["repository_id"]}
            connection.execute(
                schema.tables["destination"]
                .insert()
                .values(ids | {"position": position, "description": each})
            )
        for key, value in ({key: value for key, value, *_ in MOVED} | OF_REMOVED_PLANS).items():
            insert = "INSERT INTO preference VALUES (?, ?)"
            connection.exec_driver_sql(insert, (key, json.dumps(value)))
        checksum = settings_backup._checksum(connection.connection.driver_connection)
        connection.exec_driver_sql(f"PRAGMA user_version = {checksum}")
    with contextlib.closing(Store(path)) as store:
        yield store


def rows(path):
    """How many each table of state has, of those that have any."""
    with contextlib.closing(sqlite3.connect(path)) as connection:
        names = [one.table for one in vars(StateStore).values() if isinstance(one, _State)]
        counts = {n: connection.execute(f"SELECT count(*) FROM {n}").fetchone()[0] for n in names}
    return {name: count for name, count in counts.items() if count}


def test_every_kind_of_preference_is_migrated(store, path):
    assert store.plans.all() == [PLAN]
    for key, _, (accessor, *owner), expected in MOVED:
        assert getattr(store.state, accessor)(*owner).get() == expected, key
    assert list(rows(path).values()) == [1] * len(MOVED)


def test_an_older_version_finds_no_checksum_that_it_would_take_for_wrong(store, path):
    """It would put the spare copy in place, which has no history."""
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (0,)


def test_a_newer_versions_volatile_table_is_no_damage(store, path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("CREATE TABLE volatile_future (value)")
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        settings_backup.update_checksum(connection)
        connection.execute("INSERT INTO volatile_future VALUES (1)")
    with pytest.raises(HaypileError) as caught:
        Store(path)
    assert caught.value.reason is Reason.SETTINGS_TOO_NEW


def test_editing_a_plan_keeps_its_state(store, path):
    before = rows(path)
    store.plans.update(P, lambda plan: replace(plan, destinations=plan.destinations[::-1]))
    assert rows(path) == before
    assert store.plans.get(P).destinations == PLAN.destinations[::-1]


def test_state_is_removed_with_its_owner_unless_it_guards_the_repository(store, path):
    before = rows(path).keys()
    store.plans.update(P, lambda plan: replace(plan, destinations=plan.destinations[1:]))
    assert before - rows(path).keys() == {
        "volatile_rotation",
        "volatile_baseline",
        "mass_change",
        "pending_erase",
    }

    store.plans.remove(P)
    store.state.imported_at(P).set(WHEN)
    store.state.key(B).change(exported=WHEN)
    store.state.check(B).change(checked=WHEN)
    for repository_id in (A, B):
        store.state.forget_unused(repository_id)

    of_computer = {"computer_id", "notice_choices", "volatile_notice_records", "autostart_chosen"}
    guarding = {"key_state", "check_state", "damage", "unfinished_repair", "names_in_clear"}
    assert rows(path) == dict.fromkeys(of_computer | guarding, 1)


def test_a_transaction_is_all_or_nothing(store):
    def fail_halfway():
        with store.transaction():
            store.state.rotation(P, A).set(99)
            store.plans.get("unknown")

    with pytest.raises(HaypileError):
        fail_halfway()
    assert store.state.rotation(P, A).get() == 17


def test_what_every_backup_changes_leaves_the_spare_copy_alone(store, path):
    spare = path.with_suffix(".spare").stat().st_ino
    store.state.rotation(P, A).set(18)
    store.state.baseline(P, A).set(Baseline(WHEN, "next"))
    assert path.with_suffix(".spare").stat().st_ino == spare
    store.state.mass_change(P, A).set(None)
    assert path.with_suffix(".spare").stat().st_ino != spare


def test_settings_that_are_emptied_come_back_while_another_has_them_open(store, path):
    with contextlib.closing(sqlite3.connect(path)) as other:
        other.execute("SELECT * FROM plan").fetchall()
        os.truncate(path, 0)
        assert settings_backup.SettingsBackup(path).restore()
    with contextlib.closing(Store(path)) as again:
        assert again.state.unfinished_repair(A).get()


def test_damage_outside_the_checksum_costs_that_value_and_one_try(store, path):
    store.close()
    path.write_bytes(path.read_bytes().replace(b'"name": "n"', b'"name"; "n"'))
    with pytest.raises(HaypileError) as caught:
        store.state.baseline(P, A).get()
    assert caught.value.reason is Reason.SETTINGS_RECOVERED
    assert store.state.baseline(P, A).get() is None
    assert store.state.unfinished_repair(A).get()


@pytest.mark.parametrize(
    ("location", "stored"),
    [
        (Folder(b"/b\xff"), {"folder": "/b\udcff"}),
        (
            DriveFolder(b"/m/b", "1-2", "Stick", b"b"),
            {"folder": "/m/b", "drive": {"uuid": "1-2", "label": "Stick", "relative_path": "b"}},
        ),
        (Server("h", "/b"), {"folder": "ssh://h/b", "server": vars(Server("h", "/b"))}),
    ],
)
def test_a_destination_keeps_its_released_format(location, stored):
    usual = {"repository_id": A, "encrypted": True, "password_home": "keyring", "added": None}
    stored = usual | {"drive": None, "server": None, "eject_after_backup": False} | stored
    since = {"cloud": None, "nickname": "", "schedule": None}
    assert codec.encode(Destination(A, location, True)) == stored | since
    assert codec.decode(stored, Destination) == Destination(A, location, True)
