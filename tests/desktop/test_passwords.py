"""Passwords in a real gnome-keyring: ready, locked, absent, late, forgetful."""

import os
import signal
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest
import secretstorage

from app.desktop import secret_service
from app.desktop.keyring import load, save
from app.desktop.keyring import state as keyring_state
from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.events import CatalogChanged
from app.domain.keys import KeyringState
from app.domain.plan import Selection, Settings
from app.domain.run import BackupOptions, Outcome
from app.domain.schedule import Retention
from app.domain.status import Health
from app.service import Service
from tests.support.desktop import ask_x
from tests.support.files import contents
from tests.support.plans import PlanDriver
from tests.support.waiting import wait_for

SECRET = "pïle of hay 🌾"
SET_UP = """
import os, sys
from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.service import Service
source, folder = map(os.fsencode, sys.argv[1:3])
settings = Settings("Home", Selection((source,)))
Service().plans.create(settings, [folder], sys.argv[3], PasswordStorage.KEYRING)
"""


@pytest.fixture(autouse=True)
def _no_password_in_the_environment(home, monkeypatch, session_bus):
    monkeypatch.delenv("BORG_PASSPHRASE")


@pytest.fixture
def keyring(desktop):
    return desktop.start_keyring()


@pytest.fixture
def collection(keyring):
    with closing(secretstorage.dbus_init()) as bus:
        yield secretstorage.get_default_collection(bus)


@pytest.fixture
def set_up(service, source, tmp_path):
    def create(storage=PasswordStorage.KEYRING, password=SECRET):
        settings = Settings("Home", Selection((bytes(source),)))
        return service.plans.create(settings, [bytes(tmp_path / "backups")], password, storage)

    return create


@pytest.fixture
def restarted():
    """A Haypile that remembers nothing but what was stored."""
    made = Service()
    yield made
    made.close()


def back_up(service, plan):
    return service.backups.start(plan, BackupOptions(scheduled=True))[0].wait().run


def refusal(action):
    with pytest.raises(HaypileError) as raised:
        action()
    return raised.value.reason


def in_clear(folder):
    files = (each for each in folder.rglob("*") if each.is_file())
    return {each for each in files if SECRET.encode() in each.read_bytes()}


def test_the_password_is_in_the_keyring_and_nowhere_else(collection, set_up, restarted, tmp_path):
    plan = set_up()
    assert back_up(restarted, plan).outcome is Outcome.SUCCEEDED
    assert [item.get_secret() for item in collection.get_all_items()] == [SECRET.encode()]
    assert not in_clear(tmp_path)


def test_a_keyring_that_starts_after_us_is_waited_for(desktop, keyring, set_up, restarted):
    plan = set_up()
    desktop.end(keyring)
    assert keyring_state() is KeyringState.ABSENT
    assert back_up(restarted, plan).problem.reason is Reason.KEYRING_NOT_STARTED
    assert restarted.status.of(plan.id).health is Health.WAITING

    desktop.start_keyring()
    assert back_up(restarted, plan).outcome is Outcome.SUCCEEDED


def test_a_locked_keyring_asks_only_when_the_user_is_there(
    desktop, screen, collection, set_up, restarted
):
    def dialog():
        return ask_x("xdotool", "search", "--onlyvisible", "--class", "gcr-prompter").split()

    plan = set_up()
    collection.lock()
    desktop.start_window_manager()
    prompter = ("env", "GCR_PERSIST=1", "/usr/libexec/gcr-prompter")
    desktop.serve("SESSION", "org.gnome.keyring.SystemPrompter", *prompter)
    assert keyring_state() is KeyringState.LOCKED
    assert back_up(restarted, plan).problem.reason is Reason.KEYRING_LOCKED
    assert not dialog()

    (stopped,) = restarted.backups.start(plan)
    wait_for(dialog)
    stopped.stop()
    assert stopped.wait(60).run.outcome is Outcome.CANCELLED
    ask_x("xdotool", "windowactivate", "--sync", dialog()[0], "key", "Escape")
    wait_for(lambda: not dialog())

    (job,) = restarted.backups.start(plan)
    ask_x("xdotool", "windowactivate", "--sync", wait_for(dialog)[0], "type", "login")
    ask_x("xdotool", "key", "Return")
    assert job.wait(60).run.outcome is Outcome.SUCCEEDED


def test_a_keyring_that_hangs_holds_up_no_other_plan(
    keyring, set_up, restarted, source, tmp_path, monkeypatch
):
    plan, settings = set_up(), Settings("Other", Selection((bytes(source),)))
    restarted.plans.create(settings, [bytes(tmp_path / "other")], SECRET, PasswordStorage.FILE)
    keyring.send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(secret_service, "SECONDS_TO_ANSWER", 0.5)
            other, silent = (job.wait().run for job in restarted.scheduler.run_due())
            assert restarted.status.of(plan.id).problem.reason is Reason.KEYRING_SILENT
    finally:
        keyring.send_signal(signal.SIGCONT)
    assert (other.outcome, silent.problem.reason) == (Outcome.SUCCEEDED, Reason.KEYRING_SILENT)
    (source / "letter").write_text("Dear hay")
    assert back_up(restarted, plan).outcome is Outcome.SUCCEEDED
    PlanDriver.of(restarted, plan).restore(to=tmp_path / "restored")
    assert contents(tmp_path / "restored/source") == contents(source)


