import os

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QLineEdit

from app.domain.destination import PasswordStorage
from app.domain.plan import Role
from app.domain.schedule import Frequency
from tests.support import PASSWORD
from tests.support.privileges import obey_permissions
from tests.support.trees import snapshot
from ui.gui.navigation import Page
from ui.gui.theme import Tone
from ui.gui.widgets.password_strength import strength

NEW_PASSWORD = "plough lantern river eight"


@pytest.fixture
def typed_passwords(monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")


@pytest.fixture
def keyring(desktop):
    desktop.start_bus("SESSION")
    desktop.start_keyring()


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "second disk"
    folder.mkdir()
    return folder


def choose(user, folder):
    user.click("A folder")
    user.pick(folder)


def reach_the_password(user, disk):
    user.launch()
    choose(user, disk)
    user.click("Continue")
    user.click("Continue")


def type_new_password(user):
    user.type("Password", NEW_PASSWORD)
    user.type("The same password again", NEW_PASSWORD)


def test_set_up_warns_of_what_cannot_be_read(user, home, disk, tmp_path, monkeypatch):
    obey_permissions(monkeypatch, tmp_path)
    (home / "locked").touch(mode=0)
    user.launch()
    choose(user, disk)
    user.click("Continue")
    user.read("Your account cannot read ~/locked, so backups will skip it.")


@pytest.mark.quick
def test_from_first_launch_to_a_restored_file(
    typed_passwords, keyring, user, service, home, disk, tmp_path
):
    (home / "Letters").mkdir()
    (home / "Letters" / "to <b>you [1].txt").write_bytes(os.urandom(300_000))
    target = tmp_path / "restored"
    target.mkdir()

    user.launch()
    choose(user, disk)
    user.read("This is the same disk as your files")
    user.click("Continue")
    user.read("Home folder")
    assert user.nameless_controls() == []
    user.click("Continue")
    user.read("If you lose this password, your backups are lost too")
    type_new_password(user)
    assert user.nameless_controls() == []
    assert list(disk.iterdir()) == []
    user.click("Start backing up")
    assert user.clicks <= 5
    user.read("Your files are backed up")

    (plan,) = service.plans.all()
    assert plan.settings.schedule.frequency is Frequency.HOURS
    assert plan.destinations[0].encrypted
    assert plan.destinations[0].password_storage is PasswordStorage.KEYRING
    user.wait((home / ".config/autostart/haypile.desktop").exists)

    user.click("Save or print…")
    user.click("Save PDF…")
    user.pick(tmp_path / "sheet.pdf")
    user.read("Saved as")
    user.click("Close")
    user.wait(lambda: not user.sees("Last step: your recovery sheet"))
    assert (tmp_path / "sheet.pdf").read_bytes().startswith(b"%PDF")

    user.open_page("Folders")
    user.type("Search all backups", "<B>YOU")
    user.click_row("to <b>you [1].txt")
    user.click("Restore to…")
    user.pick(target)
    user.wait(lambda: user.front is not user.window)
    user.click("Restore")
    user.read("Show in folder")
    assert snapshot(target) == snapshot(home / "Letters")


def test_parity_is_an_advanced_choice_beside_the_files(keyring, user, service, disk):
    user.launch()
    user.read("Welcome to Haypile")
    choose(user, disk)
    user.click("Continue")
    user.click("Advanced")
    user.click_widget(user.window.wizard.what.parity.wanted, QPoint(8, 8))
    user.click("Continue")
    assert not user.sees("parity")
    type_new_password(user)
    user.click("Start backing up")
    user.click("Later")
    assert not user.sees("recovery sheet")
    assert service.plans.all()[0].settings.parity == 5


def test_passwords_that_differ_go_no_further(user, disk):
    reach_the_password(user, disk)
    start = user.control("Start backing up")
    assert not start.isEnabled()
    user.type("Password", NEW_PASSWORD)
    user.type("The same password again", NEW_PASSWORD[:-1], enter=True)
    assert user.sees("The two passwords differ")
    assert not start.isEnabled()
    user.click("Show the password")
    assert user.control("The same password again", QLineEdit).displayText() == NEW_PASSWORD[:-1]
    assert list(disk.iterdir()) == []


def test_with_no_keyring_nothing_is_written_until_the_user_chooses(
    typed_passwords, user, service, home, disk
):
    reach_the_password(user, disk)
    type_new_password(user)
    user.click("Start backing up")
    user.read("No keyring is running")
    user.click("Cancel")
    assert (service.plans.all(), list(disk.iterdir())) == ([], [])

    user.click("Start backing up")
    user.click("Ask each time")
    user.read("Your files are backed up")
    assert service.plans.all()[0].destinations[0].password_storage is PasswordStorage.NOWHERE
    written = (path for path in home.rglob("*") if path.is_file())
    assert not any(NEW_PASSWORD.encode() in path.read_bytes() for path in written)


def test_a_place_that_holds_backups_offers_to_restore(user, service, plan, back_up, monkeypatch):
    back_up(plan)
    service.plans.remove(plan.id)
    monkeypatch.delenv("BORG_PASSPHRASE")
    window = user.launch()
    choose(user, os.fsdecode(plan.destinations[0].address))
    user.read("There are already backups here")
    user.click("Restore")
    user.type("Password", "not it", enter=True)
    user.read("That is not the password")
    user.type("Password", PASSWORD, enter=True)
    user.click("Ask each time")
    user.wait(lambda: window.wizard is None)
    assert window.view.current == Page.OVERVIEW
    assert [one.role for one in service.plans.all()] == [Role.RECOVERED]

    user.read("makes and removes no backups")
    assert not user.sees("Back up now")
    user.click("Take over…")
    user.click("Take over")
    user.read("Back up now")
    assert service.plans.get(plan.id).role is Role.ACTIVE


def test_a_folder_without_backups_cannot_be_restored_from(user, service, disk):
    user.launch()
    user.click("I already have a backup")
    user.read("Where is your backup?")
    choose(user, disk)
    user.click("Continue")
    user.read("There are no backups in")
    assert (service.plans.all(), list(disk.iterdir())) == ([], [])


def test_a_second_plan_needs_its_own_name_and_can_be_abandoned(user, service, plan, disk):
    window = user.launch()
    user.choose_from_plan_menu("New plan")
    choose(user, disk)
    user.click("Continue")
    user.type("Name of the plan", plan.name)
    user.read("There is already a plan named")
    assert not user.control("Continue").isEnabled()
    user.type("Name of the plan", "Other")
    user.click("Do not back up Home folder")
    user.read("Nothing is chosen yet")
    assert not user.control("Continue").isEnabled()
    user.click("Back")
    user.click("Cancel")
    user.read("Back up now")
    assert window.wizard is None
    assert (service.plans.all(), list(disk.iterdir())) == ([plan], [])


@pytest.mark.parametrize(
    "password",
    ["hunter2", "Password1234567!", "a" * 40, "abcabcabcabcabcabcabc", "backup2024backup"],
)
def test_a_guessable_password_is_called_weak(password):
    assert strength(password)[1] is Tone.WARNING


def test_unrelated_words_are_called_strong():
    assert strength(NEW_PASSWORD)[1] is Tone.GOOD
