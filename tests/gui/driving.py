"""Using the window as a person does: by what can be seen and what it says."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QHeaderView,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTableView,
    QTreeView,
    QWidget,
)

from ui.gui.window import MainWindow

PATIENCE = 120_000


class User:
    def __init__(self, qtbot, bridge):
        self._qtbot = qtbot
        self._bridge = bridge
        self.clicks = 0
        self.window = None

    def launch(self):
        self.window = MainWindow(self._bridge)
        self.window.present()
        self.wait(lambda: self.window.feed.loaded)
        return self.window

    def wait(self, condition):
        def check():
            assert condition(), f"The screen says: {self.words()}"

        self._qtbot.waitUntil(check, timeout=PATIENCE)

    def settle(self):
        self.wait(lambda: self._bridge.idle)

    @property
    def front(self):
        return QApplication.activeModalWidget() or self.window

    def visible(self, kind):
        return [one for one in self.front.findChildren(kind) if one.isVisible()]

    def words(self):
        return [one.text() for one in self.visible(QLabel) + self.visible(QAbstractButton)]

    def sees(self, text):
        return any(text in words for words in self.words())

    def read(self, text):
        self.wait(lambda: self.sees(text))

    def control(self, name, kind=QWidget):
        def named():
            return [
                one
                for one in self.visible(kind)
                if name in (one.accessibleName(), (one.property("text") or "").strip())
            ]

        self.wait(named)
        return named()[0]

    def click(self, name):
        self.wait(lambda: self.control(name, QAbstractButton).isEnabled())
        target = self.control(name, QAbstractButton)
        for area in self.visible(QScrollArea):
            area.ensureWidgetVisible(target)
        left_end = target.rect().center()
        left_end.setX(8)
        self.clicks += 1
        QTest.mouseClick(target, Qt.MouseButton.LeftButton, pos=left_end)

    def click_row(self, text):
        def places():
            return [
                (view, view.visualRect(view.model().index(number, 0)).center())
                for view in self.visible(QTreeView) + self.visible(QTableView)
                for number, row in enumerate(cells(view))
                if row[0] == text
            ]

        self.wait(places)
        view, middle = places()[0]
        QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=middle)

    def type(self, name, text, enter=False):
        field = self.control(name, QLineEdit)
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        if enter:
            QTest.keyClick(field, Qt.Key.Key_Return)

    def pick(self, path):
        self.wait(lambda: isinstance(self.front, QFileDialog))
        dialog = self.front
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.wait(lambda: not isinstance(self.front, QFileDialog))

    def open_tab(self, name):
        tabs = self.window.view.tabs
        number = next(n for n in range(tabs.count()) if tabs.tabText(n) == name)
        self.wait(tabs.isVisible)
        QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(number).center())
        return self.window.view.page

    def open_plan(self, name):
        plans = self.window.sidebar.plans
        self.wait(lambda: plans.findItems(name, Qt.MatchFlag.MatchExactly))
        (item,) = plans.findItems(name, Qt.MatchFlag.MatchExactly)
        middle = plans.visualItemRect(item).center()
        QTest.mouseClick(plans.viewport(), Qt.MouseButton.LeftButton, pos=middle)

    def choose_from_plan_menu(self, text):
        (action,) = (one for one in self.window.view.menu.actions() if one.text() == text)
        action.trigger()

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


def cells(table):
    model = table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]
