"""The options that give one destination a name, and a slower schedule than its plan's."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

import click

from app.domain.destination import Destination
from app.domain.destination_choices import check_nickname
from app.domain.due import own_schedule, parse_every
from app.domain.plan import Plan
from app.domain.schedule import Schedule
from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.parameters import Decorator, option_group
from ui.cli.settings_options import OPTIONS
from ui.cli.settings_report import warn_of_idle_timing
from ui.text import schedule as words
from ui.text.translate import _

_PREFIX = "--destination-"
_AS_THE_PLAN = "plan"
_TIMING = {each.name: each for each in OPTIONS if each.name in ("time", "weekday", "day_of_month")}


@dataclass(frozen=True)
class DestinationChoices:
    """None leaves a setting as it is."""

    destination_name: str | None
    destination_every: str | None
    destination_time: Any
    destination_weekday: str | None
    destination_day_of_month: int | None

    @property
    def are_given(self) -> bool:
        return any(value is not None for value in vars(self).values())

    def check(self, count: int, old: Destination | None, others: Iterable[Destination]) -> None:
        """Changes nothing. `count` is how many destinations the command is about."""
        if not self.are_given:
            return
        if count != 1:
            text = _("A name or a schedule is for one destination. Give one --to, or --only.")
            raise click.UsageError(text)
        check_nickname(self.destination_name or "", others)
        self._schedule(old.schedule if old else None, Schedule())

    def apply(self, cli: CliContext, plan: Plan, destination: Destination) -> None:
        def change(old: Destination) -> Destination:
            name = old.nickname if self.destination_name is None else self.destination_name
            schedule = self._schedule(old.schedule, plan.settings.schedule)
            return replace(old, nickname=name, schedule=schedule)

        if self.are_given:
            new = cli.service.destinations.change(plan.id, destination.repository_id, change)
            if new.schedule:
                warn_of_idle_timing(new.schedule, self._timing, _PREFIX)
            if new.schedule != destination.schedule and new.schedule != own_schedule(plan, new):
                console.message(words.not_slower(plan.settings.schedule))

    @property
    def _timing(self) -> dict[str, Any]:
        given = {name: getattr(self, f"destination_{name}") for name in _TIMING}
        return {name: value for name, value in given.items() if value is not None}

    def _schedule(self, own: Schedule | None, of_plan: Schedule) -> Schedule | None:
        """A new one starts with the plan's time and days."""
        if (every := self.destination_every) is not None:
            is_undone = every.strip().lower() == _AS_THE_PLAN
            own = None if is_undone else parse_every(every, own or of_plan)
        for name, value in self._timing.items():
            if own is None:
                text = _("This destination follows its plan’s schedule. See --destination-every.")
                raise click.UsageError(text)
            option = _TIMING[name]
            own = replace(own, **{option.setting.removeprefix("schedule."): option.convert(value)})
        return own


def _like_the_plans(name: str) -> Decorator:
    option = _TIMING[name]
    flag = _PREFIX + option.flag.removeprefix("--")
    text = _("Like {option}, for that schedule.").format(option=option.flag)
    return click.option(flag, type=option.type, metavar=option.metavar, help=text)


choice_options = option_group(
    "choices",
    DestinationChoices,
    [each.name for each in fields(DestinationChoices)],
    [
        click.option(
            "--destination-name",
            metavar="NAME",
            help=_("A name for the destination, which can then stand for its PLACE."),
        ),
        click.option(
            "--destination-every",
            metavar="PERIOD|plan",
            help=_("Back up there less often than the plan does: day, week, month, never, or 6h."),
        ),
        *map(_like_the_plans, _TIMING),
    ],
)
