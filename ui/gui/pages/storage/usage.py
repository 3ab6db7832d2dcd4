"""What takes the space in a backup, or in what it added, with a way to exclude it."""

import stat
from dataclasses import dataclass
from functools import partial
from heapq import nlargest

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QStyledItemDelegate, QStyleOptionViewItem

from app.domain.backup import Backup, Usage
from app.domain.paths import parents, split
from app.domain.plan import Role
from app.service import BackupsView
from ui.gui.colours import mix
from ui.gui.pages.files.changes import adding, removing
from ui.gui.pages.restore.breadcrumb import Breadcrumb
from ui.gui.pages.restore.entries import icon_of
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.storage.feed import StorageFeed
from ui.gui.theme import Tone, colour, icon
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import SMALL, ElidedLabel, Label, heading, plain_tooltip
from ui.gui.widgets.layout import Card, add_to, row
from ui.gui.widgets.table import Column, Index, Table
from ui.text import formats
from ui.text.translate import _

MAX_ROWS = 200
_SIZE, _ACTION = 1, 2
_DIGITS_WIDE_FOR_SIZES = 46


@dataclass(frozen=True)
class _Measured:
    backup: Backup
    top: bytes
    folder: bytes
    usage: list[Usage]


class _WithBar(QStyledItemDelegate):
    """Below each name, draws its share of the largest, and its size if that has no column."""

    def __init__(self, table: Table[Usage]) -> None:
        super().__init__(table)
        self._table = table

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        below = option.fontMetrics.height() - 5 if self._table.isColumnHidden(_SIZE) else 4
        return super().sizeHint(option, index) + QSize(0, below)

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if self._table.isColumnHidden(_SIZE):
            option.displayAlignment = Qt.AlignmentFlag.AlignTop

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        values, cell = self._table.values, QRectF(self._table.visualRect(index))
        size, line = values[index.row()].size, cell.adjusted(28, cell.height() - 7, -4, 0)
        painter.save()
        if self._table.isColumnHidden(_SIZE):
            line.setTop(cell.bottom() - option.fontMetrics.height() - 2)
            painter.setPen(colour(Tone.MUTED))
            painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, formats.size(size))
            line.adjust(painter.fontMetrics().horizontalAdvance(formats.size(88.8e6)) + 8, 0, 0, 0)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(mix(colour(Tone.CARD), colour(Tone.ACCENT_FILL), 0.55))
        if width := round(line.width() * size / (values[0].size or 1)):
            painter.drawRoundedRect(QRectF(line.x(), line.center().y() - 1.5, width, 3), 1.5, 1.5)
        painter.restore()


