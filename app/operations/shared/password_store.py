"""Where each repository's password comes from, and where it is kept."""

import contextlib
import os
import time
from collections.abc import Iterator

from app.desktop import keyring
from app.desktop.folders import Folders, write_state
from app.desktop.keyring import password_from_command
from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.location import Folder
from app.jobs.process import EngineProcess
from app.jobs.tasks import LoadPassword
from app.shortages import raise_if_shortage

_SECONDS_BEFORE_ASKING_AGAIN = 20


@contextlib.contextmanager
def _expecting_a_keyring() -> Iterator[None]:
    """A keyring existed when the password was saved, so an absent one is probably starting."""
    try:
        yield
    except HaypileError as error:
        if error.reason is Reason.KEYRING_ABSENT:
            raise HaypileError(Reason.KEYRING_NOT_STARTED, detail=error.problem.detail) from None
        raise


class PasswordStore:
    """A password that was typed comes first, then the environment's, then the stored one."""

    def __init__(self, folders: Folders, interactive: bool):
        self._folder = folders.data / "passwords"
        self._interactive = interactive
        self._typed: dict[str, str] = {}
        self._allowed: dict[str, str] = {}
        """Stands in for an entry of an unlocked keyring that would ask for consent once more."""
        self._silent_until = 0.0

    def get(self, destination: Destination, may_prompt: bool = True) -> str | None:
        """None if we have none. An empty password is a password."""
        if not destination.encrypted:
            return None
        repository_id = destination.repository_id
        if repository_id in self._typed:
            return self._typed[repository_id]
        if (password := self.from_environment()) is not None:
            return password
        return self._stored_or_allowed(destination, may_prompt)

    def keyring_problem(self, destination: Destination) -> Reason | None:
        """Why the keyring would not give the password unasked. It reads none, and runs nothing."""
        name = destination.repository_id
        in_keyring = destination.password_storage is PasswordStorage.KEYRING
        if (
            not (destination.encrypted and in_keyring)
            or name in self._typed
            or self.is_overridden()
        ):
            return None
        if time.monotonic() < self._silent_until:  # Or each plan would wait for it in turn.
            return Reason.KEYRING_SILENT
        try:
            with _expecting_a_keyring():
                keyring.has(name)
        except HaypileError as error:
            if error.reason is Reason.KEYRING_SILENT:
                self._silent_until = time.monotonic() + _SECONDS_BEFORE_ASKING_AGAIN
            is_allowed = error.reason is Reason.KEYRING_REFUSED and name in self._allowed
            return None if is_allowed else error.reason
        return None

    def is_at_hand(self, destination: Destination) -> bool:
        """Whether `get` would give a password unasked. It reads none, and runs nothing."""
        name, storage = destination.repository_id, destination.password_storage
        if name in self._typed:
            return True
        if storage is PasswordStorage.KEYRING and time.monotonic() >= self._silent_until:
            with contextlib.suppress(HaypileError):
                return keyring.has(name)
        return False

    def stored(self, name: str, storage: PasswordStorage, may_prompt: bool = False) -> str | None:
        """The stored password, ignoring the environment."""
        if storage is PasswordStorage.FILE:
            return self._read(name)
        if storage is PasswordStorage.NOWHERE:
            return self._typed.get(name)
        with _expecting_a_keyring():
            if may_prompt or not self._interactive:
                return keyring.load(name, may_prompt and self._interactive)
            # In the engine: the keyring's libraries would take 18 MiB in the tray for good.
            return EngineProcess(LoadPassword(name)).run() if keyring.has(name) else None

    def known_good(self, destination: Destination) -> str | None:
        """The typed or stored password, if available. Both are known to have worked."""
        repository_id = destination.repository_id
        if repository_id in self._typed:
            return self._typed[repository_id]
        with contextlib.suppress(HaypileError):
            return self._stored_or_allowed(destination, may_prompt=False)
        return None

    def find(self, repository_id: str) -> str | None:
        """For a repository that no plan has: looks in every storage, without prompting."""
        for storage in (PasswordStorage.FILE, PasswordStorage.KEYRING):
            try:
                password = self.get(
                    Destination(repository_id, Folder(b""), True, storage), may_prompt=False
                )
            except HaypileError as error:
                if error.reason is Reason.PASSWORD_COMMAND_FAILED:
                    raise
            else:
                if password is not None:
                    return password
        return None

    def from_environment(self) -> str | None:
        if (password := os.environ.get("BORG_PASSPHRASE")) is not None:
            return password
        command = os.environ.get("BORG_PASSCOMMAND")
        return password_from_command(command, Reason.PASSWORD_COMMAND_FAILED) if command else None

    def require(self, storage: PasswordStorage) -> None:
        """Raises unless a password could be stored there now."""
        if storage is PasswordStorage.KEYRING:
            keyring.unlock(self._interactive)

    def keep(
        self, repository_id: str, password: str, storage: PasswordStorage, may_prompt: bool = True
    ) -> None:
        if storage is PasswordStorage.KEYRING:
            keyring.save(repository_id, password, may_prompt and self._interactive)
            self._allowed[repository_id] = password
        if storage is PasswordStorage.FILE:
            write_state(self._folder / repository_id, password.encode())
        else:
            (self._folder / repository_id).unlink(missing_ok=True)
        if storage is PasswordStorage.NOWHERE or self.is_overridden():
            self._typed[repository_id] = password
        else:
            self._typed.pop(repository_id, None)

    def discard(self, name: str, storage: PasswordStorage, may_prompt: bool = False) -> None:
        self._typed.pop(name, None)
        (self._folder / name).unlink(missing_ok=True)
        if storage is PasswordStorage.KEYRING:
            self.remove_from_keyring(name, may_prompt)

    def remove_from_keyring(self, name: str, may_prompt: bool) -> None:
        self._allowed.pop(name, None)
        keyring.delete(name, may_prompt and self._interactive)

    def discard_if_possible(self, name: str, storage: PasswordStorage) -> None:
        with contextlib.suppress(HaypileError):
            self.discard(name, storage)

    def remember(self, repository_id: str, password: str) -> None:
        """Keeps it in memory until Haypile quits, and leaves any stored copy alone."""
        self._typed[repository_id] = password

    def is_overridden(self) -> bool:
        return "BORG_PASSPHRASE" in os.environ or bool(os.environ.get("BORG_PASSCOMMAND"))

    def _stored_or_allowed(self, destination: Destination, may_prompt: bool) -> str | None:
        name, storage = destination.repository_id, destination.password_storage
        if storage is not PasswordStorage.KEYRING:
            return self.stored(name, storage)
        if name in self._allowed and self._would_ask_for_consent(name):
            return self._allowed[name]
        password = self.stored(name, storage, may_prompt)
        if may_prompt and password is not None:
            self._allowed[name] = password
        return password

    def _would_ask_for_consent(self, name: str) -> bool:
        try:
            with ignoring(Reason.KEYRING_LOCKED, Reason.KEYRING_ABSENT):
                keyring.has(name)
        except HaypileError as error:
            if error.reason is not Reason.KEYRING_REFUSED:
                raise
            return True
        return False

    def _read(self, repository_id: str) -> str | None:
        try:
            return (self._folder / repository_id).read_bytes().decode()
        except (OSError, ValueError) as error:
            raise_if_shortage(error)
            return None
