"""Finds entries in the Secret Service. It reads no secret, opens no dialog and never hangs."""

import contextlib
from collections.abc import Iterator, Mapping

from jeepney import DBusAddress, message_bus

from app.desktop.bus import Bus, BusError, BusTimeoutError
from app.domain.errors import HaypileError, Reason
from app.domain.values import frozen

NO_OBJECT = "/"
SECONDS_TO_ANSWER = 8.0
"""The first call may have to start the service."""

_NAME = "org.freedesktop.secrets"
_ROOT = "/org/freedesktop/secrets"


@frozen
class Entry:
    path: str
    needs_consent: bool
    """KeePassXC by default locks each entry for each connection, until the user allows it."""


def default_is_locked() -> bool:
    with _connected() as bus:
        return _is_locked(bus, _default(bus))


def find(attributes: Mapping[str, str]) -> Entry | None:
    """Raises KEYRING_LOCKED if the default keyring has to be unlocked first.

    It searches each keyring by itself: a search of the whole service makes KeePassXC open its
    dialog. The others are searched too, since KeePassXC's default is whichever tab is in front.
    """
    with _connected() as bus:
        default = _default(bus)
        paths = [] if default == NO_OBJECT else _search(bus, default, attributes)
        is_locked = _is_locked(bus, default)
        if not paths:
            for other in bus.get(_address(_ROOT, "Service"), "Collections"):
                if other != default and not _is_locked(bus, other):
                    paths += _search(bus, other, attributes)
            is_locked = is_locked and not paths
        if is_locked:
            raise HaypileError(Reason.KEYRING_LOCKED)
        return Entry(paths[0], bus.get(_address(paths[0], "Item"), "Locked")) if paths else None


def delete_without_asking(entry: Entry) -> bool:
    """False if the keyring would first ask the user."""
    with _connected() as bus:
        (prompt,) = bus.call(_address(entry.path, "Item"), "Delete", timeout=SECONDS_TO_ANSWER)
        if prompt != NO_OBJECT:
            bus.call(_address(prompt, "Prompt"), "Dismiss")
        return bool(prompt == NO_OBJECT)


@contextlib.contextmanager
def _connected() -> Iterator[Bus]:
    try:
        with Bus("SESSION") as bus:
            try:
                yield bus
            except BusTimeoutError:
                if bus.call(message_bus, "NameHasOwner", "s", (_NAME,))[0]:
                    raise HaypileError(Reason.KEYRING_SILENT) from None
                raise
    except BusError as error:
        raise HaypileError(Reason.KEYRING_ABSENT, detail=str(error)) from None


def _address(path: str, interface: str) -> DBusAddress:
    return DBusAddress(path, _NAME, f"org.freedesktop.Secret.{interface}")


def _default(bus: Bus) -> str:
    service = _address(_ROOT, "Service")
    return str(bus.call(service, "ReadAlias", "s", ("default",), SECONDS_TO_ANSWER)[0])


def _is_locked(bus: Bus, collection: str) -> bool:
    """A default keyring that does not exist yet counts as locked: making it needs a dialog."""
    return collection == NO_OBJECT or bool(bus.get(_address(collection, "Collection"), "Locked"))


def _search(bus: Bus, collection: str, attributes: Mapping[str, str]) -> list[str]:
    address = _address(collection, "Collection")
    return list(bus.call(address, "SearchItems", "a{ss}", (attributes,), SECONDS_TO_ANSWER)[0])
