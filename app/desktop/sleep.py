"""Keeps the computer awake while a backup runs, through logind."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from jeepney import DBusAddress

from app.desktop.bus import Bus, BusError

log = logging.getLogger(__name__)

LOGIND = DBusAddress(
    "/org/freedesktop/login1", "org.freedesktop.login1", "org.freedesktop.login1.Manager"
)


@contextmanager
def holding_off_sleep() -> Iterator[None]:
    """Without logind or its permission, the work goes on, and the computer may sleep."""
    with ExitStack() as held:
        try:
            with Bus("SYSTEM", enable_fds=True) as bus:
                request = ("sleep", "Haypile", "A backup is running", "block")
                (inhibitor,) = bus.call(LOGIND, "Inhibit", "ssss", request)
            held.enter_context(inhibitor)
        except BusError as error:
            log.debug("Sleep is not held off: %s", error)
        yield
