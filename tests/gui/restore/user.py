"""Someone at the real window, who sees only what is shown and whose clicks are counted."""

import time

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QFileDialog, QLineEdit

from ui.gui.plan_view import Tab

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
CTRL = Qt.KeyboardModifier.ControlModifier
ALT = Qt.KeyboardModifier.AltModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        pause(4)
    return found


def cells(table, column=0):
    """What the table has at hand, as it is worded."""
    model = table.rows_model
    looks = map(model.look, range(model.rows.total))
    return [look.cells[column] for look in looks if look]


class User:
    def __init__(self, window):
        self.window = window
        self.bridge = window._bridge
        self.clicks = 0
        self.window.show()
        self.window.activateWindow()
        until(lambda: self.window.view.isVisible() and self.window.isActiveWindow())

    @property
    def page(self):
        return self.window.view.page

    @property
    def browser(self):
        return self.page.browser

    @property
    def table(self):
        return self.browser.pane.table

    def settle(self):
        until(lambda: self.bridge.idle)

    def go_to_tab(self, tab):
        tabs = self.window.view.tabs
        self.click(tabs, tabs.tabRect(tab).center())

    def open_page(self):
        self.go_to_tab(Tab.RESTORE)
        until(lambda: self.page.shelf.loaded and self.page.browser.search.hasFocus())
        self.settle()

    def click(self, widget, at=None, modifier=PLAIN):
        assert widget.isVisible()
        assert widget.isEnabled()
        self.clicks += 1
        QTest.mouseClick(widget, LEFT, modifier, at or widget.rect().center())

    def press(self, text, within=None):
        def find():
            buttons = (within or self.window).findChildren(QAbstractButton)
            usable = (one for one in buttons if one.isVisible() and one.isEnabled())
            return next(
                (one for one in usable if one.text().replace("&", "").startswith(text)), None
            )

        button = until(find)
        self.click(button, QPoint(8, button.height() // 2))

    def click_cell(self, table, row, column=0, modifier=PLAIN):
        index = table.model().index(row, column)
        table.scrollTo(index)
        self.click(table.viewport(), table.visualRect(index).center(), modifier)

    def select(self, name, modifier=PLAIN):
        until(lambda: name in cells(self.table))
        self.click_cell(self.table, cells(self.table).index(name), 0, modifier)

    def enter(self, name):
        self.select(name)
        self.key(Qt.Key.Key_Return)
        until(lambda: self.browser.pane.breadcrumb.current.text() == name)

    def selected(self):
        model = self.table.rows_model
        return [model.look(row).cells[0] for span in self.table.spans() for row in span]

    def key(self, key, modifier=PLAIN):
        QTest.keyClick(QApplication.focusWidget(), key, modifier)

    def type(self, text):
        for character in text:
            QTest.sendKeyEvent(
                QTest.KeyAction.Click, QApplication.focusWidget(), Qt.Key.Key_A, character, PLAIN
            )

    def search(self, text):
        self.key(Qt.Key.Key_F, CTRL)
        self.browser.search.selectAll()
        self.type(text)
        self.settle()
        return cells(self.table)

    def dialog(self, kind=QDialog):
        return until(lambda: [one for one in self.window.findChildren(kind) if one.isVisible()])[-1]

    def choose_folder(self, folder):
        chooser = self.dialog(QFileDialog)
        chooser.findChild(QLineEdit, "fileNameEdit").setText(str(folder))
        chooser.accept()

    def report(self):
        restoring = self.page.restoring
        until(lambda: restoring.job is None and restoring.report.isVisible())
        return restoring.report.label.text()

    def close_report(self):
        self.page.restoring.report.hide()