def test_an_entry_of_the_first_release_is_found_and_replaced(collection):
    first = {"application": "Python keyring library", "service": "haypile", "username": "id"}
    collection.create_item("Password for 'id' on 'haypile'", first, SECRET.encode())
    assert load("id", may_prompt=False) == SECRET
    save("id", "a {new} one", may_prompt=False)
    assert [item.get_secret() for item in collection.get_all_items()] == [b"a {new} one"]


@pytest.mark.parametrize("reason", [Reason.PASSWORD_NEEDED, Reason.PASSWORD_WRONG])
def test_a_password_that_is_gone_or_wrong_is_asked_for_and_verified(
    collection, set_up, restarted, reason
):
    def supply(password):
        repository_id = plan.destinations[0].repository_id
        restarted.passwords.supply(plan.id, repository_id, password, PasswordStorage.KEYRING)

    plan = set_up()
    (item,) = collection.get_all_items()
    if reason is Reason.PASSWORD_NEEDED:
        item.delete()
    else:
        item.set_secret(b"an old one")
    assert back_up(restarted, plan).problem.reason is reason

    assert refusal(lambda: supply("a guess")) is Reason.PASSWORD_WRONG
    assert b"a guess" not in [item.get_secret() for item in collection.get_all_items()]
    supply(SECRET)
    assert [item.get_secret() for item in collection.get_all_items()] == [SECRET.encode()]
    assert back_up(restarted, plan).outcome is Outcome.SUCCEEDED


def test_set_up_that_is_killed_leaves_no_repository_with_an_unknown_password(
    desktop, collection, source, set_up, restarted, tmp_path
):
    folder = tmp_path / "backups"
    command = (sys.executable, "-c", SET_UP, source, folder, SECRET)
    killed = desktop.start(*command, start_new_session=True)
    wait_for((folder / "config").exists)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()

    plan = restarted.plans.all()[0] if restarted.plans.all() else set_up()
    assert back_up(restarted, plan).outcome is Outcome.SUCCEEDED


def test_with_no_keyring_the_password_is_stored_in_clear_only_by_choice(
    service, set_up, restarted, tmp_path
):
    assert refusal(set_up) is Reason.KEYRING_ABSENT
    assert not (tmp_path / "backups").exists()

    plan = set_up(PasswordStorage.NOWHERE)
    assert back_up(service, plan).outcome is Outcome.SUCCEEDED
    assert back_up(restarted, plan).problem.reason is Reason.PASSWORD_NEEDED
    assert not in_clear(tmp_path)

    service.passwords.supply(
        plan.id, plan.destinations[0].repository_id, SECRET, PasswordStorage.FILE
    )
    assert back_up(restarted, plan).outcome is Outcome.SUCCEEDED
    assert [file.stat().st_mode & 0o777 for file in in_clear(tmp_path)] == [0o600]


def test_a_password_that_moves_leaves_the_keyring(collection, set_up, service):
    plan = set_up()
    supply = partial(service.passwords.supply, plan.id, plan.destinations[0].repository_id)
    assert refusal(lambda: supply(None, PasswordStorage.NOWHERE)) is Reason.PASSWORD_NEEDED
    assert len(list(collection.get_all_items())) == 1
    supply(None, PasswordStorage.FILE)
    assert list(collection.get_all_items()) == []
    assert back_up(service, plan).outcome is Outcome.SUCCEEDED


def test_pruning_after_a_scheduled_backup_opens_no_dialog(screen, collection, set_up, restarted):
    def lock_when_stored(event):
        if isinstance(event, CatalogChanged):
            collection.lock()

    only_one = Retention(within_hours=0, last=1, daily=0, weekly=0, monthly=0)
    plan = restarted.plans.edit(set_up().id, partial(replace, retention=only_one))
    back_up(restarted, plan)
    restarted.subscribe(lock_when_stored)
    (job,) = restarted.backups.start(plan, BackupOptions(scheduled=True))
    assert job.wait(60).run.outcome is Outcome.SUCCEEDED
    assert restarted.history.runs(plan.id)[0].problem.reason is Reason.KEYRING_LOCKED


def test_an_entry_in_another_keyring_is_found_and_not_doubled(collection):
    other = secretstorage.get_collection_by_alias(collection.connection, "session")
    item = other.create_item("Ours", {"service": "haypile", "username": "id"}, SECRET.encode())
    assert load("id", may_prompt=False) == SECRET
    save("id", "new", may_prompt=False)
    assert (item.get_secret(), list(collection.get_all_items())) == (b"new", [])
