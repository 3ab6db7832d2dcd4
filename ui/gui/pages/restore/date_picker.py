"""The popup that picks a backup: a calendar that marks the days with backups, and a day's times."""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby

from PySide6.QtCore import QDate, QEvent, QLocale, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QTextCharFormat
from PySide6.QtWidgets import QCalendarWidget, QFrame, QListWidget, QListWidgetItem, QWidget

from app.domain.backup import Backup
from ui.gui.theme import Tone, colour
from ui.gui.widgets.buttons import icon_button
from ui.gui.widgets.labels import Label, hint
from ui.gui.widgets.layout import column, row
from ui.text import formats
from ui.text.translate import _, ngettext, user_locale

_BACKUP = Qt.ItemDataRole.UserRole


class BackupCalendar(QCalendarWidget):
    def __init__(self, days: set[date]):
        super().__init__()
        self._days = days
        self.setAccessibleName(_("Days with backups"))
        self.setLocale(QLocale(str(user_locale("LC_TIME"))))
        self.setNavigationBarVisible(False)
        self.setVerticalHeaderFormat(QCalendarWidget.VerticalHeaderFormat.NoVerticalHeader)
        quiet = QTextCharFormat()
        quiet.setForeground(colour(Tone.MUTED))
        quiet.setBackground(colour(Tone.CARD))
        for weekday in Qt.DayOfWeek:
            self.setWeekdayTextFormat(weekday, quiet)
        self.setDateRange(_qt(min(days)), _qt(max(days)))
        side = self.fontMetrics().height() + 16
        self.setFixedSize(7 * (side + 4), 7 * side)
        for part in self.findChildren(QWidget):
            part.setAccessibleName(self.accessibleName())

    @property
    def day(self) -> date:
        return _plain(self.selectedDate())

    def paintCell(self, painter: QPainter, rect: QRect, day: QDate) -> None:
        painter.save()
        painter.fillRect(rect, colour(Tone.CARD))
        if day.month() == self.monthShown():
            self._paint_day(painter, QRectF(rect).adjusted(2, 1, -2, -1), day)
        painter.restore()

    def _paint_day(self, painter: QPainter, area: QRectF, day: QDate) -> None:
        has_backup, is_selected = _plain(day) in self._days, day == self.selectedDate()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        is_filled = is_selected and self.hasFocus()
        if is_selected:
            painter.setBrush(colour(Tone.ACCENT_FILL if is_filled else Tone.SELECTED))
            painter.drawRoundedRect(area, 6, 6)
        if has_backup:
            painter.setBrush(colour(Tone.ON_ACCENT if is_filled else Tone.ACCENT))
            painter.drawEllipse(QPointF(area.center().x(), area.bottom() - 4.5), 2, 2)
        plain = Tone.TEXT if has_backup else Tone.FAINT
        painter.setPen(colour(Tone.ON_ACCENT if is_filled else plain))
        painter.drawText(area.adjusted(0, 0, 0, -4), Qt.AlignmentFlag.AlignCenter, str(day.day()))


class DatePicker(QFrame):
    """Call `open_below`; it deletes itself."""

    picked = Signal(object)

    def __init__(self, parent: QWidget, backups: Sequence[Backup], shown: Backup, now: datetime):
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("variant", "popup")
        self.setAccessibleName(_("Go to a date"))
        self._shown, self._now = shown, now
        by_time = sorted(backups, key=lambda backup: backup.time)
        self._by_day = {day: list(some) for day, some in groupby(by_time, _day_of)}
        self.calendar = BackupCalendar(set(self._by_day))
        self.month = Label(bold=True)
        self.month.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.earlier = icon_button("chevron-left", _("Earlier month"), lambda: self._turn(-1))
        self.later = icon_button("chevron-right", _("Later month"), lambda: self._turn(1))
        self.caption = hint()
        self.caption.setContentsMargins(4, 5, 0, 0)
        self.times = QListWidget()
        self.times.setAccessibleName(_("Backups of that day"))
        self.times.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.times.setSizeAdjustPolicy(QListWidget.SizeAdjustPolicy.AdjustIgnored)
        self.times.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 20)
        turner = row(self.earlier, self.month, self.later, grow=self.month)
        times = column(self.caption, self.times, spacing=6, grow=self.times)
        layout = row(column(turner, self.calendar, spacing=4), times, spacing=12)
        layout.setContentsMargins(12, 10, 12, 10)
        self.setLayout(layout)
        self.calendar.setSelectedDate(_qt(_day_of(shown)))
        self.calendar.selectionChanged.connect(self._show_day)
        self.calendar.currentPageChanged.connect(self._show_month)
        for chosen in (self.calendar.clicked, self.calendar.activated):
            chosen.connect(self._day_chosen)
        for clicked in (self.times.itemClicked, self.times.itemActivated):
            clicked.connect(self._pick)
        self._show_day()
        self._show_month()

    def open_below(self, button: QWidget) -> None:
        self.adjustSize()
        corner = button.mapToGlobal(button.rect().bottomRight())
        self.move(max(corner.x() - self.width(), button.screen().geometry().x()), corner.y() + 4)
        self.show()
        self.calendar.setFocus()

    def event(self, event: QEvent) -> bool:
        # Otherwise the page's shortcuts would take keys such as Escape from the popup.
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def _show_day(self) -> None:
        day = self.calendar.day
        self.times.clear()
        if backups := self._by_day.get(day):
            self.caption.setText(ngettext("{count} backup", "{count} backups", len(backups)))
            for backup in reversed(backups):
                self._add(formats.clock(backup.time), backup)
        else:
            self.caption.setText(_("No backup on that day. The one before:"))
            before = self._by_day[max(one for one in self._by_day if one < day)][-1]
            self._add(formats.moment(before.time, self._now), before)
        self.times.setAccessibleDescription(self.caption.text())

    def _add(self, text: str, backup: Backup) -> None:
        item = QListWidgetItem(text, self.times)
        item.setData(_BACKUP, backup.id)
        if not backup.complete:
            item.setText(_("{time}, incomplete").format(time=text))
        if self.times.count() == 1 or backup.id == self._shown.id:
            self.times.setCurrentItem(item)

    def _show_month(self) -> None:
        self.month.setText(formats.month(self._first_shown()))
        self.earlier.setEnabled(self._nearest(-1) is not None)
        self.later.setEnabled(self._nearest(1) is not None)

    def _first_shown(self) -> date:
        return date(self.calendar.yearShown(), self.calendar.monthShown(), 1)

    def _nearest(self, direction: int) -> date | None:
        """The nearest day with a backup in another month, so that empty months are skipped."""
        first = self._first_shown()
        if direction < 0:
            return max((day for day in self._by_day if day < first), default=None)
        return min((day for day in self._by_day if day.replace(day=1) > first), default=None)

    def _turn(self, direction: int) -> None:
        if day := self._nearest(direction):
            self.calendar.setSelectedDate(_qt(day))

    def _day_chosen(self) -> None:
        if len(self._by_day.get(self.calendar.day, ())) == 1:
            self._pick(self.times.item(0))
        else:
            self.times.setFocus()

    def _pick(self, item: QListWidgetItem) -> None:
        backups = (backup for some in self._by_day.values() for backup in some)
        self.picked.emit(next(one for one in backups if one.id == item.data(_BACKUP)))
        self.close()


def _day_of(backup: Backup) -> date:
    return backup.time.astimezone().date()


def _qt(day: date) -> QDate:
    return QDate(day.year, day.month, day.day)


def _plain(day: QDate) -> date:
    return date(day.year(), day.month(), day.day())
