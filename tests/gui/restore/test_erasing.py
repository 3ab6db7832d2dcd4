import os

from PySide6.QtWidgets import QLabel

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from tests.gui.restore.user import cells, until, write
from ui.gui.dialogs.erase.dialog import EraseDialog
from ui.gui.plan_view import Tab


def says(widget, text):
    return any(one.isVisible() and text in one.text() for one in widget.findChildren(QLabel))


def test_a_file_is_erased_from_its_menu_and_an_absent_drive_catches_up(
    service, source, tmp_path, sit_down
):
    diary = write(source / "<b>diary", b"secret")
    write(source / "copy", b"secret")
    places = [bytes(tmp_path / "folder"), bytes(drive := tmp_path / "drive")]
    settings = Settings("Home", Selection((bytes(source),)))
    plan = service.plans.create(settings, places, None, PasswordStorage.NOWHERE, False)
    for job in service.backups.start(plan):
        job.wait()
    drive.rename(tmp_path / "away")
    user = sit_down()
    assert not user.page.erase.isEnabled()

    user.select("<b>diary")
    assert user.page.erase in user.table.actions()
    until(user.page.erase.isEnabled)
    user.page.erase.trigger()
    dialog = user.dialog(EraseDialog)
    until(lambda: says(dialog, "1 backup holds it"))
    assert says(dialog, "Not connected")
    assert "copy has the same contents" in dialog.remains.toPlainText()
    user.press("Erase", dialog)
    until(lambda: says(dialog, "Erased from 1 backup"))
    user.press("Close", dialog)

    until(lambda: cells(user.table) == ["copy"])
    assert service.plans.get(plan.id).settings.selection.excluded_paths == (bytes(diary),)
    user.go_to_tab(Tab.OVERVIEW)
    until(lambda: says(user.window, "still to be erased from “drive”"))
    os.rename(tmp_path / "away", drive)
    user.press("Erase now")
    until(lambda: not service.erasing.pending(plan.id) and not service.jobs.active())
    view = service.browse.view(plan, plan.destinations[1].repository_id)
    assert view.entry(view.at(None), bytes(diary)) is None
    assert view.entry(view.at(None), bytes(source / "copy"))
    assert not says(user.window, "still to be erased")
