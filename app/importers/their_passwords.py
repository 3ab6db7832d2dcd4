"""Fetches a password from where another program keeps it, and leaves it there."""

import shlex
import subprocess
from collections.abc import Collection
from contextlib import closing

from app.desktop import keyring
from app.domain.errors import HaypileError, Reason
from app.domain.importing import DestinationHint
from app.domain.keys import KeyringState

_SECONDS_FOR_THE_COMMAND = 120


def fetch(
    hint: DestinationHint, approved_commands: Collection[str], may_prompt: bool
) -> str | None:
    if hint.password is not None:
        return hint.password
    if hint.password_command and hint.password_command in approved_commands:
        return _from_command(hint.password_command)
    return _from_keyring(dict(hint.keyring), may_prompt) if hint.keyring else None


def _from_keyring(attributes: dict[str, str], may_prompt: bool) -> str | None:
    import secretstorage
    from jeepney import DBusErrorResponse

    if keyring.state() is KeyringState.ABSENT:
        return None
    try:
        with closing(secretstorage.dbus_init()) as bus:
            for item in secretstorage.search_items(bus, attributes):
                if item.is_locked() and may_prompt:
                    item.unlock()
                if not item.is_locked():
                    return item.get_secret().decode()
    except (secretstorage.SecretStorageException, DBusErrorResponse, OSError, UnicodeError):
        pass  # The user is told that the password was not imported.
    return None


def _from_command(command: str) -> str:
    """Without a shell, as borgmatic and Borg run it."""
    try:
        output = subprocess.check_output(shlex.split(command), timeout=_SECONDS_FOR_THE_COMMAND)
        return output.decode().rstrip("\n")
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        # Not the error's message, which repeats the command and so may hold the password.
        detail = getattr(error, "strerror", "") or type(error).__name__
        raise HaypileError(Reason.IMPORT_PASSWORD_COMMAND, detail=detail) from None
