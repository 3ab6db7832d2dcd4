"""Passwords in the desktop's Secret Service, one for each repository, or from a command.

Every call has a time limit, and none opens a dialog without `may_prompt`.
"""

import contextlib
import math
import re
import shlex
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

from jeepney import DBusErrorResponse

from app.desktop import secret_service
from app.desktop.secret_service import SECONDS_TO_ANSWER, Entry
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.keys import KeyringState

SERVICE = "haypile"

_SECONDS_FOR_A_DIALOG = 300.0
_SECONDS_FOR_A_COMMAND = 120
_PLACEHOLDER = re.compile(r"\{.*\}")


class _UnlockDialog:
    """Whoever needs the keyring while the dialog is open gets the same answer."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.answered = -math.inf

    def ask(self) -> None:
        import secretstorage

        asked = time.monotonic()
        with self._lock:
            if self.answered > asked:
                return
            try:
                with _connected(True, when_refused=Reason.KEYRING_LOCKED) as connection:
                    secretstorage.get_default_collection(connection).unlock()
            finally:
                self.answered = time.monotonic()


_unlock_dialog = _UnlockDialog()


def state() -> KeyringState:
    try:
        return KeyringState.LOCKED if secret_service.default_is_locked() else KeyringState.READY
    except HaypileError:
        return KeyringState.ABSENT


def unlock(may_prompt: bool) -> None:
    """Raises unless the keyring is ready afterwards."""
    if not secret_service.default_is_locked():
        return
    if may_prompt:
        _unlock_dialog.ask()
    if not may_prompt or secret_service.default_is_locked():
        raise HaypileError(Reason.KEYRING_LOCKED)


def was_declined_since(moment: float) -> bool:
    """Whether the user has declined to unlock it since that `time.monotonic()`."""
    return _unlock_dialog.answered > moment and state() is KeyringState.LOCKED


def has(name: str) -> bool:
    """Raises what `load` would without a dialog. It reads no secret, and loads no library."""
    return _find(_attributes(name), may_prompt=False) is not None


def load(name: str, may_prompt: bool) -> str | None:
    return load_matching(_attributes(name), may_prompt)


def load_matching(attributes: Mapping[str, str], may_prompt: bool) -> str | None:
    if (entry := _find(attributes, may_prompt)) is None:
        return None
    with _opened(entry, may_prompt) as item, contextlib.suppress(UnicodeError):
        return str(item.get_secret().decode())
    return None


def save(name: str, password: str, may_prompt: bool) -> None:
    import secretstorage

    # In a text, KeePassXC would replace placeholders such as {TITLE}.
    kind = "application/octet-stream" if _PLACEHOLDER.search(password) else "text/plain"
    if entry := _find(_attributes(name), may_prompt):
        with _opened(entry, may_prompt) as item:
            item.set_secret(password.encode(), kind)
        return
    with _connected(may_prompt) as connection:
        secretstorage.Collection(connection).create_item(
            f"Haypile backups {name[:12]}", _attributes(name), password.encode(), True, kind
        )


def delete(name: str, may_prompt: bool = False) -> None:
    """Never asks to unlock the keyring. If it may not ask to delete, it empties the entry."""
    if (entry := secret_service.find(_attributes(name))) is None:
        return
    if may_prompt:
        with _opened(entry, may_prompt) as item:
            item.delete()
    elif entry.needs_consent:
        raise HaypileError(Reason.KEYRING_REFUSED)
    elif not secret_service.delete_without_asking(entry):
        with _opened(entry, may_prompt) as item:
            item.set_attributes(_attributes("unused"))
            item.set_label("Haypile backups (no longer used)")
            item.set_secret(b"")


def _attributes(name: str) -> dict[str, str]:
    return {"service": SERVICE, "username": name}


def _find(attributes: Mapping[str, str], may_prompt: bool) -> Entry | None:
    if may_prompt:
        with ignoring(Reason.KEYRING_LOCKED):
            return secret_service.find(attributes)
        unlock(may_prompt)
    entry = secret_service.find(attributes)
    if entry and entry.needs_consent and not may_prompt:
        raise HaypileError(Reason.KEYRING_REFUSED)
    return entry


@contextlib.contextmanager
def _opened(entry: Entry, may_prompt: bool) -> Iterator[Any]:
    import secretstorage

    with _connected(may_prompt) as connection:
        item = secretstorage.Item(connection, entry.path)
        if entry.needs_consent:
            item.unlock()
        yield item


@contextlib.contextmanager
def _connected(may_prompt: bool, when_refused: Reason = Reason.KEYRING_REFUSED) -> Iterator[Any]:
    import secretstorage
    from secretstorage.exceptions import LockedException, PromptDismissedException

    try:
        with contextlib.closing(secretstorage.dbus_init()) as connection:
            yield _TimeLimited(connection, may_prompt)
    except TimeoutError:
        raise HaypileError(Reason.KEYRING_SILENT) from None
    except (LockedException, PromptDismissedException):
        raise HaypileError(when_refused) from None
    except (secretstorage.SecretStorageException, DBusErrorResponse, OSError) as error:
        is_locked = secret_service.default_is_locked()  # It may have been locked just now.
        reason = Reason.KEYRING_LOCKED if is_locked else Reason.KEYRING_ABSENT
        raise HaypileError(reason, detail=str(error)) from None


class _TimeLimited:
    """The part of a connection that secretstorage uses. By itself, it would wait for ever."""

    def __init__(self, connection: Any, may_prompt: bool):
        self._connection = connection
        self._seconds = _SECONDS_FOR_A_DIALOG if may_prompt else SECONDS_TO_ANSWER
        self.filter = connection.filter

    def send_and_get_reply(self, message: object) -> Any:
        return self._connection.send_and_get_reply(message, timeout=self._seconds)

    def recv_until_filtered(self, queue: object, timeout: float | None = None) -> Any:
        return self._connection.recv_until_filtered(queue, timeout=self._seconds)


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