class UsageCard(Card):
    def __init__(self, feed: StorageFeed) -> None:
        super().__init__()
        self.setAccessibleName(_("What takes the space"))
        self._feed, self._query = feed, feed.bridge.latest(self)
        self._backup: Backup | None = None
        self._folder: bytes | None = None
        self._added_only = False
        self._shown_excluded: tuple[bytes, ...] = ()
        self._measured: _Measured | None = None
        self.title = heading()
        self.breadcrumb = Breadcrumb()
        columns = [
            Column(_("Name"), self._name, stretch=True, icon=_icon, tone=self._tone),
            Column[Usage](
                _("Size"),
                lambda it: formats.size(it.size),
                numeric=True,
                tone=lambda _it: Tone.MUTED,
            ),
            Column("", self._action, numeric=True, tone=self._action_tone),
        ]
        self.table = Table(_("What takes the space"), columns)
        self.table.setHeaderHidden(True)
        self.table.setItemDelegateForColumn(0, _WithBar(self.table))
        self.nothing = Label(tone=Tone.MUTED, wrap=True)
        self.nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.table)
        self._stack.addWidget(self.nothing)
        self._stack.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._stack.setMinimumHeight(self.fontMetrics().height() * 6 + 22)
        self.note = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self.scope = link_button("", lambda: self.show_added(not self._added_only))
        self.title.setContentsMargins(6, 4, 6, 2)
        footer = row(self.note, self.scope, grow=self.note)
        footer.setContentsMargins(6, 0, 6, 0)
        self.body.setContentsMargins(10, 8, 10, 8)
        self.body.setSpacing(2)
        add_to(self.body, self.title, self.breadcrumb, self._stack, footer, grow=self._stack)
        notes = _("Sizes are before compression."), _("Excluding affects future backups only.")
        self.title.setToolTip(plain_tooltip(" ".join(notes)))

        self.breadcrumb.opened.connect(self._open)
        self.table.clicked.connect(self._on_click)
        self.table.doubleClicked.connect(self._on_double_click)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        shortcut(self.table, _("Open"), ["Return", "Enter"], self._open_current)
        shortcut(self.table, _("Exclude, or undo that"), ["Ctrl+E"], self._toggle_current)
        shortcut(self, _("Folder above"), ["Backspace", "Alt+Up"], self.breadcrumb.go_up)
        feed.switched.connect(partial(self.show_added, False))
        self._show(None)

    def show_backup(self, backup: Backup | None) -> None:
        if backup != self._backup:
            self._backup = backup
            self._load()
        elif self._excluded != self._shown_excluded:
            self.table.show_values(self.table.values)
        self._shown_excluded = self._excluded

    def show_added(self, added_only: bool) -> None:
        self._added_only = added_only
        self._open(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_narrow = (
            self.width() < self.fontMetrics().horizontalAdvance("0") * _DIGITS_WIDE_FOR_SIZES
        )
        if is_narrow != self.table.isColumnHidden(_SIZE):
            self.table.setColumnHidden(_SIZE, is_narrow)
            self.table.doItemsLayout()
            self.table.show_values(self.table.values)

    def _open(self, folder: bytes | None) -> None:
        self._folder = folder
        self._load()

    def _load(self) -> None:
        feed = self._feed
        if self._backup is None or feed.figures is None:
            self._query.cancel()
            self._backup = None
            self._show(None)
            return
        view = feed.bridge.service.browse.view(feed.plan, feed.repository_id)
        work = partial(_measure, view, self._backup, self._folder, self._added_only)
        # If the backups cannot be read, the page says so once.
        self._query(work, self._show, lambda _problem: self._show(None))

    def _show(self, measured: _Measured | None) -> None:
        self._measured, added = measured, self._added_only
        self.title.setText(_("What this backup added") if added else _("What takes the space"))
        self.scope.setText(_("Show everything") if added else _("Show what it added"))
        self.scope.setVisible(measured is not None)
        self.table.show_values(measured.usage if measured else [])
        self.breadcrumb.setVisible(measured is not None and measured.folder != measured.top)
        self.nothing.setText(
            _("It added nothing here.") if added else _("Nothing takes space here.")
        )
        self._stack.setCurrentWidget(
            self.nothing if measured and not measured.usage else self.table
        )
        self.note.clear()
        if measured:
            sources = [root.path for root in measured.backup.roots]
            self.breadcrumb.show_folder(measured.top, measured.folder, sources)
            self.note.setText(formats.moment(measured.backup.time, self._feed.bridge.service.now()))
            if self.table.hasFocus() and measured.usage and not self.table.selected():
                self.table.select(0)

    def _name(self, item: Usage) -> str:
        folder, name = split(item.path)
        is_in_view = self._measured and folder == self._measured.folder
        return formats.name(name) if is_in_view else formats.place(item.path)

    def _action(self, item: Usage) -> str:
        if not (path := self._excludable(item)):
            return ""
        if self._is_below_excluded(path):
            return _("Excluded")
        return _("Excluded · Undo") if path in self._excluded else _("Exclude")

    def _action_tone(self, item: Usage) -> Tone:
        return Tone.MUTED if self._is_below_excluded(self._excludable(item)) else Tone.ACCENT

    def _tone(self, item: Usage) -> Tone:
        path = self._excludable(item)
        return Tone.FAINT if path in self._excluded or self._is_below_excluded(path) else Tone.TEXT

    @property
    def _excluded(self) -> tuple[bytes, ...]:
        return self._feed.plan.settings.selection.excluded_paths

    def _is_below_excluded(self, path: bytes | None) -> bool:
        return path is not None and any(above in self._excluded for above in parents(path))

    def _excludable(self, item: Usage) -> bytes | None:
        if self._measured is None or self._feed.plan.role is Role.FOREIGN:
            return None
        return self._measured.backup.as_excluded(item.path)

    def _on_click(self, index: Index) -> None:
        if index.column() == _ACTION:
            self._toggle_current()

    def _on_double_click(self, index: Index) -> None:
        if index.column() != _ACTION:
            self._open_current()

    def _open_current(self) -> None:
        for item in self.table.selected():
            if item.is_folder:
                self._open(item.path)

    def _toggle_current(self) -> None:
        bridge = self._feed.bridge
        for path in filter(None, map(self._excludable, self.table.selected())):
            if not self._is_below_excluded(path):
                change = (removing if path in self._excluded else adding)("excluded_paths", [path])
                bridge.save(self, partial(bridge.service.plans.edit, self._feed.plan.id, change))


def _icon(item: Usage) -> QIcon:
    return icon("folder", Tone.ACCENT) if item.is_folder else icon(icon_of(item.path), Tone.MUTED)


def _measure(
    view: BackupsView, backup: Backup, folder: bytes | None, added_only: bool
) -> _Measured:
    top = view.top(backup)
    if not backup.only_leads_to_sources(folder := folder or top):
        return _Measured(backup, top, folder, view.usage(backup, folder, added_only, MAX_ROWS))
    # A source itself cannot be excluded, so what is in all of them is listed together.
    found: list[Usage] = []
    for source in view.sources(backup):
        if stat.S_ISDIR(source.mode):
            found += view.usage(backup, source.path, added_only, MAX_ROWS)
        else:
            beside = view.usage(backup, split(source.path)[0], added_only, MAX_ROWS)
            found += (one for one in beside if one.path == source.path)
    return _Measured(backup, top, top, nlargest(MAX_ROWS, found, key=lambda one: one.size))
