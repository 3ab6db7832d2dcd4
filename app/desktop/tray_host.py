"""Notices a StatusNotifier tray starting or ending.

Not through QtDBus: from Python, its service watcher deadlocks with Qt's own D-Bus thread.
"""

from collections.abc import Callable

from jeepney import message_bus

from app.desktop.bus import Bus, BusError
from app.desktop.listener import Listener, owner_changes

_WATCHER = "org.kde.StatusNotifierWatcher"


def watch_tray_host(changed: Callable[[bool], None]) -> Callable[[], None]:
    """Tells whether there is one, on another thread: at first, and then with each change.

    Returns the function that stops it.
    """
    return Listener("SESSION", [owner_changes(_WATCHER)], lambda _all: changed(_is_running())).stop


def _is_running() -> bool:
    try:
        with Bus("SESSION") as bus:
            return bool(bus.call(message_bus, "NameHasOwner", "s", (_WATCHER,))[0])
    except BusError:
        return False
