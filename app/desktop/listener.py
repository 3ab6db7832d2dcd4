"""Receives D-Bus signals on its own thread, and reconnects if the bus is absent or restarts."""

import logging
import os
import selectors
import threading
from collections.abc import Callable, Sequence
from typing import Any

from jeepney import DBusAddress, HeaderFields, MatchRule, Message

from app.desktop.bus import Bus, BusError, BusKind

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.5
LAST_RETRY_SECONDS = 60.0


def owner_changes(service: str) -> MatchRule:
    """Matches when the service starts or ends."""
    rule = MatchRule(type="signal", sender="org.freedesktop.DBus", member="NameOwnerChanged")
    rule.add_arg_condition(0, service)
    return rule


def member_of(signal: Message) -> str:
    return str(signal.header.fields[HeaderFields.member])


class Listener:
    """Calls `on_signals` with each batch of signals.

    Every new connection brings the bus's own NameAcquired, so the callback also runs whenever a
    signal may have been missed.
    """

    def __init__(
        self, kind: BusKind, rules: Sequence[MatchRule], on_signals: Callable[[list[Message]], None]
    ):
        self._kind = kind
        self._rules = rules
        self._on_signals = on_signals
        self._bus: Bus | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._wakeup = os.eventfd(0, os.EFD_CLOEXEC)
        self._thread = threading.Thread(target=self._run, name="d-bus listener", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if self._stopping.is_set():
            return
        self._stopping.set()
        os.eventfd_write(self._wakeup, 1)
        self._thread.join()
        os.close(self._wakeup)

    def call(
        self, address: DBusAddress, method: str, signature: str | None = None, *body: object
    ) -> Any:
        """Call on the listening connection, for services that signal only to their caller."""
        with self._lock:
            if self._bus is None:
                raise BusError("Not connected")
            try:
                return self._bus.call(address, method, signature, body)
            finally:
                # The call may have read signals off the socket.
                os.eventfd_write(self._wakeup, 1)

    def _run(self) -> None:
        delay = FIRST_RETRY_SECONDS
        while not self._stopping.is_set():
            try:
                with Bus(self._kind) as bus:
                    for rule in self._rules:
                        bus.subscribe(rule)
                    delay = FIRST_RETRY_SECONDS
                    self._listen(bus)
            except BusError as error:
                log.debug("No %s bus: %s", self._kind, error)
                self._stopping.wait(delay)
                delay = min(delay * 2, LAST_RETRY_SECONDS)

    def _listen(self, bus: Bus) -> None:
        self._bus = bus
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(bus, selectors.EVENT_READ)
                selector.register(self._wakeup, selectors.EVENT_READ)
                while not self._stopping.is_set():
                    self._deliver(bus)
                    if any(key.fd == self._wakeup for key, _events in selector.select()):
                        os.eventfd_read(self._wakeup)
        finally:
            with self._lock:
                self._bus = None

    def _deliver(self, bus: Bus) -> None:
        with self._lock:
            signals = bus.take_signals()
        if signals:
            try:
                self._on_signals(signals)
            except Exception:
                log.exception("A D-Bus signal could not be handled")
