"""The window with a drive that the real udisksd manages."""

import pytest
from PySide6.QtWidgets import QScrollBar

from app.domain.events import JobKind
from tests.gui.conftest import bridge, theme, user
from tests.support.photos import photo, write_photo
from tests.support.waiting import TIMEOUT
from ui.gui.dialogs.steps.where import WhereStep

__all__ = ["bridge", "theme", "user"]

pytestmark = pytest.mark.qt_log_ignore("This plugin does not support", extend=True)

PASSWORD = "plough lantern river eight"


def test_three_clicks_lead_to_a_backup_on_the_drive(
    desktop, session_bus, usb, user, service, monkeypatch
):
    monkeypatch.delenv("BORG_PASSPHRASE")
    desktop.start_keyring()
    stop_announcing = service.drives.announce_changes()
    user.launch()
    user.read("plug it in and it will appear here")
    stick = usb.stick("R&D <b>")
    stick.plug_in()
    user.read("R&D <b>")
    assert stick.mounted_at() is None

    user.click("Continue")
    user.read("What should be backed up?")
    user.click("Continue")
    user.type("Password", PASSWORD)
    user.type("The same password again", PASSWORD)
    user.click("Start backing up")
    user.read("Your files are backed up")
    assert user.clicks == 3

    user.open_page("Destinations")
    user.click("Eject after each backup")
    user.click("Eject")
    user.read("Safe to unplug")
    assert stick.mounted_at() is None
    (destination,) = service.plans.all()[0].destinations
    assert (destination.drive.uuid, destination.eject_after_backup) == (stick.uuid, True)
    stop_announcing()


def test_no_other_drive_stands_in_for_one_that_is_unplugged(session_bus, usb, user, service):
    stop_announcing = service.drives.announce_changes()
    chosen, other = usb.stick("Chosen"), usb.stick("Other")
    chosen.plug_in()
    user.launch()
    user.read("Chosen")
    user.click("Continue")
    user.read("What should be backed up?")
    other.plug_in()
    other.mount()
    chosen.unplug()
    (where,) = user.window.findChildren(WhereStep)
    user.wait(lambda: list(where._drives) == [other.uuid])
    user.settle()

    user.click("Continue")
    user.type("Password", PASSWORD)
    user.type("The same password again", PASSWORD)
    user.click("Start backing up")
    user.read("The drive was unplugged")
    assert service.plans.all() == []
    stop_announcing()


def test_thumbnails_give_way_to_eject_and_do_not_mount_the_drive_again(
    stick, plan_on, source, user, service, monkeypatch
):
    monkeypatch.setattr("app.operations.restore.thumbnails._SECONDS_TO_LINGER", TIMEOUT)
    picture = photo(1, (64, 48))
    for number in range(100):
        write_photo(source / f"{number}.jpg", picture + bytes([number]), service.now())
    service.backups.start(plan_on(stick))[0].wait()
    user.launch()
    user.open_page("Photos")
    user.see_thumbnails()
    assert JobKind.READ in [job.activity.kind for job in service.jobs.active()]

    service.drives.eject(stick.uuid)
    user.read("Connect “STICK” to see more.")
    user.browser.pane.thumbnails.clear()
    user.table.verticalScrollBar().triggerAction(QScrollBar.SliderAction.SliderToMaximum)
    user.read("Connect “STICK” to see more.")
    assert stick.mounted_at() is None

    user.click("Try again")
    user.see_thumbnails()
