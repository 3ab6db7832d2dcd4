"""How often a plan runs, what it waits for, and its pause. Each change is saved at once."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any

from PySide6.QtCore import QTime
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.due import MAX_HOURS, tomorrow_morning
from app.domain.plan import Plan, Settings
from app.domain.schedule import Frequency, Schedule
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.plan_editor import PlanEditor
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.fields import choice_field, hours, number_field, time_field
from ui.gui.widgets.labels import ElidedLabel, Label
from ui.gui.widgets.layout import STRETCH, Card, add_to, column, divider, panel, row
from ui.text import schedule as wording
from ui.text.status import next_backup
from ui.text.translate import _

_HOURLY, _EVERY_FEW_HOURS = 0, 1
_SUGGESTED_HOURS = 3
_CHOICES = [
    (Frequency.HOURS, _("Every hour")),
    (Frequency.HOURS, _("Every few hours")),
    (Frequency.DAILY, _("Every day")),
    (Frequency.WEEKLY, _("Every week")),
    (Frequency.MONTHLY, _("Every month")),
    (Frequency.NEVER, _("Only when I ask")),
]


class TimingCard(Card):
    def __init__(self, bridge: Bridge, editor: PlanEditor) -> None:
        super().__init__(_("When to back up"))
        self._bridge = bridge
        self._editor = editor
        self._plan_id = ""
        self._shown = Schedule()
        self._filling = False

        self.frequency = choice_field(_("How often"), [text for _kind, text in _CHOICES])
        self.hours = number_field(_("Hours between backups"), 2, MAX_HOURS, hours)
        self.weekday = choice_field(_("Day of the week"), [wording.weekday(n) for n in range(7)])
        self.day = number_field(_("Day of the month"), 1, 31)
        self.day.setToolTip(_("A shorter month uses its last day."))
        self.at = time_field(_("Preferred time"))
        self.mains = QCheckBox(_("Wait for mains power"))
        self.unmetered = QCheckBox(_("Wait for an unmetered network"))
        self.next = ElidedLabel(tone=Tone.MUTED)
        self.pause_hour = link_button(_("Pause for an hour"), partial(self._pause, _in_an_hour))
        self.pause_day = link_button(
            _("Pause until tomorrow"), partial(self._pause, tomorrow_morning)
        )
        self.resume = link_button(_("Resume backups"), partial(self._pause, lambda now: None))

        self._extras = {
            field: _labelled(text, field)
            for text, field in (
                (_("Every:"), self.hours),
                (_("Day:"), self.weekday),
                (_("Day:"), self.day),
                (_("Time:"), self.at),
            )
        }
        for choice in (self.frequency, self.weekday):
            # The card keeps its height when a taller field appears.
            choice.setMinimumHeight(self.at.sizeHint().height())
        self._conditions = panel(column(self.mains, self.unmetered, spacing=10))
        pauses = row(self.pause_hour, self.pause_day, self.resume, spacing=12)
        self.body.addLayout(row(self.frequency, *self._extras.values(), STRETCH, spacing=16))
        add_to(
            self.body,
            self._conditions,
            divider(),
            row(self.next, pauses, spacing=16, grow=self.next),
        )

        self.frequency.currentIndexChanged.connect(self._choose_frequency)
        self.hours.valueChanged.connect(lambda value: self._change(hours=value))
        self.weekday.currentIndexChanged.connect(lambda value: self._change(weekday=value))
        self.day.valueChanged.connect(lambda value: self._change(day_of_month=value))
        self.at.timeChanged.connect(lambda at: self._change(at=time(at.hour(), at.minute())))
        self.mains.toggled.connect(lambda value: self._change(needs_mains=value))
        self.unmetered.toggled.connect(lambda value: self._change(needs_unmetered=value))

    def show_plan(self, plan: Plan) -> None:
        switched, self._plan_id = plan.id != self._plan_id, plan.id
        if switched:
            self.next.clear()
            self._offer_pause(can_pause=False, paused=False)
        self._fill(plan.settings.schedule)
        uses_network = any(each.location.may_use_network for each in plan.destinations)
        self.unmetered.setVisible(uses_network)

    def show_status(self, status: PlanStatus, now: datetime) -> None:
        self.next.setText(next_backup(status, now))
        self._offer_pause(status.next_run is not None, status.paused_until is not None)

    def _offer_pause(self, can_pause: bool, paused: bool) -> None:
        focused = any(link.hasFocus() for link in (self.pause_hour, self.pause_day, self.resume))
        self.pause_hour.setVisible(can_pause and not paused)
        self.pause_day.setVisible(can_pause and not paused)
        self.resume.setVisible(paused)
        if focused and not self.pause_day.hasFocus():
            (self.resume if paused else self.pause_hour).setFocus()

    def _fill(self, schedule: Schedule) -> None:
        self._shown, self._filling = schedule, True
        choice = [kind for kind, _text in _CHOICES].index(schedule.frequency)
        if choice == _HOURLY and schedule.hours > 1:
            choice = _EVERY_FEW_HOURS
        self.frequency.setCurrentIndex(choice)
        self.hours.setValue(schedule.hours if schedule.hours > 1 else _SUGGESTED_HOURS)
        self.weekday.setCurrentIndex(schedule.weekday)
        self.day.setValue(schedule.day_of_month)
        self.at.setTime(QTime(schedule.at.hour, schedule.at.minute))
        self.mains.setChecked(schedule.needs_mains)
        self.unmetered.setChecked(schedule.needs_unmetered)
        self._filling = False

        kind = schedule.frequency
        self._extras[self.hours].setVisible(choice == _EVERY_FEW_HOURS)
        self._extras[self.weekday].setVisible(kind is Frequency.WEEKLY)
        self._extras[self.day].setVisible(kind is Frequency.MONTHLY)
        self._extras[self.at].setVisible(kind not in (Frequency.HOURS, Frequency.NEVER))
        self._conditions.setEnabled(kind is not Frequency.NEVER)

    def _choose_frequency(self, choice: int) -> None:
        gap = {_HOURLY: 1, _EVERY_FEW_HOURS: self.hours.value()}.get(choice, self._shown.hours)
        self._change(frequency=_CHOICES[choice][0], hours=gap)

    def _change(self, **fields: Any) -> None:
        if self._filling:
            return

        def change(settings: Settings) -> Settings:
            return replace(settings, schedule=replace(settings.schedule, **fields))

        self._fill(replace(self._shown, **fields))
        self._editor.change(change)

    def _pause(self, until: Callable[[datetime], datetime | None]) -> None:
        service = self._bridge.service
        self._bridge.save(
            self, partial(service.scheduler.pause, self._plan_id, until(service.now()))
        )


def _in_an_hour(now: datetime) -> datetime:
    return now + timedelta(hours=1)


def _labelled(text: str, field: QWidget) -> QWidget:
    label = Label(text, Tone.MUTED)
    label.setBuddy(field)
    return panel(row(label, field))
