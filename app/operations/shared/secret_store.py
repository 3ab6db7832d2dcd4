"""Secrets other than the passwords of backups. They go to the keyring, or by choice to a file."""

import hashlib
from dataclasses import replace
from typing import TypeVar

from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.keys import KEYRING_REASONS
from app.domain.location import Cloud, Location
from app.operations.shared.password_store import PasswordStore

L = TypeVar("L", bound=Location)


class SecretStore:
    """`storage` is always that of the backups' password, which the other secrets follow."""

    def __init__(self, passwords: PasswordStore):
        self._passwords = passwords
        self._in_memory: dict[str, str] = {}

    def keep(self, name: str, secret: str, storage: PasswordStorage) -> None:
        """Where a password is not stored at all, the secret still goes to a working keyring."""
        try:
            where = PasswordStorage.KEYRING if storage is PasswordStorage.NOWHERE else storage
            self._passwords.keep(name, secret, where)
            self._in_memory.pop(name, None)
        except HaypileError as error:
            if not (storage is PasswordStorage.NOWHERE and error.reason in KEYRING_REASONS):
                raise
            self._in_memory[name] = secret

    def keep_only_in(self, name: str, secret: str, storage: PasswordStorage) -> None:
        """For a secret that has one owner, so that no copy is needed in the other place."""
        self.keep(name, secret, storage)
        if storage is PasswordStorage.FILE:
            with ignoring(*KEYRING_REASONS):
                self._passwords.remove_from_keyring(name, may_prompt=False)

    def move(self, name: str, storage: PasswordStorage) -> None:
        """Follows a password that has moved. The secret stays if the keyring will not have it."""
        where = storage if storage is PasswordStorage.FILE else PasswordStorage.KEYRING
        with ignoring(*KEYRING_REASONS):
            if secret := self.get(name, PasswordStorage.KEYRING, may_prompt=True):
                self.keep_only_in(name, secret, where)

    def is_in_file(self, name: str) -> bool:
        return self._passwords.stored(name, PasswordStorage.FILE) is not None

    def get(self, name: str, storage: PasswordStorage, may_prompt: bool) -> str | None:
        stored = self._passwords.stored
        if secret := self._in_memory.get(name) or stored(name, PasswordStorage.FILE):
            return secret
        may_lack_keyring = (
            () if storage is PasswordStorage.KEYRING else (Reason.KEYRING_NOT_STARTED,)
        )
        with ignoring(*may_lack_keyring):
            return stored(name, PasswordStorage.KEYRING, may_prompt)
        return None

    def discard(self, name: str) -> None:
        self._in_memory.pop(name, None)
        self._passwords.discard_if_possible(name, PasswordStorage.KEYRING)

    def keep_login(self, location: Location, storage: PasswordStorage) -> None:
        """Stores the secret that the location was given, if any."""
        if isinstance(location, Cloud) and location.needs_secret and location.secret:
            self.keep(login_name(location), location.secret, storage)

    def signed_in(
        self,
        location: L,
        storage: PasswordStorage = PasswordStorage.NOWHERE,
        may_prompt: bool = True,
    ) -> L:
        """Returns the location with its secret, if it needs one. Raises if there is none."""
        if not (isinstance(location, Cloud) and location.needs_secret) or location.secret:
            return location
        if secret := self.get(login_name(location), storage, may_prompt):
            return replace(location, secret=secret)
        raise HaypileError(Reason.LOGIN_NEEDED, location.address)


def login_name(cloud: Cloud) -> str:
    """Named for the account, so that no crafted location gets a secret sent to another host."""
    return "login-" + hashlib.sha256(ascii(cloud.account).encode()).hexdigest()[:32]


def heartbeat_name(plan_id: str) -> str:
    return f"heartbeat-{plan_id}"


def without_secret(location: L) -> L:
    return replace(location, secret=None) if isinstance(location, Cloud) else location
