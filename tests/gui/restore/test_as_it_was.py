import shutil
from dataclasses import replace

from PySide6.QtCore import Qt

from app.domain.destination import PasswordStorage
from tests.gui.user import CTRL, loaded_cells
from tests.support.files import contents, write
from tests.support.plans import PlanDriver
from tests.support.trees import snapshot
from ui.gui.pages.restore.summary import NamesDialog

THESIS = {
    "chapter 1.odt": b"1",
    "chapter 2.odt": b"2",
    "chapter 3.odt": b"3",
    "figures/map.png": b"m",
}


def test_a_folder_is_put_back_as_it_was_and_that_is_undone(source, plan, back_up, user):
    thesis = write(source / "Thesis", THESIS)
    back_up(plan)
    as_it_was = snapshot(source)
    (thesis / "chapter 3.odt").unlink()
    shutil.rmtree(thesis / "figures")
    write(thesis, {"chapter 2.odt": b"edited", "notes.txt": b"new"})
    current = snapshot(source)

    user.launch_on_restore_page()
    user.select("Thesis")
    user.click_widget(user.page.footer.restore_button)
    user.read("1 file was added since")
    said = user.words()
    for words in (
        *("2 files come back", "chapter 3.odt", "figures/map.png"),
        *("1 file goes back to an older version", "your edits are in no backup yet"),
        *("chapter 2.odt", "notes.txt", "1 file is the same"),
    ):
        assert said.count(words) == 1, words
    assert user.control("&Beside my current files").isChecked()
    assert not user.nameless_controls()
    user.click("&Exactly as it was")
    user.click("Restore")

    assert user.report() == (
        "Restored 3 files. 1 was the same. 1 replaced item and 1 added file are in the trash."
    )
    assert snapshot(source) == as_it_was
    user.window.activateWindow()
    user.wait(user.window.isActiveWindow)
    user.key(Qt.Key.Key_Z, CTRL)
    user.read("The restore was undone.")
    assert snapshot(source) == current
    user.wait(lambda: not user.page.restoring.undo_offer.action.isEnabled())
    user.open_page("History")
    user.read("2 items put back · 3 restored files in the trash")


def test_undoing_is_offered_after_a_restart_and_names_what_it_leaves(service, source, plan, user):
    driver = PlanDriver.of(service, plan)
    thesis = write(source / "Thesis", THESIS)
    driver.add_backup()
    shutil.rmtree(thesis)
    driver.restore(thesis, to=None)
    write(thesis, {"chapter 1.odt": b"edited"})

    user.launch_on_restore_page()
    user.read("Last restore: “Thesis”")
    other = replace(plan.settings, name="Other")
    service.plans.create(other, [plan.destinations[0].address], None, PasswordStorage.NOWHERE)
    user.open_plan("Other")
    user.wait(lambda: not user.sees("Last restore"))
    user.open_plan(plan.name)
    user.read("Last restore: “Thesis”")
    user.key(Qt.Key.Key_Z, CTRL)
    user.read("Undo the last restore?")
    user.click("Undo")

    user.read("“chapter 1.odt”: Left in place, because it changed after the restore.")
    assert contents(thesis) == {"chapter 1.odt": b"edited"}


def test_ctrl_z_undoes_typing_before_it_undoes_a_restore(source, plan, back_up, user):
    lost = write(source, {"lost.txt": b"1"}) / "lost.txt"
    back_up(plan)
    lost.unlink()
    user.launch_on_restore_page()
    user.search("lost")
    user.select("lost.txt")
    user.click_widget(user.page.footer.restore_button)
    user.report()
    user.search("typo")
    user.key(Qt.Key.Key_Z, CTRL)
    assert user.browser.search.text() != "typo"
    assert user.page.restoring.job is None
    user.click("Undo")
    user.read("The restore was undone.")
    assert not lost.exists()


def test_a_long_list_of_names_opens_by_itself(source, plan, back_up, user):
    write(source / "Album", {f"{n}.jpg": b"" for n in range(10, 30)})
    back_up(plan)
    shutil.rmtree(source / "Album")
    user.launch_on_restore_page()
    user.select("Album")
    user.click_widget(user.page.footer.restore_button)
    user.read("20 files come back")
    assert not user.sees("29.jpg")
    user.click("Show all")
    assert loaded_cells(user.dialog(NamesDialog).table)[-1] == "29.jpg"
