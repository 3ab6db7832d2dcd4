"""Passwords in the desktop's Secret Service, one for each repository, or from a command."""

import contextlib
import shlex
import subprocess
from collections.abc import Iterator
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse

from app.desktop.bus import Bus, BusError
from app.domain.errors import HaypileError, Reason
from app.domain.keys import KeyringState

SERVICE = "haypile"

_SECRETS = DBusAddress(
    "/org/freedesktop/secrets", "org.freedesktop.secrets", "org.freedesktop.Secret.Service"
)
_SECONDS_TO_START = 8.0
_SECONDS_FOR_A_COMMAND = 120


def _failures() -> tuple[type[Exception], ...]:
    from keyring.errors import KeyringError
    from secretstorage.exceptions import SecretStorageException

    return DBusErrorResponse, KeyringError, SecretStorageException, OSError, RuntimeError


def state() -> KeyringState:
    """Never prompts. Uses D-Bus directly, because the keyring library has no timeout."""
    try:
        with Bus("SESSION") as bus:
            (default,) = bus.call(_SECRETS, "ReadAlias", "s", ("default",), _SECONDS_TO_START)
            if default == "/":
                # There is no default keyring yet, and making one needs a dialog.
                return KeyringState.LOCKED
            collection = DBusAddress(
                default, _SECRETS.bus_name, "org.freedesktop.Secret.Collection"
            )
            return KeyringState.LOCKED if bus.get(collection, "Locked") else KeyringState.READY
    except BusError:
        return KeyringState.ABSENT


@contextlib.contextmanager
def _backend(may_prompt: bool) -> Iterator[Any]:
    # A new backend each time: the library's own choice is cached, and stays wrong for good
    # when we start before the keyring does.
    from keyring.backends.SecretService import Keyring

    def check(locked_is_fine: bool) -> None:
        now = state()
        if now is KeyringState.ABSENT:
            raise HaypileError(Reason.KEYRING_ABSENT)
        if now is KeyringState.LOCKED and not locked_is_fine:
            raise HaypileError(Reason.KEYRING_LOCKED)

    check(locked_is_fine=may_prompt)
    try:
        yield Keyring()  # type: ignore[no-untyped-call]
    except _failures() as error:
        check(locked_is_fine=False)
        raise HaypileError(Reason.KEYRING_ABSENT, detail=str(error)) from None


def unlock(may_prompt: bool) -> None:
    """Raises unless the keyring is ready afterwards."""
    with _backend(may_prompt) as backend:
        backend.get_preferred_collection().connection.close()


def load(repository_id: str, may_prompt: bool) -> str | None:
    with _backend(may_prompt) as backend:
        password: str | None = backend.get_password(SERVICE, repository_id)
        return password


def save(repository_id: str, password: str, may_prompt: bool) -> None:
    with _backend(may_prompt) as backend:
        backend.set_password(SERVICE, repository_id, password)


def delete(repository_id: str) -> None:
    with _backend(may_prompt=False) as backend:
        if backend.get_password(SERVICE, repository_id) is not None:
            backend.delete_password(SERVICE, repository_id)


def password_from_command(command: str, failure: Reason) -> str:
    """Runs it without a shell, as Borg and borgmatic do."""
    try:
        output = subprocess.check_output(shlex.split(command), timeout=_SECONDS_FOR_A_COMMAND)
        return output.decode().rstrip("\n")
    except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
        # Neither the command nor its output is repeated, as either may hold the password.
        code, cause = getattr(error, "returncode", None), getattr(error, "strerror", "")
        detail = f"exit status {code}" if code else cause or type(error).__name__
        raise HaypileError(failure, detail=detail) from None
