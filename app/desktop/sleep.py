"""Keeps an idle computer awake while a backup runs. The user's own Suspend still works.

A desktop suspends as the user, whose own weak lock logind ignores, so the desktop is asked too.
Xfce is not: its only way would also keep the screen from locking.
"""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from jeepney import DBusAddress

from app.desktop.bus import Bus, BusError

log = logging.getLogger(__name__)

LOGIND = DBusAddress(
    "/org/freedesktop/login1", "org.freedesktop.login1", "org.freedesktop.login1.Manager"
)
GNOME = DBusAddress(
    "/org/gnome/SessionManager", "org.gnome.SessionManager", "org.gnome.SessionManager"
)
KDE = DBusAddress(
    "/org/kde/Solid/PowerManagement/PolicyAgent",
    "org.kde.Solid.PowerManagement",
    "org.kde.Solid.PowerManagement.PolicyAgent",
)

_WHO, _WHY = "Haypile", "A backup is running"
_GNOME_SUSPEND = 4
_KDE_INTERRUPT_SESSION = 1


@contextmanager
def holding_off_sleep() -> Iterator[None]:
    """Without these services or their permission, the work goes on, and the computer may sleep."""
    with ExitStack() as held:
        for ask in (_ask_logind, _ask_gnome, _ask_kde):
            try:
                ask(held)
            except BusError as error:
                log.debug("Sleep is not held off: %s", error)
        yield


def _ask_logind(held: ExitStack) -> None:
    with Bus("SYSTEM", enable_fds=True) as bus:
        inhibit = partial(bus.call, LOGIND, "Inhibit", "ssss")
        try:
            (lock,) = inhibit(("sleep", _WHO, _WHY, "block-weak"))
        except BusError as error:
            if error.name != "org.freedesktop.DBus.Error.InvalidArgs":
                raise
            # Before systemd 257 this was the weak one. Since then it refuses the user too.
            (lock,) = inhibit(("sleep", _WHO, _WHY, "block"))
    held.enter_context(lock)


def _ask_gnome(held: ExitStack) -> None:
    request = ("haypile", 0, _WHY, _GNOME_SUSPEND)
    _ask_session(held, GNOME, "Inhibit", "susu", request, "Uninhibit")


def _ask_kde(held: ExitStack) -> None:
    request = (_KDE_INTERRUPT_SESSION, _WHO, _WHY)
    _ask_session(held, KDE, "AddInhibition", "uss", request, "ReleaseInhibition")


def _ask_session(
    held: ExitStack,
    service: DBusAddress,
    method: str,
    signature: str,
    request: tuple[object, ...],
    undo: str,
) -> None:
    bus = held.enter_context(Bus("SESSION"))  # The desktop forgets the request when this closes.
    cookie = bus.call(service, method, signature, request)

    @held.callback
    def release() -> None:
        with suppress(BusError):
            bus.call(service, undo, "u", cookie)
