"""Power and network, from UPower and NetworkManager. Without them, no backup has to wait."""

from collections.abc import Callable

from jeepney import DBusAddress, MatchRule, Message

from app.desktop.bus import Bus, BusError
from app.desktop.listener import Listener, member_of, owner_changes
from app.desktop.sleep import LOGIND
from app.domain.values import frozen

UPOWER = DBusAddress("/org/freedesktop/UPower", "org.freedesktop.UPower", "org.freedesktop.UPower")
NETWORK_MANAGER = DBusAddress(
    "/org/freedesktop/NetworkManager",
    "org.freedesktop.NetworkManager",
    "org.freedesktop.NetworkManager",
)

# NMMetered: yes, and guessed yes.
_METERED = (1, 3)
# NMState: asleep, disconnected, disconnecting, connecting. "Local only" can reach a share.
_OFFLINE = (10, 20, 30, 40)


@frozen
class Conditions:
    on_battery: bool = False
    metered: bool = False
    offline: bool = False


def read_conditions() -> Conditions:
    try:
        with Bus("SYSTEM") as bus:
            return Conditions(
                on_battery=_ask(bus, UPOWER, "OnBattery") is True,
                metered=_ask(bus, NETWORK_MANAGER, "Metered") in _METERED,
                offline=_ask(bus, NETWORK_MANAGER, "State") in _OFFLINE,
            )
    except BusError:
        return Conditions()


def watch_conditions(changed: Callable[[], None]) -> Callable[[], None]:
    """Calls back, on another thread, after waking and when power or network may have changed.

    Returns the function that stops it.
    """

    def on_signals(signals: list[Message]) -> None:
        if not all(map(_is_falling_asleep, signals)):
            changed()

    rules = [MatchRule(type="signal", sender=LOGIND.bus_name, member="PrepareForSleep")]
    for service in (UPOWER, NETWORK_MANAGER):
        rules.append(MatchRule(type="signal", sender=service.bus_name, path=service.object_path))
        rules.append(owner_changes(service.bus_name))
    return Listener("SYSTEM", rules, on_signals).stop


def _is_falling_asleep(signal: Message) -> bool:
    return member_of(signal) == "PrepareForSleep" and signal.body == (True,)


def _ask(bus: Bus, service: DBusAddress, name: str) -> object:
    try:
        return bus.get(service, name)
    except BusError:
        return None
