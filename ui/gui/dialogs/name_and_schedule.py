"""Gives one destination a name, and a slower schedule than its plan's."""

from dataclasses import replace
from datetime import time
from functools import partial

from PySide6.QtCore import QTime
from PySide6.QtWidgets import QWidget

from app.domain.due import MAX_HOURS, is_no_faster
from app.domain.errors import Problem
from app.domain.plan import MAX_NAME_LENGTH, Plan, Role
from app.domain.schedule import Frequency, Schedule
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.fields import choice_field, hours, number_field, text_field, time_field
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import STRETCH, add_to, form, row
from ui.text import formats
from ui.text import schedule as wording
from ui.text.problems import describe
from ui.text.translate import _

_SUGGESTED_HOURS = 6
_CHOICES = {
    None: _("As often as the plan"),
    Frequency.HOURS: _("Every few hours"),
    Frequency.DAILY: _("Every day"),
    Frequency.WEEKLY: _("Every week"),
    Frequency.MONTHLY: _("Every month"),
    Frequency.NEVER: _("Only when I ask"),
}


class NameAndScheduleDialog(Dialog):
    def __init__(self, parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
        destination = plan.at(repository_id)
        super().__init__(parent, _("Name and schedule"), formats.path(destination.address), 520)
        self._bridge, self._plan = bridge, plan
        self._change = partial(bridge.service.destinations.change, plan.id, repository_id)
        usual = formats.name(destination.location.name)
        self.name = text_field(_("Name"), destination.nickname, usual)
        self.name.setMaxLength(MAX_NAME_LENGTH)
        self.frequency = choice_field(_("How often"), list(_CHOICES.values()))
        self.hours = number_field(_("Hours between backups"), 1, MAX_HOURS, hours)
        self.weekday = choice_field(_("Day of the week"), [wording.weekday(n) for n in range(7)])
        self.day = number_field(_("Day of the month"), 1, 31, lambda _day: _("on day {count}"))
        self.at = time_field(_("Preferred time"))
        self.message = hint()
        # The dialog keeps its height when a taller field appears.
        self.frequency.setMinimumHeight(self.at.sizeHint().height())
        self.weekday.setMinimumHeight(self.at.sizeHint().height())
        timing = row(self.frequency, self.hours, self.weekday, self.day, self.at, STRETCH)
        add_to(self.body, form((_("Name"), row(self.name)), (_("Back up"), timing)), self.message)
        self.add_button(_("Cancel"), self.reject)
        self._submit = self.add_button(_("Save"), self._save, primary=True)
        self._fill(destination.schedule)
        self.frequency.setEnabled(plan.role is not Role.FOREIGN)
        self.frequency.currentIndexChanged.connect(self._show_choice)
        self.hours.valueChanged.connect(self._show_choice)
        self.name.textEdited.connect(self._show_choice)
        self.name.setFocus()

    @property
    def _schedule(self) -> Schedule | None:
        kind, at = list(_CHOICES)[self.frequency.currentIndex()], self.at.time()
        if kind is None:
            return None
        days = self.weekday.currentIndex(), self.day.value()
        return Schedule(kind, self.hours.value(), time(at.hour(), at.minute()), *days)

    def _fill(self, own: Schedule | None) -> None:
        """A new schedule starts with the plan's time and days."""
        of_plan = self._plan.settings.schedule
        shown = own or replace(of_plan, hours=max(_SUGGESTED_HOURS, 2 * of_plan.hours))
        self.frequency.setCurrentIndex(list(_CHOICES).index(own.frequency if own else None))
        self.hours.setValue(shown.hours)
        self.weekday.setCurrentIndex(shown.weekday)
        self.day.setValue(shown.day_of_month)
        self.at.setTime(QTime(shown.at.hour, shown.at.minute))
        self._show_choice()

    def _show_choice(self) -> None:
        own, of_plan = self._schedule, self._plan.settings.schedule
        kind = own.frequency if own else None
        self.hours.setVisible(kind is Frequency.HOURS)
        self.weekday.setVisible(kind is Frequency.WEEKLY)
        self.day.setVisible(kind is Frequency.MONTHLY)
        self.at.setVisible(kind in (Frequency.DAILY, Frequency.WEEKLY, Frequency.MONTHLY))
        if own and not is_no_faster(own, of_plan):
            self.message.say(wording.not_slower(of_plan), Tone.WARNING)
        else:
            text = _(
                "The plan’s schedule is “{schedule}”. “Back up now” always includes this "
                "destination."
            )
            self.message.say(text.format(schedule=wording.frequency(of_plan)), Tone.MUTED)

    def _save(self) -> None:
        for field in (self.hours, self.day, self.at):
            field.interpretText()
        self._submit.setEnabled(False)
        change = partial(replace, nickname=self.name.text(), schedule=self._schedule)
        work = partial(self._change, change)
        self._bridge.save(self, work, lambda _saved: self.accept(), self._refused)

    def _refused(self, problem: Problem) -> None:
        self._submit.setEnabled(True)
        self.message.say(describe(problem), Tone.BAD)
        self.name.setFocus()
