import os

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible, QImage
from PySide6.QtWidgets import QApplication, QWidget

from tests.gui.user import ALT, CTRL, SHIFT, changed_lines, loaded_cells
from tests.support.files import write_file
from ui.gui.pages.restore.rows import PAGE


def test_the_timeline_keeps_the_folder_and_the_selection(source, plan, back_up, user):
    write_file(source / "Docs/big.txt", b"x" * 3000)
    gone = write_file(source / "Docs/gone.txt", b"x" * 20)
    write_file(source / "Docs/Sub/inner.txt", b"x" * 500)
    back_up(plan)
    gone.unlink()
    write_file(source / "Docs/added.txt", b"x")
    write_file(source / "Docs/big.txt", b"x" * 4000)
    write_file(source / "Later/file", b"x")
    back_up(plan)

    user.launch_on_restore_page()
    folders, bar = user.browser.folders, user.browser.timeline_bar
    user.enter("Docs")
    assert loaded_cells(user.table) == ["Sub", "added.txt", "big.txt", "gone.txt"]
    assert loaded_cells(user.table, 1) == ["500 bytes", "1 byte", "4 kB", "20 bytes"]
    assert loaded_cells(user.table, 2)[3].startswith("Deleted")
    user.select("added.txt")
    user.select("big.txt", CTRL)
    user.wait(lambda: user.page.footer.what.text() == "2 items selected, 4 kB")

    user.click_widget(bar.timeline, QPoint(round(bar.timeline.x_of(0)), 10))
    user.wait(lambda: loaded_cells(user.table, 1) == ["500 bytes", "3 kB", "20 bytes"])
    assert (user.selected(), bar.position_label.text()) == (["big.txt"], "Backup 1 of 2")
    assert any(bar.moment.text().startswith(text) for _x, text in bar.timeline.dates().values())
    user.key(Qt.Key.Key_Right)
    user.wait(lambda: user.selected() == ["added.txt", "big.txt"])

    header = user.table.horizontalHeader()
    user.click_widget(header.viewport(), QPoint(header.sectionViewportPosition(1) + 20, 8))
    user.wait(lambda: loaded_cells(user.table) == ["Sub", "big.txt", "gone.txt", "added.txt"])
    assert user.selected() == ["big.txt", "added.txt"]
    user.click("Show deleted")
    user.wait(lambda: loaded_cells(user.table) == ["Sub", "big.txt", "added.txt"])

    user.table.setFocus()
    user.key(Qt.Key.Key_Backspace)
    user.wait(lambda: user.selected() == ["Docs"])
    user.enter("Later")
    user.key(Qt.Key.Key_Left, ALT)
    user.wait(folders.empty.isVisible)
    assert folders.empty.title.text() == "This folder is not in this backup"
    assert not user.page.footer.restore_button.isEnabled()
    user.type_keys("inner")
    user.wait(lambda: loaded_cells(user.table) == ["inner.txt"])
    user.key(Qt.Key.Key_Escape)
    assert user.browser.pane is folders


def test_a_long_folder_is_read_by_pages_and_select_all_means_all(source, plan, back_up, user):
    count = 3 * PAGE + 50
    for number in range(count):
        write_file(source / f"Many/{number:04}", b"12")
    back_up(plan)

    user.launch_on_restore_page()
    user.enter("Many")
    assert len(loaded_cells(user.table)) < count
    user.key(Qt.Key.Key_A, CTRL)
    user.wait(lambda: user.page.footer.what.text() == f"{count} items selected, 1.3 kB")
    picked = {os.path.basename(pick.path) for pick in user.page.footer.choice.picks()}
    assert picked == set(os.listdir(os.fsencode(source / "Many")))

    user.key(Qt.Key.Key_End)
    user.key(Qt.Key.Key_Up, SHIFT)
    user.wait(lambda: f"{count - 1:04}" in loaded_cells(user.table))
    assert user.selected() == [f"{count - 2:04}", f"{count - 1:04}"]
    user.key(Qt.Key.Key_Home)
    user.browser.folders.sort_by(0)
    user.wait(lambda: user.table.spans() == [range(count - 1, count)])
    user.wait(lambda: user.page.footer.what.text().startswith("0000 ·"))


