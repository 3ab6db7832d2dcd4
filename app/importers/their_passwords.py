"""Fetches a password from where another program keeps it, and leaves it there."""

from collections.abc import Collection
from contextlib import closing

from app.desktop import keyring
from app.desktop.keyring import password_from_command
from app.domain.errors import Reason
from app.domain.importing import DestinationHint
from app.domain.keys import KeyringState


def fetch(
    hint: DestinationHint, approved_commands: Collection[str], may_prompt: bool
) -> str | None:
    if hint.password is not None:
        return hint.password
    if hint.password_command and hint.password_command in approved_commands:
        return password_from_command(hint.password_command, Reason.IMPORT_PASSWORD_COMMAND)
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
