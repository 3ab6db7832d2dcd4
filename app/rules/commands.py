"""What makes a plan's commands valid."""

import re
import unicodedata

from app.errors import HaypileError, Reason
from app.model.commands import MAX_COMMAND_LENGTH, MAX_OUTPUTS, MAX_SECONDS, Commands, Output

_MAX_NAME_BYTES = 200
_SHOWN = 60
_UNSEEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def check_commands(commands: Commands) -> Commands:
    """The commands as they are stored."""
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