def test_previews_show_each_version_and_comparing_shows_its_lines(source, plan, back_up, user):
    notes = write_file(source / "notes.txt", b"one\n<b>two</b>\nthree\n")
    removed = write_file(source / "removed.txt", b"bye")
    picture = QImage(40, 30, QImage.Format.Format_RGB32)
    picture.fill(0x00FF00)
    assert picture.save(str(source / "green.png"))
    back_up(plan)
    notes.write_bytes(b"one\n2\nthree\n")
    removed.unlink()
    write_file(source / "new.txt", b"hello")
    back_up(plan)
    notes.write_bytes(b"one\n2\nthree\nfour\n")

    user.launch_on_restore_page()
    versions = user.browser.versions
    user.select("green.png")
    user.wait(versions.preview.picture.isVisible)
    assert versions.preview.picture.image.pixelColor(3, 3).name() == "#00ff00"
    user.select("notes.txt")
    user.wait(lambda: versions.table.rows_model.rows.total == 2)
    assert versions.table.spans() == [range(1)]
    user.click_cell(versions.table, 1)
    user.wait(versions.preview.text.isVisible)
    assert versions.preview.text.toPlainText() == "one\n<b>two</b>\nthree"

    user.open_page("Changes")
    compare = user.browser.pane
    user.wait(lambda: loaded_cells(user.table) == ["new.txt", "notes.txt", "removed.txt"])
    assert loaded_cells(user.table, 1) == ["Added", "Changed", "Deleted"]
    user.read("1 added (5 bytes) · 1 changed (12 bytes) · 1 deleted (3 bytes)")
    user.select("notes.txt")
    lines = compare.side.preview.diff
    user.wait(lines.isVisible)
    assert changed_lines(lines) == ["− <b>two</b>", "+ 2"]

    compare.other.setFocus()
    user.key(Qt.Key.Key_Down)
    user.wait(lambda: loaded_cells(user.table) == ["notes.txt"])
    user.wait(lambda: lines.isVisible() and changed_lines(lines) == ["+ four"])


def test_keys_lead_from_the_sidebar_to_the_search_box(source, plan, back_up, user):
    write_file(source / "a.txt", b"text")
    back_up(plan)
    sidebar = user.launch().sidebar.pages
    user.wait(sidebar.hasFocus)
    user.key(Qt.Key.Key_2, Qt.KeyboardModifier.AltModifier)
    user.wait(user.browser.search.hasFocus)

    sidebar.setFocus()
    user.key(Qt.Key.Key_F, CTRL)
    assert user.browser.search.hasFocus()


def test_tab_from_the_sidebar_enters_each_page_at_the_search_box(source, plan, back_up, user):
    write_file(source / "a.txt", b"text")
    back_up(plan)
    user.launch_on_restore_page()
    for page in ("Folders", "Photos", "Recently deleted", "Changes"):
        user.open_page(page)
        user.settle()
        user.window.sidebar.pages.setFocus()
        while not user.page.isAncestorOf(QApplication.focusWidget()):
            user.key(Qt.Key.Key_Tab)
        assert QApplication.focusWidget() is user.browser.search, page


def test_tab_reaches_every_control_in_reading_order_and_each_has_a_name(
    source, plan, back_up, user
):
    write_file(source / "a.txt", b"text")
    back_up(plan)
    user.launch_on_restore_page()
    user.key(Qt.Key.Key_Down)
    user.wait(user.browser.versions.table.isVisible)
    user.settle()
    user.key(Qt.Key.Key_F, CTRL)
    names = []
    while user.page.isAncestorOf(QApplication.focusWidget()):
        control = QAccessible.queryAccessibleInterface(QApplication.focusWidget())
        names.append(control.text(QAccessible.Text.Name))
        user.key(Qt.Key.Key_Tab)
    assert [name for name in names if name != "Preview"] == [
        "Search all backups",
        "Open in file manager",
        "Timeline of backups",
        "Go to a date",
        "Show deleted",
        "Show as a grid",
        "Files in the backup",
        "Width of the panes",
        "Versions",
        "Open a copy",
        "What changed?",
        "Restore to…",
        "Restore",
    ]
    for control in user.page.findChildren(QWidget):
        if control.focusPolicy() & Qt.FocusPolicy.TabFocus and control.window() is user.window:
            named = QAccessible.queryAccessibleInterface(control).text(QAccessible.Text.Name)
            assert named or not control.isVisibleTo(control.parentWidget()), control
