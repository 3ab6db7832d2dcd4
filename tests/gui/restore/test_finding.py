"""Search filters, the date picker, Recently deleted, the context menu, and what stops a drag."""

import os
import shutil
from datetime import date

from PySide6.QtCore import QDate, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from app.domain.errors import Reason
from app.domain.period import Period
from tests.gui.user import CTRL, LEFT, loaded_cells
from tests.support.files import fill
from tests.support.privileges import needs_root
from tests.support.shares import dead_share
from ui.gui.pages.restore.date_picker import DatePicker
from ui.gui.pages.restore.filters import PeriodDialog
from ui.text import formats

Key = Qt.Key


def choose_from_chip(user, name, text):
    user.click(name)
    menu = user.wait(QApplication.activePopupWidget)
    assert isinstance(menu, QMenu)
    user.choose_from(menu, text)
    menu.close()


def test_a_pattern_is_narrowed_by_kind_and_by_dates(source, plan, back_up, user):
    fill(source, "trip.jpg", "trip 2019.heic", "trip.pdf", "a trip.jpg")
    os.utime(source / "trip 2019.heic", (1_560_600_000,) * 2)
    back_up(plan)
    user.launch_on_restore_page()

    assert user.search("trip*") == ["trip.jpg", "trip.pdf", "trip 2019.heic"]
    choose_from_chip(user, "Kind", "Pictures")
    user.wait(lambda: loaded_cells(user.table) == ["trip.jpg", "trip 2019.heic"])
    choose_from_chip(user, "Period", "Last 7 days")
    user.wait(lambda: loaded_cells(user.table) == ["trip.jpg"])
    choose_from_chip(user, "Period", "Choose dates…")
    dialog = user.dialog(PeriodDialog)
    dialog.first.setDate(QDate(2019, 12, 31))
    dialog.last.setDate(QDate(2019, 1, 1))
    user.click("Show", dialog)
    user.wait(lambda: loaded_cells(user.table) == ["trip 2019.heic"])
    assert user.browser.pane.modified.value == Period(date(2019, 1, 1), date(2019, 12, 31))
    choose_from_chip(user, "Kind", "Videos")
    user.click("Clear the filters")
    user.wait(lambda: len(loaded_cells(user.table)) == 3)


def test_the_calendar_reaches_a_backup_from_the_keyboard(source, plan, back_up, clock, user):
    fill(source, "file")
    clock.advance(days=-100, hours=12 - clock().astimezone().hour)
    for later in ({"days": 70}, {"hours": 1}, {"days": 2}, {}):
        back_up(plan)
        clock.advance(**later)
    user.launch_on_restore_page()
    selection = user.page.selection

    def open_picker():
        user.window.activateWindow()
        user.wait(QApplication.focusWidget)
        user.key(Key.Key_D, CTRL)
        return user.wait(lambda: user.visible(DatePicker, user.page))[0]

    def press(picker, *keys):
        for key in keys:
            QTest.keyClick(picker.focusWidget(), key)

    picker = open_picker()
    assert not user.nameless_controls()
    press(picker, Key.Key_Left)
    assert picker.caption.text().startswith("No backup on that day")
    press(picker, Key.Key_Left)
    times = [picker.times.item(row).text() for row in range(picker.times.count())]
    assert times == [formats.clock(selection.backups[at].time) for at in (2, 1)]
    press(picker, Key.Key_Return, Key.Key_Down, Key.Key_Return)
    assert (selection.position, picker.isVisible()) == (1, False)

    picker = open_picker()
    user.click_widget(picker.earlier)
    assert picker.calendar.day == selection.backups[0].time.astimezone().date()
    press(picker, Key.Key_Escape)
    assert (selection.position, picker.isVisible()) == (1, False)


