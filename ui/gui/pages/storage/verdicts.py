"""A destination's backups, newest first: why each stays, what it alone holds, and its tick."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime
from enum import IntEnum

from babel import dates
from PySide6.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTreeView

from app.domain.retention import Keep, Verdict
from ui.gui.theme import Tone, colour, icon
from ui.gui.widgets.labels import plain_tooltip
from ui.gui.widgets.table import ROOT, Index, selected_rows
from ui.text import formats
from ui.text import schedule as wording
from ui.text.translate import _, text_locale

_Role = Qt.ItemDataRole
_PADDING = 18


class _Section(IntEnum):
    TIME = 0
    VERDICT = 1
    SIZE = 2


class VerdictModel(QAbstractTableModel):
    ticked = Signal(str, bool)

    def __init__(self) -> None:
        super().__init__()
        self.verdicts: Sequence[Verdict] = ()
        self.alone: dict[str, int] = {}
        self.ticks: Collection[str] | None = None
        """None where no backup can be removed."""
        self.size_title = _("Only in this one")
        self._now = datetime.now(UTC)
        self._on_day: Counter[date] = Counter()

    def replace(self, verdicts: Sequence[Verdict], now: datetime) -> None:
        self.beginResetModel()
        self.verdicts, self._now = verdicts, now
        self._on_day = Counter(each.backup.time.astimezone().date() for each in verdicts)
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.verdicts)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(_Section)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        if role == _Role.DisplayRole:
            return (_("Backup"), _("Why it stays"), self.size_title)[section]
        if role == _Role.ToolTipRole and section == _Section.SIZE:
            return _("What only this backup holds. Removing several can free more than their sum.")
        return _alignment(section) if role == _Role.TextAlignmentRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return flags | Qt.ItemFlag.ItemIsUserCheckable if self._has_box(index) else flags

    def setData(self, index: Index, value: object, role: int = 0) -> bool:
        if role == _Role.CheckStateRole:
            is_ticked = Qt.CheckState(value) is Qt.CheckState.Checked
            self.ticked.emit(self.verdicts[index.row()].backup.name, is_ticked)
        return role == _Role.CheckStateRole

    def data(self, index: Index, role: int = _Role.DisplayRole) -> object:
        verdict, section = self.verdicts[index.row()], index.column()
        match role:
            case _Role.DisplayRole:
                return self._text(verdict, section)
            case _Role.ToolTipRole if section == _Section.VERDICT:
                return plain_tooltip(wording.verdict(verdict))
            case _Role.CheckStateRole if self._has_box(index):
                is_ticked = verdict.backup.name in (self.ticks or ())
                return Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked
            case _Role.DecorationRole if section == _Section.TIME and not self._has_box(index):
                is_pinned = Keep.PINNED in verdict.reasons
                return icon("pin", Tone.ACCENT) if is_pinned else icon("lock", Tone.FAINT)
            case _Role.ForegroundRole if section != _Section.TIME:
                goes = section == _Section.VERDICT and not verdict.stays
                return colour(Tone.WARNING if goes else Tone.MUTED)
            case _Role.TextAlignmentRole:
                return _alignment(section)
        return None

    def _has_box(self, index: Index) -> bool:
        is_first = index.isValid() and index.column() == _Section.TIME
        return is_first and self.ticks is not None and not self.verdicts[index.row()].protected

    def _text(self, verdict: Verdict, section: int) -> str:
        time = verdict.backup.time
        if section == _Section.VERDICT:
            return wording.verdict(verdict)
        if section == _Section.SIZE:
            size = self.alone.get(verdict.backup.name)
            return "" if size is None else formats.size(size)
        age = (self._now.astimezone().date() - time.astimezone().date()).days
        if 1 < age < 7:
            weekday = dates.format_date(time.astimezone(), "EEE", locale=text_locale())
            return _("{day} {time}").format(day=weekday, time=formats.clock(time))
        if age <= 1 or self._on_day[time.astimezone().date()] > 1:
            return formats.moment(time, self._now)
        return formats.day(time, self._now)


def _alignment(section: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if section == _Section.SIZE else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


class VerdictList(QTreeView):
    def __init__(self) -> None:
        super().__init__(rootIsDecorated=False, uniformRowHeights=True, allColumnsShowFocus=True)
        self.rows = VerdictModel()
        self.rows.setParent(self)
        self.setModel(self.rows)
        self.setAccessibleName(_("Backups, and why each one stays"))
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        header = self.header()
        header.setSectionsMovable(False)
        header.setStretchLastSection(False)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setResizeContentsPrecision(40)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(_Section.VERDICT, QHeaderView.ResizeMode.Stretch)

    def chosen(self) -> list[Verdict]:
        return [self.rows.verdicts[row] for row in selected_rows(self)]

    def show_verdicts(self, oldest_first: Sequence[Verdict], now: datetime) -> None:
        """The same backups stay selected and in view, even when others come or go."""
        names = {verdict.backup.name for verdict in self.chosen()}
        current = self.currentIndex()
        current_name = self.rows.verdicts[current.row()].backup.name if current.isValid() else None
        scrolled = self.verticalScrollBar().value()
        self.rows.replace(oldest_first[::-1], now)
        selection, flags = QItemSelection(), QItemSelectionModel.SelectionFlag
        for row, verdict in enumerate(self.rows.verdicts):
            if verdict.backup.name in names:
                selection.select(self.rows.index(row, 0), self.rows.index(row, _Section.SIZE))
            if verdict.backup.name == current_name:
                self.selectionModel().setCurrentIndex(self.rows.index(row, 0), flags.NoUpdate)
        self.selectionModel().select(selection, flags.Select)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)
        self.setColumnWidth(_Section.TIME, self.sizeHintForColumn(_Section.TIME) + 6)
        self._fit_sizes()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_sizes()

    def _fit_sizes(self) -> None:
        """In a narrow list, their title gives way to the reasons."""
        width = self.fontMetrics().horizontalAdvance
        room = self.viewport().width() - self.columnWidth(_Section.TIME)
        title = _("Only in this one")
        if room < width(title + _("Has a deleted file")) + 2 * _PADDING:
            title = _("Its own")
        self.rows.size_title = title
        self.setColumnWidth(
            _Section.SIZE, max(width(title), width(formats.size(88.8e6))) + _PADDING
        )
        self.header().viewport().update()

    def select(self, name: str) -> None:
        flags = QItemSelectionModel.SelectionFlag
        self.selectionModel().setCurrentIndex(
            self.index_of(name), flags.ClearAndSelect | flags.Rows
        )

    def index_of(self, name: str) -> Index:
        names = [verdict.backup.name for verdict in self.rows.verdicts]
        return self.rows.index(names.index(name), 0)
