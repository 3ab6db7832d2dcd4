"""A destination's backups, newest first, each with the reason why it stays."""

from collections.abc import Sequence
from datetime import UTC, datetime
from enum import IntEnum

from PySide6.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTreeView

from app.domain.retention import Keep, Verdict
from ui.gui.theme import Tone, colour, icon
from ui.gui.widgets.table import ROOT, Index, selected_rows
from ui.text import formats
from ui.text import schedule as wording
from ui.text.translate import _


class _Section(IntEnum):
    TIME = 0
    VERDICT = 1


class VerdictModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.verdicts: Sequence[Verdict] = ()
        self._now = datetime.now(UTC)

    def replace(self, verdicts: Sequence[Verdict], now: datetime) -> None:
        self.beginResetModel()
        self.verdicts, self._now = verdicts, now
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.verdicts)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(_Section)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        titles = (_("Backup"), _("Why it stays"))
        return titles[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        verdict, is_time = self.verdicts[index.row()], index.column() == _Section.TIME
        if role == Qt.ItemDataRole.DisplayRole:
            if is_time:
                return formats.moment(verdict.backup.time, self._now)
            return wording.verdict(verdict)
        if role == Qt.ItemDataRole.DecorationRole and is_time:
            if Keep.PINNED in verdict.reasons:
                return icon("pin", Tone.ACCENT)
            return icon("check", Tone.GOOD) if verdict.stays else icon("x", Tone.WARNING)
        if role == Qt.ItemDataRole.ForegroundRole and not is_time:
            return colour(Tone.MUTED if verdict.stays else Tone.WARNING)
        return None


class VerdictList(QTreeView):
    def __init__(self) -> None:
        super().__init__()
        self.rows = VerdictModel()
        self.rows.setParent(self)
        self.setModel(self.rows)
        self.setAccessibleName(_("Backups, and why each one stays"))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setAllColumnsShowFocus(True)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setSectionsMovable(False)
        self.header().setResizeContentsPrecision(100)
        self.header().setSectionResizeMode(_Section.TIME, QHeaderView.ResizeMode.ResizeToContents)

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
                selection.select(self.rows.index(row, 0), self.rows.index(row, _Section.VERDICT))
            if verdict.backup.name == current_name:
                self.selectionModel().setCurrentIndex(self.rows.index(row, 0), flags.NoUpdate)
        self.selectionModel().select(selection, flags.Select)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)
