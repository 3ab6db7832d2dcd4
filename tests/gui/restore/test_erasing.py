import os

from PySide6.QtWidgets import QLabel

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from tests.gui.user import loaded_cells
from tests.support.files import write_file
from ui.gui.dialogs.erase import EraseDialog


def says(widget, text):
    return any(one.isVisible() and text in one.text() for one in widget.findChildren(QLabel))


def test_a_file_is_erased_from_its_menu_and_an_absent_drive_catches_up(
    service, source, tmp_path, user
):
    diary = write_file(source / "<b>diary", b"secret")
    write_file(source / "copy", b"secret")
    places = [bytes(tmp_path / "folder"), bytes(drive := tmp_path / "drive")]
    settings = Settings("Home", Selection((bytes(source),)))
    plan = service.plans.create(settings, places, None, PasswordStorage.NOWHERE, False)
    for job in service.backups.start(plan):
        job.wait()
    drive.rename(tmp_path / "away")
    user.launch_on_restore_page()
    assert not user.page.erase.isEnabled()

    user.select("<b>diary")
    assert user.page.erase in user.table.actions()
    user.wait(user.page.erase.isEnabled)
    user.page.erase.trigger()
    dialog = user.dialog(EraseDialog)
    user.wait(lambda: says(dialog, "It is in 1 backup."))
    assert says(dialog, "Not connected")
    assert "copy has the same contents" in dialog.remains.toPlainText()
    user.click("Erase", dialog)
    user.wait(lambda: says(dialog, "Erased from 1 backup"))
    user.click("Close", dialog)

    user.wait(lambda: loaded_cells(user.table) == ["copy"])
    assert service.plans.get(plan.id).settings.selection.excluded_paths == (bytes(diary),)
    user.open_page("Overview")
    user.wait(lambda: says(user.window, "still to be erased from “drive”"))
    os.rename(tmp_path / "away", drive)
    user.click("Erase now")
    user.wait(lambda: not service.erasing.pending(plan.id) and not service.jobs.active())
    view = service.browse.view(plan, plan.destinations[1].repository_id)
    assert view.entry(view.at(None), bytes(diary)) is None
    assert view.entry(view.at(None), bytes(source / "copy"))
    assert not says(user.window, "still to be erased")
