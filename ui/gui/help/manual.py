"""The manual's window: the topics, a search among them, and the page."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QListWidgetItem, QWidget

from ui.gui.bridge import Bridge
from ui.gui.help.pages import CONTENTS, Topic, topics
from ui.gui.help.reader import Reader
from ui.gui.page_list import LinkList
from ui.gui.sizes import SMALLEST_WINDOW
from ui.gui.widgets.buttons import icon_button
from ui.gui.widgets.fields import text_field
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import column, row
from ui.text.translate import _


class ManualWindow(QWidget):
    def __init__(self, bridge: Bridge, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle(_("Manual"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(parent.size().boundedTo(SMALLEST_WINDOW * 1.25))
        self._topics: list[tuple[Topic, QListWidgetItem]] = []
        self.reader = Reader(bridge)
        self._back = icon_button("chevron-left", _("Back"), self.reader.go_back)
        self._search = text_field(_("Search the manual"), example=_("Search"))
        self._search.setClearButtonEnabled(True)
        self._nothing = hint()
        self._nothing.hide()
        self.list = LinkList(_("Topics"))
        side = QFrame()
        side.setProperty("variant", "sidebar")
        side.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 32)
        layout = column(row(self._back, self._search), self._nothing, self.list, grow=self.list)
        layout.setContentsMargins(8, 10, 6, 6)
        side.setLayout(layout)
        self.setLayout(row(side, self.reader, spacing=0, grow=self.reader))
        self.reader.setFocus()

        self.list.chosen.connect(lambda page: self.reader.open(page, self._search.text().strip()))
        self.reader.turned.connect(self._mark)
        self._search.textChanged.connect(self._filter)
        self._search.returnPressed.connect(self._open_first)
        for keys, action in (
            ("Alt+Left", self.reader.go_back),
            ("Ctrl+F", self._search.setFocus),
            ("Ctrl+W", self.close),
        ):
            QShortcut(QKeySequence(keys), self).activated.connect(action)
        bridge.call(self, topics, self._list_topics)

    def _list_topics(self, found: list[Topic]) -> None:
        with QSignalBlocker(self.list):
            for topic in (Topic(_("Contents"), CONTENTS), *found):
                self._topics.append((topic, self.list.add(topic.title, topic.page)))
        self._filter()
        self._mark()

    def _mark(self) -> None:
        self._back.setEnabled(bool(self.reader.trail))
        with QSignalBlocker(self.list):
            self.list.setCurrentRow(-1)
            for topic, item in self._topics:
                if topic.page and topic.page == self.reader.page:
                    self.list.setCurrentItem(item)
                    self.setWindowTitle(_("{topic} – Manual").format(topic=topic.title))

    def _filter(self) -> None:
        words = self._search.text().casefold().split()
        with QSignalBlocker(self.list):
            for topic, item in self._topics:
                item.setHidden(not all(word in topic.words for word in words))
        is_empty = words and all(item.isHidden() for _topic, item in self._topics)
        self._nothing.say(
            _("No page has these words. The manual is in English.") if is_empty else ""
        )

    def _open_first(self) -> None:
        shown = (topic for topic, item in self._topics if not item.isHidden())
        if first := next(shown, None):
            self.list.chosen.emit(first.page)
