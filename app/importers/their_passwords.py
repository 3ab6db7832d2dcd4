"""Fetches a password from where another program keeps it, and leaves it there."""

import contextlib
from collections.abc import Collection

from app.desktop import keyring
from app.desktop.keyring import password_from_command
from app.domain.errors import HaypileError, Reason
from app.domain.importing import DestinationHint


def fetch(
    hint: DestinationHint, approved_commands: Collection[str], may_prompt: bool
) -> str | None:
    if hint.password is not None:
        return hint.password
    if hint.password_command and hint.password_command in approved_commands:
        return password_from_command(hint.password_command, Reason.IMPORT_PASSWORD_COMMAND)
    if hint.keyring:
        with contextlib.suppress(HaypileError):  # The user is told that it was not imported.
            return keyring.load_matching(dict(hint.keyring), may_prompt)
    return None
