"""Passwords that are missing or wrong, keyrings that do not serve, and keys that are lost."""

import contextlib
import re

import pytest
import secretstorage

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support import PASSWORD
from tests.support.keys import lose_key


@follows(Reason.PASSWORD_EMPTY, Reason.PASSWORD_INVALID)
def test_a_new_password_is_chosen_again(scenario, monkeypatch):
    for reason, password in ((Reason.PASSWORD_EMPTY, ""), (Reason.PASSWORD_INVALID, "two\nlines")):
        monkeypatch.setenv("BORG_PASSPHRASE", password)
        scenario.meet(reason, *scenario.adding())
    monkeypatch.setenv("BORG_PASSPHRASE", "one line")
    scenario.add()
    scenario.back_up_and_compare()


@follows(Reason.PASSWORD_WRONG, Reason.PASSWORD_NEEDED, Reason.PASSWORD_COMMAND_FAILED)
def test_a_script_gives_the_password(scenario, monkeypatch, tmp_path):
    scenario.add()
    monkeypatch.setenv("BORG_PASSPHRASE", "a guess")
    scenario.meet(Reason.PASSWORD_WRONG, "backup", PLAN)
    monkeypatch.delenv("BORG_PASSPHRASE")
    scenario.meet(Reason.PASSWORD_NEEDED, "backup", PLAN)
    monkeypatch.setenv("BORG_PASSCOMMAND", f"cat {tmp_path / 'secret'}")
    scenario.meet(Reason.PASSWORD_COMMAND_FAILED, "backup", PLAN)
    (tmp_path / "secret").write_text(PASSWORD)
    scenario.back_up_and_compare()


@follows(Reason.KEYRING_ABSENT)
def test_without_a_keyring_the_password_is_kept_in_a_file(scenario, monkeypatch):
    scenario.add()
    scenario.meet(Reason.KEYRING_ABSENT, "set", PLAN, "--password-in", "keyring")
    scenario.run("set", PLAN, "--password-in", "file")
    monkeypatch.delenv("BORG_PASSPHRASE")
    scenario.back_up_and_compare()


@pytest.fixture
def keyring(desktop, scenario, monkeypatch):
    """A running keyring, which alone has the plan's password."""
    desktop.start_bus("SESSION")
    process = desktop.start_keyring()
    scenario.add()
    scenario.run("set", PLAN, "--password-in", "keyring")
    monkeypatch.delenv("BORG_PASSPHRASE")
    return process


@follows(Reason.KEYRING_NOT_STARTED)
def test_a_late_keyring_is_waited_for(scenario, desktop, keyring):
    desktop.end(keyring)
    scenario.meet(Reason.KEYRING_NOT_STARTED, "backup", PLAN)
    desktop.start_keyring()
    scenario.back_up_and_compare()


@follows(Reason.KEYRING_LOCKED)
@pytest.mark.usefixtures("keyring")
def test_the_password_is_given_while_the_keyring_is_locked(scenario, monkeypatch):
    with contextlib.closing(secretstorage.dbus_init()) as bus:
        secretstorage.get_default_collection(bus).lock()
    scenario.meet(Reason.KEYRING_LOCKED, "backup", PLAN)
    monkeypatch.setenv("BORG_PASSPHRASE", PASSWORD)
    scenario.back_up_and_compare()


EXPORTS = {
    Reason.FILE_IN_THE_WAY: (["source/photo.jpg"], ["key"]),
    Reason.KEY_NOT_SAVED: (["unplugged/sheet", "--sheet"], ["sheet", "--sheet"]),
}
IMPORTS = {
    Reason.NOT_A_KEY: (["source/letters/dear.txt"], ["key"]),
    Reason.KEY_FOREIGN: (["other key"], ["key"]),
    Reason.KEY_DAMAGED: (["cut key"], ["key"]),
    Reason.KEY_MISTYPED: (["typed sheet"], ["sheet"]),
}


@follows(Reason.KEY_MISSING, *EXPORTS, *IMPORTS)
@pytest.mark.usefixtures("docs")
def test_a_lost_key_comes_back_from_its_export(scenario, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario.correct(["key", "export", PLAN], EXPORTS)
    scenario.add(plan="other", place="other drive")
    scenario.run("key", "export", "other", "other key")
    (tmp_path / "cut key").write_text((tmp_path / "key").read_text()[:300])
    typed = re.sub(r"(?m)^(\s*3: ).", r"\1l", (tmp_path / "sheet").read_text())
    (tmp_path / "typed sheet").write_text(typed)

    for reason, mistake in IMPORTS.items():
        lose_key(scenario.drive)
        scenario.meet(Reason.KEY_MISSING, "backup", PLAN)
        scenario.correct(["key", "import", PLAN], {reason: mistake})
    scenario.back_up_and_compare()


@follows(Reason.KEY_MISSING, Reason.KEY_PASSWORD_NEEDED)
@pytest.mark.usefixtures("docs")
def test_an_old_export_opens_with_its_own_password(scenario, new_computer, tmp_path, monkeypatch):
    connect = ("connect", scenario.drive, "--key", tmp_path / "key")
    scenario.run("key", "export", PLAN, tmp_path / "key")
    monkeypatch.setenv("BORG_NEW_PASSPHRASE", "a later password")
    scenario.run("passwd", PLAN)
    lose_key(scenario.drive)
    new_computer()

    monkeypatch.setenv("BORG_PASSPHRASE", "a later password")
    scenario.meet(Reason.KEY_MISSING, "connect", scenario.drive)
    scenario.meet(Reason.KEY_PASSWORD_NEEDED, *connect)
    monkeypatch.setenv("BORG_PASSPHRASE", PASSWORD)
    scenario.run(*connect)
    scenario.restore_and_compare()


@follows(Reason.NO_KEY)
def test_unencrypted_backups_are_opened_without_a_key(scenario, new_computer, source):
    scenario.add("--no-encryption")
    scenario.run("backup", PLAN)
    new_computer()
    scenario.meet(Reason.NO_KEY, "connect", scenario.drive, "--key", source / "photo.jpg")
    scenario.run("connect", scenario.drive)
    scenario.restore_and_compare()
