import shutil
from dataclasses import replace

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit, QSpinBox

from app.domain.commands import Commands, Output
from app.domain.notices import NoticeAction
from ui.gui.application import WindowController
from ui.gui.pages.restore.compare import ComparePane


def test_imported_commands_are_approved_and_more_are_typed(user, service, plan, home):
    imported = Commands(before="echo <b>a\xa0b</b>" + "\n" * 50 + "touch hidden", seconds=90)
    service.plans.edit(plan.id, lambda settings: replace(settings, commands=imported))
    window = user.launch()
    user.read("Commands are waiting for your approval")

    user.choose_from_plan_menu("Commands…")
    QTest.keyClicks(user.control("After each backup", QPlainTextEdit), "echo tidied; false")
    user.click("Add a command")
    QTest.keyClicks(user.control("Command that prints it"), "echo dump")
    assert not user.nameless_controls()
    user.click("Save")
    user.read("needs a short file name")
    user.type("File name", "shop.sql")
    user.click("Save")
    user.wait(lambda: user.front is window)
    typed = replace(
        imported, after="echo tidied; false", outputs=(Output("shop.sql", "echo dump"),)
    )
    assert service.plans.get(plan.id).settings.commands == typed

    user.click("Review commands…")
    listed = user.control("Commands", QPlainTextEdit).toPlainText().splitlines()
    assert (len(listed), listed[0], listed[2]) == (3, "Before each backup", "    touch hidden")
    user.click("Edit or remove…")
    before = user.control("Before each backup", QPlainTextEdit)
    before.selectAll()
    QTest.keyClicks(before, "touch seen")
    user.click("Save")
    user.click("Approve")
    user.read("Your files are not backed up yet")
    user.click("Back up now")
    user.read("Backed up, but a command failed")
    user.click("Details")
    user.click("Log")
    user.wait(lambda: "\ntidied\n" in user.control("Log", QPlainTextEdit).toPlainText())
    assert ((home / "seen").exists(), (home / "hidden").exists()) == (True, False)


def test_a_mass_change_is_looked_at_undone_and_answered(
    user, bridge, service, plan, source, back_up
):
    (source / "letters").mkdir()
    for number in range(200):
        (source / f"letters/{number}").write_text(str(number))
    good = back_up(plan).run.backup_name
    shutil.rmtree(source / "letters")
    back_up(plan)
    back_up(plan)

    shell = WindowController(bridge)
    shell.follow_notice(plan.id, NoticeAction.SHOW_CHANGES)
    user.window = shell.window
    user.read("200 deleted")

    user.open_page("Overview")
    user.read("200 files have disappeared")
    user.click("Restore from before")
    page = user.window.view.page
    user.wait(lambda: page.selection.backup.name == good)
    user.click_row("letters")
    user.wait(page.footer.restore_button.isEnabled)
    page.footer.restore_button.click()
    user.read("200 files")
    user.click("Restore")
    user.wait(lambda: (source / "letters/199").exists() and not service.jobs.active())

    user.open_page("Overview")
    user.click("Show changes")
    user.read("200 deleted")
    assert isinstance(page.browser.pane, ComparePane)

    user.open_page("Overview")
    user.click("That was me")
    user.click("Continue")
    user.read("Your files are backed up")
    assert not service.plans.get(plan.id).pinned


def test_a_number_that_is_still_being_typed_is_saved(user, service, plan):
    window = user.launch()
    user.choose_from_plan_menu("Commands…")
    (minutes,) = user.visible(QSpinBox)
    minutes.setFocus()
    minutes.selectAll()
    QTest.keyClicks(minutes, "240")
    user.click("Save")
    user.wait(lambda: user.front is window)
    assert service.plans.get(plan.id).settings.commands.seconds == 240 * 60
