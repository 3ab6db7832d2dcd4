"""The dated timeline: a tick for each backup, oldest on the left."""

from collections.abc import Sequence
from datetime import datetime

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider, QToolTip, QWidget

from app.domain.backup import Backup
from ui.gui.pages.restore.date_picker import DatePicker
from ui.gui.pages.restore.filters import DropDownChip
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.theme import Tone, colour
from ui.gui.widgets.buttons import icon_button
from ui.gui.widgets.labels import SMALL, Label, plain_tooltip
from ui.gui.widgets.layout import column, row
from ui.text import formats
from ui.text.translate import _

_EDGE = 8
_TRACK = 24
_TICK_GAP = 4
_LABEL_GAP = 16


class TimelineSlider(QSlider):
    """A slider, so that keys, the wheel and screen readers know what to do with it."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(_("Timeline of backups"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._backups: Sequence[Backup] = ()
        self._now: datetime

    def show_backups(self, backups: Sequence[Backup], position: int, now: datetime) -> None:
        self._backups, self._now = backups, now
        self.blockSignals(True)
        self.setRange(0, max(0, len(backups) - 1))
        self.setValue(position)
        self.blockSignals(False)
        self.update()

    def x_of(self, position: int) -> float:
        share = position / self.maximum() if self.maximum() else 1
        return _EDGE + share * (self.width() - 2 * _EDGE)

    def dates(self) -> dict[int, tuple[float, str]]:
        """Labels and where they start, by position: each day at its first backup, where it fits."""
        metrics = QFontMetrics(self._small_font())
        days = [backup.time.astimezone().date() for backup in self._backups]
        one_day = len(set(days)) == 1
        label_of = formats.moment if one_day else formats.day
        labels: dict[int, tuple[float, str]] = {}
        free_until, later = float(self.width()), ""
        for position in reversed(range(len(days))):
            starts_day = position == 0 or days[position] != days[position - 1]
            if self.x_of(position) > free_until or not (starts_day or one_day):
                continue
            text = label_of(self._backups[position].time, self._now)
            width = metrics.horizontalAdvance(text)
            start = max(0, min(self.x_of(position) - width / 2, self.width() - width))
            if start + width <= free_until and text != later:
                labels[position] = (start, text)
                free_until, later = start - _LABEL_GAP, text
        return labels

    def sizeHint(self) -> QSize:
        return QSize(200, _TRACK + QFontMetrics(self._small_font()).height())

    def minimumSizeHint(self) -> QSize:
        return QSize(80, self.sizeHint().height())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._backups:
            backup = self._backups[self._position_at(event.x())]
            text = plain_tooltip(formats.moment(backup.time, self._now))
            QToolTip.showText(event.globalPos(), text, self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.setValue(self._position_at(event.position().x()))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(
                QRectF(_EDGE, _TRACK / 2, self.width() - 2 * _EDGE, 1), colour(Tone.BORDER)
            )
            plain, warning = colour(Tone.FAINT), colour(Tone.WARNING)
            free_from, dates = 0.0, self.dates()
            for position, backup in enumerate(self._backups):
                x = round(self.x_of(position))
                if x >= free_from or position in dates or not backup.complete:
                    tick = QRectF(x - 1, 7, 2, _TRACK - (7 if position in dates else 13))
                    painter.fillRect(tick, plain if backup.complete else warning)
                    free_from = x + _TICK_GAP
            painter.setFont(self._small_font())
            painter.setPen(colour(Tone.MUTED))
            for start, text in dates.values():
                painter.drawText(round(start), _TRACK + painter.fontMetrics().ascent(), text)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(colour(Tone.TEXT if self.hasFocus() else Tone.ACCENT_FILL))
            painter.setBrush(colour(Tone.ACCENT_FILL))
            painter.drawRoundedRect(QRectF(self.x_of(self.value()) - 4.5, 1.5, 9, _TRACK - 3), 3, 3)

    def _position_at(self, x: float) -> int:
        share = (x - _EDGE) / (self.width() - 2 * _EDGE)
        return min(max(round(share * self.maximum()), 0), self.maximum())

    def _small_font(self) -> QFont:
        font = self.font()
        font.setPointSizeF(self.fontInfo().pointSizeF() * 0.85)
        return font


class TimelineBar(QWidget):
    def __init__(self, selection: BackupSelection):
        super().__init__()
        self._selection = selection
        self.timeline = TimelineSlider()
        self.older = icon_button(
            "chevron-left", _("Older backup (Alt+Left)"), lambda: self.step(-1)
        )
        self.newer = icon_button(
            "chevron-right", _("Newer backup (Alt+Right)"), lambda: self.step(1)
        )
        self.moment = DropDownChip(_("Go to a date"), self.pick_date)
        self.moment.setToolTip(plain_tooltip(_("Go to a date (Ctrl+D)")))
        self.position_label = Label(tone=Tone.MUTED, scale=SMALL)
        self.position_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        words = column(self.moment, self.position_label, spacing=1)
        layout = row(self.older, self.timeline, self.newer, words, spacing=4, grow=self.timeline)
        for arrow in (self.older, self.newer):
            layout.setAlignment(arrow, Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)
        self.timeline.valueChanged.connect(selection.go_to)
        selection.moved.connect(self._show)

    def step(self, by: int) -> None:
        self._selection.go_to(self._selection.position + by)

    def pick_date(self) -> None:
        selection = self._selection
        if selection.backup and self.isVisible():
            now = selection.bridge.service.now()
            picker = DatePicker(self, selection.backups, selection.backup, now)
            picker.picked.connect(selection.go_to_backup)
            picker.open_below(self.moment)

    def _show(self) -> None:
        selection = self._selection
        if (backup := selection.backup) is None:
            return
        now = selection.bridge.service.now()
        self.timeline.show_backups(selection.backups, selection.position, now)
        self.moment.say(formats.moment(backup.time, now))
        self.timeline.setAccessibleDescription(self.moment.text())
        text = _("Backup {number} of {count}") if backup.complete else _("Incomplete backup")
        self.position_label.say(
            text.format(
                number=formats.count(selection.position + 1),
                count=formats.count(len(selection.backups)),
            ),
            Tone.MUTED if backup.complete else Tone.WARNING,
        )
        # Wide enough for any date, or the timeline would shift under the mouse that drags it.
        widest = formats.moment(now.replace(year=now.year - 1, month=12, day=28), now)
        self.moment.setMinimumWidth(self.moment.fontMetrics().horizontalAdvance(widest) + 44)
        self.older.setEnabled(selection.position > 0)
        self.newer.setEnabled(selection.position < len(selection.backups) - 1)