def test_a_deleted_file_is_first_until_it_is_restored_and_the_others_say_what_happened(
    driver, source, user
):
    fill(source, "earlier", "photo.jpg", "Thesis/one", "Videos/clip", "Letter to the landlord.txt")
    driver.create(source).add_backup()
    (source / "earlier").unlink()
    (source / "Thesis").rename(source / "Book")
    driver.select(excluded_paths=(bytes(source / "Videos"),))
    driver.add_backup()
    (source / "photo.jpg").unlink()

    user.launch_on_restore_page()
    rows = [user.table.rows_model.display(row) for row in range(user.browser.pane.rows.total)]
    states = {row.cells[0]: (row.cells[2], row.note) for row in rows if row.faded}
    assert states == {
        "Thesis": ("Moved", "→ Book"),
        "Videos": ("Excluded", ""),
        "earlier": ("Deleted today", ""),
        "photo.jpg": ("Deleted recently", ""),
    }
    name = user.table.fontMetrics().horizontalAdvance("Letter to the landlord.txt")
    assert user.table.columnWidth(0) > name + 40
    user.open_page("Changes")
    user.wait(lambda: loaded_cells(user.table, 1) == ["Deleted", "Moved", "Excluded"])

    user.open_page("Recently deleted")
    user.wait(lambda: loaded_cells(user.table) == ["photo.jpg", "earlier"])
    user.select("photo.jpg")
    user.table.setFocus()
    user.key(Key.Key_C, CTRL)
    user.wait(lambda: QApplication.clipboard().text() == str(source / "photo.jpg"))
    next(action for action in user.table.actions() if action.text() == "Restore").trigger()
    user.wait(lambda: loaded_cells(user.table) == ["earlier"])
    assert (source / "photo.jpg").read_text() == "photo.jpg"


@needs_root
def test_recently_deleted_does_not_wait_for_a_disk_that_hangs(driver, source, disk, user):
    mounted = disk(source / "disk")
    fill(source, "lost", "disk/photo")
    driver.create(source).add_backup()
    (source / "lost").unlink()
    mounted.unmount()
    user.launch_on_restore_page()
    with dead_share(source / "disk"):
        user.open_page("Recently deleted")
        user.wait(lambda: loaded_cells(user.table) == ["lost"])
        assert user.browser.pane.note.text().startswith("Still looking")
    user.wait(user.browser.pane.note.isHidden)
    assert loaded_cells(user.table) == ["lost"]


def test_folders_start_at_the_sources_and_skip_what_only_leads_to_them(
    driver, home, tmp_path, user, haypile
):
    fill(home, "notes")
    fill(settings := tmp_path / "far/away/etc", "hosts")
    driver.create(home, settings).add_backup()
    user.launch_on_restore_page()

    assert loaded_cells(user.table) == ["Home", "etc"]
    assert all(text.startswith("Today") for text in loaded_cells(user.table, 2))
    user.enter("etc")
    user.key(Key.Key_Backspace)
    user.wait(lambda: user.selected() == ["etc"])
    assert set(haypile("ls", "Home", "--json").paths) == {bytes(home), bytes(settings)}
    (above,) = haypile("ls", "Home", str(tmp_path / "far"), "--json").json
    assert above["mtime_ns"] is None


def test_a_drag_keeps_the_selection_and_says_why_it_cannot_begin(driver, source, user, tmp_path):
    fill(source, "a", "b", "c")
    driver.create(source).add_backup()
    user.launch_on_restore_page()

    def drag_down():
        viewport, model = user.table.viewport(), user.table.model()
        start = user.table.visualRect(model.index(0, 0)).center()
        QTest.mousePress(viewport, LEFT, pos=start)
        QTest.mouseMove(viewport, start + QPoint(0, 50))
        QTest.mouseRelease(viewport, LEFT, pos=start + QPoint(0, 50))

    user.select("a")
    user.select("b", CTRL)
    user.settle()
    shutil.move(driver.repository, tmp_path / "unplugged")
    drag_down()
    assert user.dialog().problem.reason is Reason.DESTINATION_ABSENT
    assert (user.selected(), driver.service.mounts.current()) == (["a", "b"], [])
