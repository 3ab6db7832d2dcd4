"""The rounded chips that narrow a list: one to tick, one with a menu, and one for a period."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import QDate, QLocale, QRect, Qt, Signal
from PySide6.QtGui import QActionGroup, QPainter, QPaintEvent
from PySide6.QtWidgets import QDateEdit, QMenu, QWidget

from app.domain.period import ANY_TIME, Period
from ui.gui.theme import Tone, icon, restyle
from ui.gui.widgets.buttons import Action, Button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import without_mnemonics
from ui.gui.widgets.layout import form, row
from ui.text import formats
from ui.text.translate import _, user_locale

T = TypeVar("T")
_WIDEST_TEXT = 220
_ARROW = 14


class Chip(Button):
    """Is on or off, and emits `toggled`."""

    def __init__(self, text: str) -> None:
        super().__init__(text, variant="chip")
        self.setCheckable(True)


class DropDownChip(Button):
    """Has an arrow, since its action opens something below it."""

    def __init__(self, name: str, action: Action) -> None:
        super().__init__("", action, "chip")
        self.setAccessibleName(name)
        self.setProperty("arrow", True)

    def say(self, text: str, is_active: bool = False) -> None:
        shown = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, _WIDEST_TEXT)
        self.setText(without_mnemonics(shown))
        self.setAccessibleDescription(text)
        restyle(self, "active", is_active)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            area = QRect(
                self.width() - _ARROW - 9, (self.height() - _ARROW) // 2 + 1, _ARROW, _ARROW
            )
            icon("chevron-down", Tone.MUTED).paint(painter, area)


class MenuChip(DropDownChip, Generic[T]):
    """Offers texts, each with a value. The first is the one that narrows nothing."""

    changed = Signal(object)
    """With the new `value`."""

    def __init__(self, name: str, choices: Sequence[tuple[str, T]]) -> None:
        super().__init__(name, self._open)
        self.choices = choices
        """May be replaced at any time."""
        self.value = choices[0][1]
        self.say(choices[0][0])

    def choose(self, text: str, value: T) -> None:
        """The value need not be among the choices."""
        self.say(text, is_active=value != self.choices[0][1])
        if value != self.value:
            self.value = value
            self.changed.emit(value)

    def reset(self) -> None:
        self.choose(*self.choices[0])

    def fill(self, menu: QMenu) -> None:
        group = QActionGroup(menu)
        for text, value in self.choices:
            action = menu.addAction(without_mnemonics(text), partial(self.choose, text, value))
            action.setActionGroup(group)
            action.setCheckable(True)
            action.setChecked(value == self.value)

    def _open(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.fill(menu)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))


class PeriodChip(MenuChip[Period]):
    def __init__(self, now: Callable[[], datetime]) -> None:
        super().__init__(_("Period"), _presets(now().astimezone().date()))
        self._now = now

    def fill(self, menu: QMenu) -> None:
        self.choices = _presets(self._today())
        super().fill(menu)
        menu.addSeparator()
        menu.addAction(_("Choose dates…"), self._ask)

    def _today(self) -> date:
        return self._now().astimezone().date()

    def _ask(self) -> None:
        def choose(first: date, last: date) -> None:
            self.choose(formats.period(first, last), Period(first, last))

        PeriodDialog(self, self.value, self._today(), choose).open()


class PeriodDialog(Dialog):
    def __init__(
        self, parent: QWidget, period: Period, today: date, chosen: Callable[[date, date], object]
    ) -> None:
        super().__init__(parent, _("Choose dates"), width=280)
        self.first = _date_field(_("From"), period.first or today.replace(day=1))
        self.last = _date_field(_("Until"), period.last or today)
        self.body.addLayout(form((_("From"), row(self.first)), (_("Until"), row(self.last))))
        self.add_button(_("Cancel"), self.reject)
        self.add_answer(_("Show"), lambda: chosen(*self._days()), primary=True)

    def _days(self) -> list[date]:
        days = (field.date() for field in (self.first, self.last))
        return sorted(date(day.year(), day.month(), day.day()) for day in days)


def _date_field(name: str, day: date) -> QDateEdit:
    field = QDateEdit(QDate(day.year, day.month, day.day))
    field.setAccessibleName(name)
    locale = QLocale(str(user_locale("LC_TIME")))
    field.setLocale(locale)
    short = locale.dateFormat(QLocale.FormatType.ShortFormat)
    field.setDisplayFormat(short.replace("yyyy", "yy").replace("yy", "yyyy"))
    return field


def _presets(today: date) -> list[tuple[str, Period]]:
    return [
        (_("Any time"), ANY_TIME),
        (_("Today"), Period.last_days(1, today)),
        (_("Last 7 days"), Period.last_days(7, today)),
        (_("Last 30 days"), Period.last_days(30, today)),
        (_("Last 12 months"), Period.last_days(365, today)),
        *((str(year), Period.year(year)) for year in range(today.year, today.year - 3, -1)),
    ]
