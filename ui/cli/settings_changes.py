"""Declares the options of `settings_options` to Click, and applies them to a plan's settings."""

from dataclasses import replace
from functools import cache
from operator import attrgetter
from typing import Any

import click

from app.domain.commands import Commands, Output, check_commands
from app.domain.destination import PasswordStorage
from app.domain.plan import Plan, Settings
from app.domain.schedule import DEFAULT_RETENTION, Retention
from ui.cli import heartbeat
from ui.cli.context import CliContext
from ui.cli.parameters import Decorator, option_group
from ui.cli.settings_options import OPTIONS, Option
from ui.text.translate import _

_KEEP_NOTHING = Retention(within_hours=0, last=0, daily=0, weekly=0, monthly=0)


def settings_options(for_new_plan: bool) -> Decorator:
    """The command gets them together, as `changes`."""
    offered = [each for each in OPTIONS if not (for_new_plan and each.only_in_set)]
    names = [each.name for each in offered]
    return option_group("changes", SettingsChanges, names, list(map(_click_option, offered)))


def _click_option(option: Option) -> Decorator:
    if option.metavar is None:
        return click.option(option.flag, is_flag=True, default=None, help=option.help)
    return click.option(
        option.flag,
        type=option.type,
        metavar=option.metavar,
        multiple=option.repeats,
        help=option.help,
    )


class SettingsChanges:
    def __init__(self, **parsed: Any) -> None:
        self.given = {name: value for name, value in parsed.items() if value not in (None, ())}
        """The options on this command line, by name."""
        # The changes are applied twice, but a file of patterns may be a pipe that reads only once.
        self._value = cache(lambda option: option.convert(self.given[option.name]))
        # Read first, so that a mistyped address changes nothing.
        self._heartbeat = heartbeat.read_address() if self.given.get("heartbeat") else None

    def applied_to(self, settings: Settings) -> Settings:
        settings = replace(settings, retention=self._base_retention(settings.retention))
        for option in sorted(OPTIONS, key=lambda each: not each.removes):
            if option.setting and option.name in self.given:
                old, value = attrgetter(option.setting)(settings), self._value(option)
                if option.merge:
                    value = option.merge(old, value)
                elif option.repeats:
                    value = old + value
                settings = _replaced(settings, option.setting, value)
        if "keep_all" in self.given and len(self._keep_options()) > 1:
            raise click.UsageError(_("--keep-all cannot go with other --keep options."))
        commands = replace(settings.commands, outputs=self._outputs(settings.commands.outputs))
        return replace(settings, commands=check_commands(commands))

    def approve_commands(self, cli: CliContext, plan: Plan) -> None:
        """Call it after saving. It approves only the commands that were typed here."""
        hooks = {name: self.given.get(name, "") for name in ("before", "after", "on_failure")}
        typed = check_commands(Commands(**hooks, outputs=self.given.get("source_command", ())))
        if typed.scripts:
            cli.service.approvals.approve(plan.id, typed.scripts)

    def apply_heartbeat(self, cli: CliContext, plan: Plan, storage: PasswordStorage | None) -> None:
        """Call it after saving."""
        if self._heartbeat:
            heartbeat.save(cli, plan, self._heartbeat, storage)
        if "test_heartbeat" in self.given:
            heartbeat.test(cli, plan)
        else:
            heartbeat.explain_problems(cli, [plan])

    def listed_patterns(self) -> tuple[str, ...]:
        """Those from the files of --exclude-from."""
        (option,) = (each for each in OPTIONS if each.name == "exclude_from")
        return tuple(self._value(option)) if option.name in self.given else ()

    def _keep_options(self) -> list[str]:
        return [name for name in self.given if name.startswith("keep_")]

    def _base_retention(self, old: Retention) -> Retention:
        """The rule into which the numbers of the --keep options are written."""
        if "keep_all" in self.given:
            return replace(old, enabled=False)
        if "keep_default" in self.given:
            return DEFAULT_RETENTION
        if "keep_last" in self.given:
            return _KEEP_NOTHING
        return replace(old, enabled=True) if self._keep_options() else old

    def _outputs(self, old: tuple[Output, ...]) -> tuple[Output, ...]:
        added = self.given.get("source_command", ())
        removed = self.given.get("remove_source_command", ())
        for name in set(removed) - {each.name for each in old}:
            text = _("This plan saves no command’s output as “{name}”.")
            raise click.ClickException(text.format(name=name))
        gone = {*removed, *(each.name for each in added)}
        return (*(each for each in old if each.name not in gone), *added)


def _replaced(whole: Any, path: str, value: object) -> Any:
    """Like `dataclasses.replace`, for a dotted path."""
    name, _dot, rest = path.partition(".")
    return replace(whole, **{name: _replaced(getattr(whole, name), rest, value) if rest else value})
