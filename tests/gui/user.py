"""Using the window as a person does: by what can be seen and what it says."""

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QHeaderView,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTableView,
    QTreeView,
    QWidget,
)

from tests.support.waiting import wait_for
from ui.gui.sizes import SMALLEST_WINDOW
from ui.gui.window import MainWindow

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
CTRL = Qt.KeyboardModifier.ControlModifier
ALT = Qt.KeyboardModifier.AltModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


def handle_events(seconds):
    """Runs Qt's event loop. Pass it as `pause` to `wait_for`."""
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


class User:
    """Finds controls by their names, waits for them to show, and counts the clicks."""

    def __init__(self, bridge, window=None):
        self.bridge, self.window = bridge, window
        self.clicks = 0

    def launch(self, size=SMALLEST_WINDOW):
        """With None for the size, the window chooses."""
        self.window = MainWindow(self.bridge)
        self.window.present()
        self.wait(lambda: self.window.feed.loaded)
        if size:
            self.window.resize(size)
        return self.window

    def wait(self, condition):
        """Returns the condition's first true value."""
        return wait_for(condition, lambda: f"The screen says: {self.words()}", pause=handle_events)

    def settle(self):
        self.wait(lambda: self.bridge.idle)

    @property
    def front(self):
        return QApplication.activeModalWidget() or self.window

    def visible(self, kind, within=None):
        parent = within or self.front
        return [one for one in parent.findChildren(kind) if one.isVisible()] if parent else []

    def words(self):
        shown = self.visible(QLabel) + self.visible(QAbstractButton)
        return [one.text().replace("\N{NO-BREAK SPACE}", " ") for one in shown]

    def sees(self, text):
        return any(text.replace("\N{NO-BREAK SPACE}", " ") in words for words in self.words())

    def read(self, text):
        self.wait(lambda: self.sees(text))

    def named(self, name, kind=QWidget, within=None):
        return [
            one
            for one in self.visible(kind, within)
            if name in (one.accessibleName(), (one.property("text") or "").strip())
        ]

    def control(self, name, kind=QWidget):
        return self.wait(lambda: self.named(name, kind))[0]

    def dialog(self, kind=QDialog):
        return self.wait(lambda: self.visible(kind, self.window))[-1]

    def click(self, name, within=None):
        def enabled():
            return [one for one in self.named(name, QAbstractButton, within) if one.isEnabled()]

        button = self.wait(enabled)[0]
        for area in self.visible(QScrollArea):
            area.ensureWidgetVisible(button)
        # A check box may be wider than the part of it that takes clicks.
        self.click_widget(button, QPoint(8, button.rect().center().y()))

    def click_widget(self, widget, at=None, modifier=PLAIN):
        assert widget.isVisible()
        assert widget.isEnabled()
        self.clicks += 1
        QTest.mouseClick(widget, LEFT, modifier, at or widget.rect().center())

    def click_cell(self, table, row, column=0, modifier=PLAIN):
        index = table.model().index(row, column)
        table.scrollTo(index)
        self.click_widget(table.viewport(), table.visualRect(index).center(), modifier)

    def click_row(self, text):
        def places():
            return [
                (view, view.visualRect(view.model().index(number, 0)).center())
                for view in self.visible(QTreeView) + self.visible(QTableView)
                for number, row in enumerate(cells(view))
                if row[0] == text
            ]

        view, middle = self.wait(places)[0]
        QTest.mouseClick(view.viewport(), LEFT, pos=middle)

    def type(self, name, text, enter=False):
        field = self.control(name, QLineEdit)
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        if enter:
            QTest.keyClick(field, Qt.Key.Key_Return)

    def choose(self, name, text):
        """Picks the entry of a drop-down list that begins with the text."""
        box = self.control(name, QComboBox)
        self.wait(lambda: box.findText(text, Qt.MatchFlag.MatchStartsWith) >= 0)
        box.setCurrentIndex(index := box.findText(text, Qt.MatchFlag.MatchStartsWith))
        box.activated.emit(index)

    def key(self, key, modifier=PLAIN):
        QTest.keyClick(QApplication.focusWidget(), key, modifier)

    def type_keys(self, text):
        """Types into whatever has the focus."""
        for character in text:
            QTest.sendKeyEvent(
                QTest.KeyAction.Click, QApplication.focusWidget(), Qt.Key.Key_A, character, PLAIN
            )

    def pick(self, path):
        self.wait(lambda: isinstance(self.front, QFileDialog))
        dialog = self.front
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.wait(lambda: not isinstance(self.front, QFileDialog))

    def open_page(self, name):
        pages = self.window.sidebar.pages
        (item,) = (one for one in pages.items_by_page.values() if one.text() == name)
        self.wait(pages.isVisible)
        self.click_widget(pages.viewport(), pages.visualItemRect(item).center())
        return self.window.view.page

    def offered_by(self, menu):
        menu.aboutToShow.emit()
        return {one.text().partition("\t")[0]: one for one in menu.actions() if one.text()}

    def choose_from(self, menu, text):
        """Two clicks: one opens the menu."""
        self.wait(lambda: text in self.offered_by(menu))
        self.clicks += 2
        self.offered_by(menu)[text].trigger()

    def choose_from_context_menu(self, widget, text):
        target = widget.viewport() if isinstance(widget, QAbstractItemView) else widget
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(5, 5), QPoint(5, 5))
        QApplication.sendEvent(target, event)
        menu = self.wait(QApplication.activePopupWidget)
        self.choose_from(menu, text)
        menu.close()

    def open_plan(self, name):
        sidebar = self.window.sidebar
        self.wait(sidebar.isVisible)
        if sidebar.plan_button.name.text() != name:
            self.choose_from(sidebar.plan_menu, name.replace("&", "&&"))

    def choose_from_plan_menu(self, text):
        self.choose_from(self.window.sidebar.plan_menu, text)

    def check_destination(self, kind="Quick check"):
        """Ends on the overview, which reports the result."""
        self.open_page("Destinations")
        self.click("Check…")
        self.click(kind)
        self.click("Check")
        self.open_page("Overview")

    def choose_from_help_menu(self, text):
        self.choose_from(self.window.sidebar.more_menu, text)

    def nameless_controls(self):
        """What a screen reader could not announce."""
        kinds = (QAbstractButton, QLineEdit, QComboBox, QAbstractSpinBox, QAbstractItemView)
        return [
            one
            for kind in kinds
            for one in self.visible(kind)
            if not isinstance(one, QHeaderView)
            and not isinstance(one.parent(), QAbstractSpinBox | QLineEdit)
            and not (one.accessibleName() or (kind is QAbstractButton and one.text()))
        ]

    # The restore page

    @property
    def page(self):
        return self.window.view.page

    @property
    def browser(self):
        return self.page.browser

    @property
    def table(self):
        return self.browser.pane.table

    def launch_on_restore_page(self):
        self.launch()
        self.open_restore_page()

    def open_restore_page(self):
        self.wait(lambda: self.window.view.isVisible() and self.window.isActiveWindow())
        self.open_page("Folders")
        self.wait(lambda: self.page.selection.loaded and self.browser.search.hasFocus())
        self.settle()

    def select(self, name, modifier=PLAIN):
        self.wait(lambda: name in loaded_cells(self.table))
        self.click_cell(self.table, loaded_cells(self.table).index(name), 0, modifier)

    def enter(self, name):
        self.select(name)
        self.key(Qt.Key.Key_Return)
        self.wait(lambda: self.browser.pane.breadcrumb.current.text() == name)

    def thumbnails(self):
        """Of the tiles in view. None for those that have none."""
        pane = self.browser.pane
        entries = map(pane.rows.loaded_item, pane.table.rows_in_view())
        return [entry and pane.thumbnails.image(entry) for entry in entries]

    def see_thumbnails(self):
        self.wait(lambda: self.thumbnails() and all(self.thumbnails()))

    def selected(self):
        model = self.table.rows_model
        return [model.display(row).cells[0] for span in self.table.spans() for row in span]

    def search(self, text):
        self.key(Qt.Key.Key_F, CTRL)
        self.browser.search.selectAll()
        self.type_keys(text)
        self.settle()
        return loaded_cells(self.table)

    def report(self):
        restoring = self.page.restoring
        self.wait(lambda: restoring.job is None and restoring.report.isVisible())
        return restoring.report.label.text()

    def close_report(self):
        self.page.restoring.report.hide()


def loaded_cells(table, column=0):
    """The texts in one column of a restore page's table, for the rows that it has loaded."""
    model = table.rows_model
    looks = map(model.display, range(model.rows.total))
    return [look.cells[column] for look in looks if look]


def changed_lines(view):
    return [f"{cell.sign} {cell.text}" for row in view.cells for cell in row if cell.sign]


def cells(table):
    """The texts of a table, row by row."""
    model = table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]
