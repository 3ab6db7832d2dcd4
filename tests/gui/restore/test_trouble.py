import os
import shutil
from contextlib import closing
from pathlib import Path

from PySide6.QtCore import Qt

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.service import Service
from tests.gui.user import loaded_cells
from tests.support import PASSWORD
from tests.support.files import write_file
from ui.gui.dialogs.password import PasswordDialog


def test_with_the_drive_unplugged_browsing_works_and_restoring_waits(
    source, plan, back_up, user, tmp_path
):
    lost = write_file(source / "lost.txt", b"content")
    back_up(plan)
    lost.unlink()
    drive = Path(os.fsdecode(plan.destinations[0].address))
    drive.rename(tmp_path / "unplugged")

    user.launch_on_restore_page()
    assert "is not connected. You can browse" in user.page.messages.waiting.label.text()
    assert user.search("lost") == ["lost.txt"]
    user.select("lost.txt")
    user.wait(lambda: "to look inside" in user.browser.versions.preview.message.text())
    user.click_widget(user.page.footer.restore_button)
    assert user.report().startswith("Nothing was restored.")
    assert not drive.exists()

    (tmp_path / "unplugged").rename(drive)
    user.click("Try again", user.page.restoring.report)
    assert user.report() == "Restored “lost.txt”."
    assert lost.read_bytes() == b"content"
    user.wait(user.page.messages.isHidden)


def test_a_catalog_damaged_while_browsing_is_rebuilt_unasked(home, source, plan, back_up, user):
    write_file(source / "Docs/kept.txt", b"content")
    back_up(plan)
    user.launch_on_restore_page()
    (catalog,) = home.glob(".cache/haypile/catalog/*.db.encrypted")
    catalog.write_bytes(os.urandom(50_000))
    indexing = []
    user.page.selection.state_changed.connect(
        lambda: indexing.append(user.page.messages.indexing.isVisible())
    )

    user.enter("Docs")
    assert loaded_cells(user.table) == ["kept.txt"]
    user.settle()
    assert any(indexing)
    assert user.page.messages.isHidden()


def test_a_missing_password_is_asked_for_before_any_name_shows(source, user, tmp_path, monkeypatch):
    lost = write_file(source / "lost.txt", b"content")
    monkeypatch.delenv("BORG_PASSPHRASE")
    with closing(Service(interactive=False)) as yesterday:
        settings = Settings("Home", Selection(sources=(os.fsencode(source),)))
        folder = os.fsencode(tmp_path / "repository")
        plan = yesterday.plans.create(settings, [folder], PASSWORD, PasswordStorage.NOWHERE)
        yesterday.backups.start(plan)[0].wait()
    lost.unlink()

    user.launch_on_restore_page()
    assert not loaded_cells(user.table)
    user.click("Enter password")
    asked = user.dialog(PasswordDialog)
    asked.field.edit.setText(PASSWORD)
    user.click("Continue", asked)
    user.select("lost.txt")
    preview = user.browser.versions.preview
    user.click_widget(user.page.footer.restore_button)
    user.wait(lambda: user.report() == "Restored “lost.txt”.")
    assert lost.read_bytes() == b"content"
    user.wait(lambda: preview.text.toPlainText() == "content")


def test_an_empty_plan_offers_a_backup_and_each_destination_can_be_read(
    service, source, user, tmp_path
):
    write_file(source / "first.txt", b"content")
    folders = [os.fsencode(tmp_path / name) for name in ("one", "two & more")]
    settings = Settings("Twice", Selection(sources=(os.fsencode(source),)))
    plan = service.plans.create(settings, folders, None, PasswordStorage.NOWHERE, encrypt=False)

    user.launch_on_restore_page()
    assert user.page.empty.title.text() == "No backups yet"
    user.click("Back up now", user.page)
    user.wait(lambda: loaded_cells(user.table) == ["first.txt"] and not service.jobs.active())
    shutil.move(source / "first.txt", source / "second.txt")
    (backup,) = service.backups.start(plan, repository_id=plan.destinations[1].repository_id)
    backup.wait(60)

    chooser = user.page.destination.several
    assert chooser.currentText() == "On one"
    chooser.setFocus()
    user.key(Qt.Key.Key_Down)
    user.wait(lambda: loaded_cells(user.table) == ["first.txt", "second.txt"])
    assert chooser.currentText() == "On two & more"


def test_a_wanted_backup_is_waited_for_while_newer_ones_are_indexed(
    service, home, source, plan, back_up, user
):
    names = [back_up(plan).run.backup_name for _ in range(3)]
    user.launch_on_restore_page()
    place = plan.destinations[0].repository_id
    selection, shown = user.page.selection, set()
    shutil.rmtree(home / ".cache/haypile/catalog")
    user.page.show_backup(place, names[0])
    selection.moved.connect(lambda: shown.add(selection.backup and selection.backup.name))
    user.wait(lambda: not selection.refreshing)
    user.settle()
    assert shown - {None} == {names[0]}

    user.page.show_backup(place, "pruned long ago")
    user.wait(lambda: "pruned long ago" in user.page.messages.banner.label.text())
