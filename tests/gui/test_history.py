"""The History page: what its rows name, where it opens, and its menus."""

from dataclasses import replace

from PySide6.QtWidgets import QApplication

from app.domain.run import FileNote, NoteKind, Outcome, RunDetails
from tests.gui.user import cells
from tests.support.files import contents, write
from ui.gui.navigation import Page


def test_rows_name_their_destination_and_files(user, service, driver, source, home, tmp_path):
    write(source, {"SECRET.txt": b"one", "other.txt": b"two"})
    run = driver.create().back_up().run
    driver.restore(source / "SECRET.txt", source / "other.txt", to=tmp_path / "out")
    notes = tuple(FileNote(NoteKind.SKIPPED, path) for path in (b"/etc/shadow", b"/etc/ssl"))
    service.history.add(RunDetails(replace(run, outcome=Outcome.INCOMPLETE, shortfalls=2), notes))
    user.launch()
    history = user.open_page("History")
    assert [row[:3] for row in user.wait(lambda: cells(history.runs))] == [
        ["Backup incomplete", "without shadow and 1 more", "repository"],
        ["Restored", "SECRET.txt and 1 more", "repository"],
        ["Backed up", "2 files", "repository"],
    ]
    assert not [name for name, data in contents(home).items() if b"SECRET" in data]

    user.click_row("/etc/ssl")
    user.choose_from_context_menu(history.details.notes, "Copy path")
    assert QApplication.clipboard().text() == "/etc/ssl"
    user.choose_from_context_menu(history.runs, "Copy details")
    assert "/etc/shadow: Could not be read" in QApplication.clipboard().text()
    user.choose_from_context_menu(history.runs, "Show this backup")
    assert user.window.view.current is Page.FOLDERS

    for job in service.erasing.start(driver.plan, [bytes(source / "SECRET.txt")], False):
        job.wait()
    assert "SECRET" not in repr(service.history.entries(driver.plan.id, 10))


def test_it_opens_on_the_newest_and_keeps_the_place_while_it_is_open(user, service, plan, back_up):
    run = back_up(plan).run
    for _number in range(60):
        service.history.add(RunDetails(run))
    window = user.launch()
    history = user.open_page("History")
    user.wait(lambda: history.runs.values)
    user.click_cell(history.runs, 55)
    bar, chosen = history.runs.verticalScrollBar(), history.runs.selected()
    scrolled = bar.value()
    newest = service.history.add(RunDetails(run)).run
    window.feed.reload()
    user.wait(lambda: history.runs.values[0].run == newest)
    user.settle()
    assert (history.runs.selected(), bar.value()) == (chosen, scrolled)
    assert scrolled

    user.open_page("Overview")
    user.open_page("History")
    user.settle()
    assert (history.runs.selected()[0].run, bar.value()) == (newest, 0)
