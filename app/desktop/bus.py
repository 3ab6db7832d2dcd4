"""A D-Bus connection on which every failure is a BusError, and no call waits for ever."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self

from jeepney import (
    DBusAddress,
    DBusErrorResponse,
    MatchRule,
    Message,
    Properties,
    message_bus,
    new_method_call,
)
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

BusKind = Literal["SESSION", "SYSTEM"]

QUERY_SECONDS = 3.0


class BusError(Exception):
    """The bus or the service is missing, too slow, or refused the call."""

    def __init__(self, text: str, name: str = ""):
        super().__init__(text)
        self.name = name
        """D-Bus's name for the error, if the other side gave one."""


class BusTimeoutError(BusError):
    """The service may still carry out the call."""


@contextmanager
def _as_bus_error() -> Iterator[None]:
    try:
        yield
    except DBusErrorResponse as error:
        raise BusError(str(error.data[0]) if error.data else error.name, error.name) from error
    except TimeoutError as error:
        raise BusTimeoutError("No answer in time") from error
    # jeepney reports a bus address that is unset, malformed or unsupported with the last three.
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise BusError(str(error) or type(error).__name__) from error


class Bus:
    """For one thread at a time. Connecting takes about a millisecond."""

    def __init__(self, kind: BusKind, enable_fds: bool = False):
        with _as_bus_error():
            self._connection = open_dbus_connection(kind, enable_fds, auth_timeout=QUERY_SECONDS)
        # Without a filter, jeepney drops the signals that arrive during a call.
        self._signals: deque[Message] = deque()
        self._connection.filter(MatchRule(type="signal"), queue=self._signals)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def fileno(self) -> int:
        return int(self._connection.sock.fileno())

    def call(
        self,
        address: DBusAddress,
        method: str,
        signature: str | None = None,
        body: tuple[object, ...] = (),
        timeout: float = QUERY_SECONDS,
    ) -> Any:
        """The reply's values, as a tuple."""
        return self._send(new_method_call(address, method, signature, body), timeout)

    def get(self, address: DBusAddress, name: str) -> Any:
        ((_signature, value),) = self._send(Properties(address).get(name), QUERY_SECONDS)
        return value

    def subscribe(self, rule: MatchRule) -> None:
        self._send(message_bus.AddMatch(rule), QUERY_SECONDS)

    def take_signals(self) -> list[Message]:
        """The signals that have arrived, without waiting for more."""
        with _as_bus_error():
            try:
                while True:
                    self._connection.recv_messages(timeout=0)
            except TimeoutError:
                signals = list(self._signals)
                self._signals.clear()
                return signals

    def _send(self, message: Message, timeout: float) -> Any:
        with _as_bus_error():
            return unwrap_msg(self._connection.send_and_get_reply(message, timeout=timeout))
