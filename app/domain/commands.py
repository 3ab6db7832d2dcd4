"""The user's own commands: those around a backup, and those whose output is a source."""

import hashlib
import os
import re
import unicodedata
from enum import StrEnum

from app.domain.errors import HaypileError, Reason
from app.domain.paths import is_within
from app.domain.values import frozen

OUTPUT_FOLDER = b"/haypile-output"
"""The folder in a backup that holds the commands' output. It exists on no disk."""
DEFAULT_SECONDS = 3600
MAX_SECONDS = 7 * 24 * 3600
MAX_COMMAND_LENGTH = 10_000
MAX_OUTPUTS = 100


class Purpose(StrEnum):
    BEFORE = "before"
    OUTPUT = "output"
    AFTER = "after"
    ON_FAILURE = "on-failure"


@frozen
class Output:
    """What a command prints, backed up as a file."""

    name: str
    command: str

    @property
    def path(self) -> bytes:
        return OUTPUT_FOLDER + b"/" + self.name.encode()


@frozen
class Script:
    """One command, as it is shown and approved."""

    purpose: Purpose
    text: str
    name: str = ""
    """For an output: the name of its file in the backup."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii((self.purpose.value, self.text)).encode()).hexdigest()


@frozen
class Commands:
    """Each command is a bash script of one or more lines. An empty string means none."""

    before: str = ""
    after: str = ""
    """Runs however the backup ended, so that it can undo what `before` did."""
    on_failure: str = ""
    outputs: tuple[Output, ...] = ()
    seconds: int = DEFAULT_SECONDS
    """The time limit for each command."""

    @property
    def scripts(self) -> tuple[Script, ...]:
        """In the order in which they run."""
        everything = (
            Script(Purpose.BEFORE, self.before),
            *(Script(Purpose.OUTPUT, each.command, each.name) for each in self.outputs),
            Script(Purpose.AFTER, self.after),
            Script(Purpose.ON_FAILURE, self.on_failure),
        )
        return tuple(script for script in everything if script.text)


def variables(plan_name: str, destination: bytes) -> dict[str, str]:
    """The environment variables that every command gets."""
    return {
        "HAYPILE_PLAN": os.fsdecode(plan_name.encode()),
        "HAYPILE_DESTINATION": os.fsdecode(destination),
    }


def is_output(path: bytes) -> bool:
    return is_within(path, OUTPUT_FOLDER)


_MAX_NAME_BYTES = 200
_SHOWN = 60
_UNSEEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def check_commands(commands: Commands) -> Commands:
    """Validates the commands, and returns them in the form that is stored."""
    if not 1 <= commands.seconds <= MAX_SECONDS:
        raise HaypileError(Reason.COMMAND_LIMIT_INVALID, subject=str(commands.seconds))
    if len(commands.outputs) > MAX_OUTPUTS:
        raise HaypileError(Reason.TOO_MANY_OUTPUTS)
    outputs: dict[str, Output] = {}
    for output in map(_check_output, commands.outputs):
        if outputs.setdefault(output.name, output) != output:
            raise HaypileError(Reason.OUTPUT_NAME_TAKEN, subject=output.name)
    return Commands(
        _check_text(commands.before),
        _check_text(commands.after),
        _check_text(commands.on_failure),
        tuple(outputs.values()),
        commands.seconds,
    )


def _check_output(output: Output) -> Output:
    name, command = output.name.strip(), _check_text(output.command)
    if _has_unseen(name) or re.search(r"/|^\.{0,2}$", name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise HaypileError(Reason.OUTPUT_NAME_INVALID, subject=name[:_SHOWN])
    if not command:
        raise HaypileError(Reason.OUTPUT_WITHOUT_COMMAND, subject=name)
    return Output(name, command)


def _check_text(text: str) -> str:
    """What the user approves must be what runs, so nothing in it may be invisible."""
    text = text.replace("\r\n", "\n").strip()
    if len(text) > MAX_COMMAND_LENGTH or _has_unseen(re.sub("[\n\t]", "", text)):
        raise HaypileError(Reason.COMMAND_INVALID, subject=ascii(text[:_SHOWN])[1:-1])
    return text


def _has_unseen(text: str) -> bool:
    return any(unicodedata.category(char) in _UNSEEN for char in text)
