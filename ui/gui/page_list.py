"""A sidebar's list of links, and the one for a plan's pages."""

from PySide6.QtCore import QRect, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from app.domain.plan import Plan
from ui.gui.colours import mix
from ui.gui.navigation import SECTIONS, Page
from ui.gui.theme import Tone, colour, icon
from ui.gui.widgets.table import Index
from ui.text.translate import _

_PAGE = Qt.ItemDataRole.UserRole
_ICON = Qt.ItemDataRole.UserRole + 1
_State = QStyle.StateFlag


class LinkList(QListWidget):
    chosen = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setItemDelegate(_Delegate(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setMouseTracking(True)
        self.currentItemChanged.connect(self._choose)
        # A click on the page that shows leads back to it from a search.
        self.itemClicked.connect(self._choose)

    def add(self, title: str, page: object = None, icon_name: str = "") -> QListWidgetItem:
        """Without a page, it is a heading."""
        item = QListWidgetItem(title, self)
        item.setData(_PAGE, page)
        item.setData(_ICON, icon_name)
        if not page:
            item.setFlags(Qt.ItemFlag.NoItemFlags)
        return item

    def _choose(self, item: QListWidgetItem | None) -> None:
        if item and item.data(_PAGE):
            self.chosen.emit(item.data(_PAGE))


class PageList(LinkList):
    def __init__(self) -> None:
        super().__init__(_("Pages"))
        self.items_by_page: dict[Page, QListWidgetItem] = {}
        for heading, links in SECTIONS.items():
            if heading:
                self.add(heading)
            for link in links:
                self.items_by_page[link.page] = self.add(link.title, link.page, link.icon)

    def full_height(self) -> int:
        return sum(map(self.sizeHintForRow, range(self.count())))

    def set_plan(self, plan: Plan) -> None:
        with QSignalBlocker(self):
            for page, item in self.items_by_page.items():
                item.setHidden(not page.is_offered_for(plan))

    def mark(self, page: Page) -> None:
        with QSignalBlocker(self):
            self.setCurrentItem(self.items_by_page[page])


class _Delegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, option.fontMetrics.height() + (16 if index.data(_PAGE) else 18))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        (_paint_link if index.data(_PAGE) else _paint_heading)(painter, option, index)
        painter.restore()


def _paint_heading(painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
    font = QFont(option.font)
    font.setPointSizeF(option.font.pointSizeF() * 0.8)
    font.setBold(True)
    font.setCapitalization(QFont.Capitalization.AllUppercase)
    painter.setFont(font)
    painter.setPen(colour(Tone.MUTED))
    painter.drawText(option.rect.adjusted(10, 0, 0, -3), Qt.AlignmentFlag.AlignBottom, index.data())


def _paint_link(painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
    area, is_current = option.rect.adjusted(1, 1, -1, -1), _State.State_Selected in option.state
    if is_current or _State.State_MouseOver in option.state:
        tone, share = (Tone.ACCENT_FILL, 0.18) if is_current else (Tone.TEXT, 0.06)
        fill = mix(colour(Tone.SIDEBAR), colour(tone), share)
        by_keyboard = _State.State_HasFocus | _State.State_KeyboardFocusChange
        painter.setPen(colour(Tone.ACCENT) if by_keyboard in option.state else fill)
        painter.setBrush(fill)
        painter.drawRoundedRect(area, 6, 6)
    if icon_name := index.data(_ICON):
        picture = icon(icon_name, Tone.ACCENT if is_current else Tone.MUTED)
        picture.paint(painter, QRect(area.left() + 9, area.center().y() - 7, 16, 16))
    font = QFont(option.font)
    font.setBold(is_current)
    painter.setFont(font)
    painter.setPen(colour(Tone.TEXT))
    line = area.adjusted(34 if icon_name else 9, 0, -4, 0)
    text = painter.fontMetrics().elidedText(index.data(), Qt.TextElideMode.ElideRight, line.width())
    painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, text)
