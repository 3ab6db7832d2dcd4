from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox

from tests.gui.user import cells
from tests.support.files import write
from ui.gui.window import MainWindow


def test_the_advice_is_taken_and_the_history_says_where_the_time_went(
    user, service, plan, source, back_up
):
    write(source, {"notes": b"the same old words " * 50_000})
    service.plans.edit(plan.id, lambda settings: replace(settings, compression="none"))
    user.launch()
    user.open_page("Files to back up")
    user.click("Advanced")
    user.read("950 kB")
    user.click("Compare on my files…")
    user.read("Smaller (zstd-10)")
    user.click(next(words for words in user.words() if words.startswith("Use “")))
    QTest.keyClick(user.control("Pace", QComboBox), Qt.Key_Down)
    user.settle()

    plan = service.plans.get(plan.id)
    assert plan.settings.gentle
    assert back_up(plan).run.totals.added < 10_000
    history = user.open_page("History")
    user.click("Log")
    assert "Writing to the destination: " in history.details.log.toPlainText()


def test_a_file_managers_action_leads_to_the_files_versions(user, plan, source, back_up, tmp_path):
    for text in (b"first", b"second draft"):
        write(source, {"letters/a & b.txt": text, "letters/other": b""})
        back_up(plan)
    (tmp_path / "shortcut").symlink_to(source)
    # As at a first launch, the file is asked for before the window has loaded anything.
    window = user.window = MainWindow(user.bridge)
    window.show_file(bytes(tmp_path / "shortcut/letters/a & b.txt"))
    user.settle()
    window.present()
    user.wait(lambda: user.sees("a & b.txt") and len(cells(user.browser.versions.table)) == 2)
    assert window.focusWidget() is user.table

    user.open_page("Overview")
    window.show_file(bytes(source / "letters/other"))
    user.read("other · ")
    assert window.focusWidget() is user.table

    window.show_file(bytes(tmp_path / "elsewhere"))
    user.read("No plan backs up")


def test_the_about_box_has_the_versions_and_copies_them(user, plan):
    user.launch()
    user.choose_from_help_menu("About")
    user.read("1.4.5")
    user.click("Copy details")
    assert "Borg: 1.4.5" in QApplication.clipboard().text()
