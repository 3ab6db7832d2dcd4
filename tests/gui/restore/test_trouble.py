import os
import shutil
from contextlib import closing
from pathlib import Path

from PySide6.QtCore import Qt

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.service import Service
from tests.gui.restore.user import cells, until, write
from tests.support import PASSWORD
from ui.gui.widgets.password import PasswordDialog


def test_with_the_drive_unplugged_browsing_works_and_restoring_waits(
    source, plan, back_up, sit_down, tmp_path
):
    lost = write(source / "lost.txt", b"content")
    back_up(plan)
    lost.unlink()
    drive = Path(os.fsdecode(plan.destinations[0].address))
    drive.rename(tmp_path / "unplugged")

    user = sit_down()
    assert "is not connected. You can browse" in user.page.notices.waiting.label.text()
    assert user.search("lost") == ["lost.txt"]
    user.select("lost.txt")
    until(lambda: "to look inside" in user.browser.versions.preview.message.text())
    user.click(user.page.footer.restore_button)
    assert user.report().startswith("Nothing was restored.")
    assert not drive.exists()

    (tmp_path / "unplugged").rename(drive)
    user.press("Try again", user.page.restoring.report)
    assert user.report() == "Restored “lost.txt”."
    assert lost.read_bytes() == b"content"
    until(user.page.notices.isHidden)


def test_a_catalog_damaged_while_browsing_is_rebuilt_unasked(home, source, plan, back_up, sit_down):
    write(source / "Docs/kept.txt", b"content")
    back_up(plan)
    user = sit_down()
    (catalog,) = home.glob(".cache/haypile/catalog/*.db.encrypted")
    catalog.write_bytes(os.urandom(50_000))
    indexing = []
    user.page.shelf.state_changed.connect(
        lambda: indexing.append(user.page.notices.indexing.isVisible())
    )

    user.enter("Docs")
    assert cells(user.table) == ["kept.txt"]
    user.settle()
    assert any(indexing)
    assert user.page.notices.isHidden()


def test_a_missing_password_is_asked_for_before_any_name_shows(
    source, sit_down, tmp_path, monkeypatch
):
    lost = write(source / "lost.txt", b"content")
    monkeypatch.delenv("BORG_PASSPHRASE")
    with closing(Service(interactive=False)) as yesterday:
        settings = Settings("Home", Selection(sources=(os.fsencode(source),)))
        folder = os.fsencode(tmp_path / "repository")
        plan = yesterday.plans.create(settings, [folder], PASSWORD, PasswordStorage.NOWHERE)
        yesterday.backups.start(plan)[0].wait()
    lost.unlink()

    user = sit_down()
    assert not cells(user.table)
    user.press("Enter password")
    asked = user.dialog(PasswordDialog)
    asked.field.edit.setText(PASSWORD)
    user.press("Continue", asked)
    user.select("lost.txt")
    preview = user.browser.versions.preview
    user.click(user.page.footer.restore_button)
    until(lambda: user.report() == "Restored “lost.txt”.")
    assert lost.read_bytes() == b"content"
    until(lambda: preview.text.toPlainText() == "content")


def test_an_empty_plan_offers_a_backup_and_each_destination_can_be_read(
    service, source, sit_down, tmp_path
):
    write(source / "first.txt", b"content")
    folders = [os.fsencode(tmp_path / name) for name in ("one", "two & more")]
    settings = Settings("Twice", Selection(sources=(os.fsencode(source),)))
    plan = service.plans.create(settings, folders, None, PasswordStorage.NOWHERE, encrypt=False)

    user = sit_down()
    assert user.page.empty.title.text() == "No backups yet"
    user.press("Back up now", user.page)
    until(lambda: cells(user.table) == ["first.txt"] and not service.jobs.active())
    shutil.move(source / "first.txt", source / "second.txt")
    (backup,) = service.backups.start(plan, repository_id=plan.destinations[1].repository_id)
    backup.wait(60)

    chooser = user.page.destination.several
    assert chooser.currentText() == "On one"
    chooser.setFocus()
    user.key(Qt.Key.Key_Down)
    until(lambda: cells(user.table) == ["first.txt", "second.txt"])
    assert chooser.currentText() == "On two & more"


def test_a_wanted_backup_is_waited_for_while_newer_ones_are_indexed(
    service, home, source, plan, back_up, sit_down
):
    names = [back_up(plan).run.backup_name for _ in range(3)]
    user, place = sit_down(), plan.destinations[0].repository_id
    shelf, shown = user.page.shelf, set()
    shutil.rmtree(home / ".cache/haypile/catalog")
    user.page.show_backup(place, names[0])
    shelf.moved.connect(lambda: shown.add(shelf.backup and shelf.backup.name))
    until(lambda: not shelf.refreshing)
    user.settle()
    assert shown - {None} == {names[0]}

    user.page.show_backup(place, "pruned long ago")
    until(lambda: "pruned long ago" in user.page.notices.banner.label.text())
