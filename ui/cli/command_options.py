"""The options of `add` and `set` for a plan's commands."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import click

from app.domain.commands import Commands, Output, check_commands
from app.domain.plan import Plan, Settings
from ui.cli.session import Session
from ui.text import commands as words
from ui.text import formats
from ui.text.translate import _

F = TypeVar("F", bound=Callable[..., object])

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _output(text: str) -> Output:
    name, equals, command = text.partition("=")
    if not equals:
        raise click.BadParameter(_("Give a file name and a command: shop.sql='pg_dump shop'"))
    return Output(name.strip(), command)


def _seconds(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,9}) ?([smhd])", text.strip().lower())):
        raise click.BadParameter(_("Give a time with its unit, such as 90s, 10m or 2h."))
    return int(match[1]) * _SECONDS_IN[match[2]]


def command_options(function: F) -> F:
    options = [
        click.option("--before", metavar="COMMAND", help=_("Run this before each backup.")),
        click.option("--after", metavar="COMMAND", help=_("Run this after it, however it ended.")),
        click.option("--on-failure", metavar="COMMAND", help=_("Run this if a backup fails.")),
        click.option(
            "--source-command",
            type=_output,
            metavar="NAME=COMMAND",
            multiple=True,
            help=_("Back up what the command prints, as the file NAME. Can be repeated."),
        ),
        click.option(
            "--remove-source-command", metavar="NAME", multiple=True, help=_("Stop doing that.")
        ),
        click.option(
            "--command-timeout",
            type=_seconds,
            metavar="TIME",
            help=_("End a command after this long, such as 10m. The default is 1h."),
        ),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@dataclass(frozen=True)
class CommandChanges:
    """None leaves a command as it is, and empty text removes it."""

    before: str | None = None
    after: str | None = None
    on_failure: str | None = None
    source_command: tuple[Output, ...] = ()
    remove_source_command: tuple[str, ...] = ()
    command_timeout: int | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        return cls(**{each.name: options.pop(each.name) for each in fields(cls)})

    def applied_to(self, settings: Settings) -> Settings:
        return replace(settings, commands=self._applied_to(settings.commands))

    def approve(self, session: Session, plan: Plan) -> None:
        """Once they are saved. Only what was typed here is approved by it."""
        typed = replace(self, remove_source_command=())._applied_to(Commands())
        if typed.scripts:
            session.service.commands.approve(plan.id, typed.scripts)

    def _applied_to(self, old: Commands) -> Commands:
        for name in set(self.remove_source_command) - {each.name for each in old.outputs}:
            text = _("This plan saves no command’s output as “{name}”.")
            raise click.ClickException(text.format(name=name))
        gone = {*self.remove_source_command, *(each.name for each in self.source_command)}
        return check_commands(
            Commands(
                old.before if self.before is None else self.before,
                old.after if self.after is None else self.after,
                old.on_failure if self.on_failure is None else self.on_failure,
                (*(each for each in old.outputs if each.name not in gone), *self.source_command),
                old.seconds if self.command_timeout is None else self.command_timeout,
            )
        )


def command_rows(commands: Commands) -> list[tuple[str, str]]:
    """For the table of a plan's settings."""
    rows = [
        ("" if number else words.purpose(script), line)
        for script in commands.scripts
        for number, line in enumerate(words.lines(script))
    ]
    return [*rows, (_("Time limit"), formats.duration(commands.seconds))] if rows else []
