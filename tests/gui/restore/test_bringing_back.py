import os
import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from app.domain.events import JobKind, Phase
from app.domain.run import Outcome
from tests.gui.user import ALT, CTRL, loaded_cells
from tests.support.files import write_file
from tests.support.trees import snapshot
from ui.gui.pages.restore.confirmation import RestoreDialog
from ui.gui.pages.restore.report import NotesDialog


def test_an_older_version_and_a_deleted_file_each_take_four_clicks(source, plan, back_up, user):
    budget = write_file(source / "Documents/Money/budget.txt", b"first draft")
    letter = write_file(source / "Far/Away/letter.txt", b"Dear all")
    back_up(plan)
    budget.write_bytes(b"the second draft")
    shutil.rmtree(source / "Far")
    back_up(plan)

    user.launch_on_restore_page()
    user.type_keys("BUDG")
    user.select("budget.txt")
    versions, footer = user.browser.versions, user.page.footer
    user.wait(lambda: loaded_cells(versions.table, 1) == ["16 bytes", "11 bytes"])
    user.click_cell(versions.table, 1)
    user.wait(lambda: "The current file stays" in footer.outcome.text())
    back_up(plan)
    user.wait(lambda: len(user.page.selection.backups) == 3)
    user.settle()
    assert footer.outcome.text().endswith("Documents/Money. The current file stays beside it.")
    user.click_widget(footer.restore_button)
    report = user.report()
    assert user.clicks == 4
    (beside,) = set(budget.parent.iterdir()) - {budget}
    assert (budget.read_bytes(), beside.read_bytes()) == (b"the second draft", b"first draft")
    assert report == f"Restored as “{beside.name}”, beside the current file."
    user.read("It is beside the current file already.")
    assert footer.replace_button.isVisible()

    user.close_report()
    user.open_page("Overview")
    user.clicks = 0
    user.open_restore_page()
    user.open_page("Recently deleted")
    user.select("letter.txt")
    shown = user.table.rows_model.display(user.table.currentIndex().row())
    assert shown.below.endswith("Far/Away")
    assert shown.cells[2].startswith("Deleted ")
    user.click_widget(footer.restore_button)
    assert user.report() == "Restored “letter.txt”."
    assert user.clicks == 4
    assert letter.read_bytes() == b"Dear all"


def test_odd_names_are_shown_found_and_restored_exactly(source, plan, back_up, user):
    searches = {
        b"line\nbreak": ("break", "line\\nbreak"),
        b"<b>bold": ("<b>", "<b>bold"),
        b"caf\xe9 latin": ("latin", "caf\\xe9 latin"),
        b"100%": ("%", "100%"),
        b"a_b": ("_", "a_b"),
        b"it's": ("'", "it's"),
        b"-[x]{now} ": ("[x]{now}", "-[x]{now} "),
        "Résumé & co".encode(): ("resume", "Résumé & co"),
    }
    folder = source / "R&D <i>"
    for name in searches:
        write_file(folder / os.fsdecode(name), name)
    back_up(plan)
    before = snapshot(folder)
    for path in list(folder.iterdir()):
        path.unlink()

    user.launch_on_restore_page()
    for text, shown in searches.values():
        assert user.search(text) == [shown]
    user.search("break")
    user.key(Qt.Key.Key_Down)
    user.key(Qt.Key.Key_R, CTRL)
    assert user.report() == "Restored “line\\nbreak”."
    assert os.listdir(os.fsencode(folder)) == [b"line\nbreak"]

    user.close_report()
    user.key(Qt.Key.Key_Up, ALT)
    user.wait(
        lambda: user.browser.pane is user.browser.folders and user.selected() == ["line\\nbreak"]
    )
    assert user.browser.folders.breadcrumb.current.text() == "R&D <i>"
    user.key(Qt.Key.Key_A, CTRL)
    user.key(Qt.Key.Key_R, CTRL)
    assert user.report() == "Restored 7 files. 1 was the same."
    after = snapshot(folder)
    assert {os.fsencode(path.name): path.read_bytes() for path in folder.iterdir()} == {
        name: name for name in searches
    }
    assert after.keys() == before.keys()


