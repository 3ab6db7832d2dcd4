"""The desktop's notifications, with their buttons."""

import html
import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from jeepney import DBusAddress, MatchRule, Message

from app.desktop.bus import BusError, BusTimeoutError
from app.desktop.listener import Listener, member_of, owner_changes
from app.domain.notices import NoticeAction, NoticeText
from app.domain.values import frozen

log = logging.getLogger(__name__)

SERVICE = "org.freedesktop.Notifications"
_SERVER = DBusAddress("/org/freedesktop/Notifications", SERVICE, SERVICE)
_HINTS = {"desktop-entry": ("s", "haypile")}
_SERVERS_OWN_TIMEOUT = -1


@frozen
class _Shown:
    id: int
    chosen: Callable[[NoticeAction], None]


class Notifications:
    """At most one notification for each topic. Callbacks come on another thread."""

    def __init__(self, server_changed: Callable[[], None]):
        self._server_changed = server_changed
        self._shown: dict[str, _Shown] = {}
        self._lock = threading.Lock()
        rules = [
            MatchRule(type="signal", sender=SERVICE, interface=SERVICE),
            owner_changes(SERVICE),
        ]
        self._listener = Listener("SESSION", rules, self._on_signals)

    def close(self) -> None:
        self._listener.stop()

    def show(
        self, topic: str, icon: str, text: NoticeText, chosen: Callable[[NoticeAction], None]
    ) -> bool:
        """False if nothing was shown, so that it can be tried again later."""
        try:
            (abilities,) = self._listener.call(_SERVER, "GetCapabilities")
        except BusError as error:
            log.debug("No notifications: %s", error)
            return False
        # The title is always plain text.
        body = html.escape(text.body, quote=False) if "body-markup" in abilities else text.body
        actions = [str(part) for action in text.actions for part in action]
        with self._lock:
            replaced = self._shown[topic].id if topic in self._shown else 0
            try:
                (number,) = self._listener.call(
                    _SERVER,
                    "Notify",
                    "susssasa{sv}i",
                    *("Haypile", replaced, icon, text.title, body),
                    *(actions if "actions" in abilities else [], _HINTS, _SERVERS_OWN_TIMEOUT),
                )
            except BusError as error:
                log.debug("A notification was not confirmed: %s", error)
                # A slow server shows it late, and trying again would show it twice.
                return isinstance(error, BusTimeoutError)
            self._shown[topic] = _Shown(number, chosen)
        return True

    def withdraw(self, topic: str) -> None:
        with self._lock:
            shown = self._shown.pop(topic, None)
        if shown:
            with suppress(BusError):
                self._listener.call(_SERVER, "CloseNotification", "u", shown.id)

    def _on_signals(self, signals: list[Message]) -> None:
        for signal in signals:
            match member_of(signal), signal.body:
                case "ActionInvoked", (number, action) if action in set(NoticeAction):
                    with self._lock:
                        matching = [each for each in self._shown.values() if each.id == number]
                    for shown in matching:
                        shown.chosen(NoticeAction(action))
                case "NotificationClosed", (number, _why):
                    with self._lock:
                        self._shown = {t: s for t, s in self._shown.items() if s.id != number}
                case "NameOwnerChanged", (_name, _old, ""):
                    # The next server gives the same numbers to other programs' notifications.
                    with self._lock:
                        self._shown.clear()
                case "NameOwnerChanged" | "NameAcquired", _:
                    self._server_changed()