def test_a_folder_goes_elsewhere_and_replacing_is_asked_first(
    source, plan, back_up, user, tmp_path
):
    notes = write_file(source / "Work/notes.txt", b"as backed up")
    write_file(source / "Work/deep/data.bin", os.urandom(50_000))
    back_up(plan)
    backed_up = snapshot(source / "Work")
    notes.write_bytes(b"today's newer work")
    target = tmp_path / "elsewhere"
    target.mkdir()

    user.launch_on_restore_page()
    user.select("Work")
    user.click("Restore to…")
    user.pick(target)
    asked = user.dialog(RestoreDialog)
    user.wait(asked.submit.isEnabled)
    assert user.sees("2 files come back")
    assert asked.text.text().endswith(f"50 kB · Goes to {target}.")
    assert not list(target.iterdir())
    user.click_widget(asked.submit)
    assert user.report() == "Restored 2 files."
    assert snapshot(target / "Work") == backed_up

    user.close_report()
    user.window.activateWindow()
    user.wait(user.window.isActiveWindow)
    user.enter("Work")
    user.select("notes.txt")
    user.click("Replace…")
    asked = user.dialog(RestoreDialog)
    user.wait(asked.submit.isEnabled)
    assert user.control("Re&place my current files").isChecked()
    assert user.sees("your edits are in no backup yet")
    assert asked.focusWidget() is asked.cancel
    assert notes.read_bytes() == b"today's newer work"
    user.click_widget(asked.submit)
    assert user.report() == "Restored “notes.txt”. 1 replaced item is in the trash."
    assert notes.read_bytes() == b"as backed up"


def test_a_damaged_file_is_named_and_the_rest_comes_back(source, plan, back_up, user):
    harmed = write_file(source / "Album/harmed.bin", os.urandom(400_000))
    sound = write_file(source / "Album/sound.txt", b"fine")
    back_up(plan)
    segments = Path(os.fsdecode(plan.destinations[0].address)).glob("data/*/*")
    with max(segments, key=lambda one: one.stat().st_size).open("r+b") as segment:
        segment.seek(200_000)
        segment.write(bytes(64))
    shutil.rmtree(source / "Album")

    user.launch_on_restore_page()
    user.select("Album")
    user.click_widget(user.page.footer.restore_button)
    user.click("Restore", user.dialog(RestoreDialog))
    assert user.report() == "Restored 1 file. “harmed.bin”: Damaged in the backup."
    assert (sound.read_bytes(), harmed.exists()) == (b"fine", False)
    user.click("Show files")
    listed = user.dialog(NotesDialog).table.rows_model.display(0)
    assert listed.cells[0].endswith("Album/harmed.bin")
    assert listed.below.startswith("Damaged")


@pytest.mark.usefixtures("real_start")
def test_a_running_backup_can_be_stopped_first_and_a_restore_can_be_stopped(
    service, source, plan, back_up, user
):
    lost = write_file(source / "lost.txt", b"wanted now")
    back_up(plan)
    lost.unlink()
    user.launch_on_restore_page()
    (backup,) = service.backups.start(plan)
    backup.pause()
    user.select("lost.txt")
    user.wait(lambda: "running backup" in user.browser.versions.preview.message.text())

    user.click_widget(user.page.footer.restore_button)
    user.click("Restore afterwards")
    restoring = user.page.restoring
    assert restoring.job.activity.progress.phase is Phase.QUEUED
    assert restoring.headline.text() == "Restoring “lost.txt”"
    assert restoring.progress.figures.text() == "Waiting for its turn"
    user.click("Stop", restoring)
    assert "stopped" in user.report().lower()
    assert not lost.exists()
    assert [job.activity.kind for job in service.jobs.active()][:1] == [JobKind.BACKUP]

    user.close_report()
    user.click_widget(user.page.footer.restore_button)
    user.click("Stop it and restore")
    assert user.report() == "Restored “lost.txt”."
    assert lost.read_bytes() == b"wanted now"
    assert backup.wait(60).run.outcome is Outcome.CANCELLED
