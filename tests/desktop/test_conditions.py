"""Battery, network and sleep, from services that answer, lack, hang or start late."""

import signal
import threading

import pytest

from app.desktop.conditions import (
    NETWORK_MANAGER,
    UPOWER,
    Conditions,
    read_conditions,
    watch_conditions,
)
from app.desktop.sleep import GNOME, KDE, LOGIND, holding_off_sleep
from app.domain.run import Outcome
from tests.support.desktop import call
from tests.support.endless import make_endless
from tests.support.waiting import wait_for

MOCK = "org.freedesktop.DBus.Mock"


def set_property(service, name, value):
    properties = service.with_interface("org.freedesktop.DBus.Properties")
    call("SYSTEM", properties, "Set", "ssv", service.interface, name, value)


def inhibitors():
    return [each[:2] for each in call("SYSTEM", LOGIND, "ListInhibitors")[0]]


@pytest.fixture
def changed(desktop):
    event = threading.Event()
    stop = watch_conditions(event.set)
    yield event
    stop()


def test_battery_and_network_are_read(desktop, system_bus):
    desktop.start_mock("upower")
    desktop.start_mock("networkmanager")
    assert read_conditions() == Conditions()

    set_property(UPOWER, "OnBattery", ("b", True))
    metered = (NETWORK_MANAGER.interface, "Metered", ("u", 3))
    call("SYSTEM", NETWORK_MANAGER.with_interface(MOCK), "AddProperty", "ssv", *metered)
    assert read_conditions() == Conditions(on_battery=True, metered=True)

    set_property(NETWORK_MANAGER, "Metered", ("u", 4))
    set_property(NETWORK_MANAGER, "State", ("u", 20))
    assert read_conditions() == Conditions(on_battery=True, offline=True)


@pytest.mark.parametrize("address", ["unix:path=/nonexistent", "nonsense", "autolaunch:x=y"])
def test_without_a_bus_nothing_holds_a_backup_back(monkeypatch, address):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", address)
    with holding_off_sleep():
        assert read_conditions() == Conditions()


def test_a_service_that_hangs_turns_off_only_its_own_feature(desktop, system_bus):
    upower = desktop.start_mock("upower")
    desktop.start_mock("networkmanager")
    set_property(UPOWER, "OnBattery", ("b", True))
    set_property(NETWORK_MANAGER, "State", ("u", 20))
    upower.send_signal(signal.SIGSTOP)
    try:
        assert read_conditions() == Conditions(offline=True)
    finally:
        upower.send_signal(signal.SIGCONT)


def test_changes_are_heard_from_a_bus_that_starts_late_and_restarts(desktop, changed):
    for _life in range(2):
        bus = desktop.start_bus("SYSTEM")
        wait_for(changed.is_set)
        changed.clear()
        upower = desktop.start_mock("upower")
        wait_for(changed.is_set)
        changed.clear()
        set_property(UPOWER, "OnBattery", ("b", True))
        wait_for(changed.is_set)
        desktop.end(bus)
        desktop.end(upower)
        changed.clear()


def test_waking_is_heard(desktop, system_bus, changed):
    desktop.start_mock("logind")
    wait_for(changed.is_set)
    changed.clear()
    woke = (LOGIND.interface, "PrepareForSleep", "b", [("b", False)])
    call("SYSTEM", LOGIND.with_interface(MOCK), "EmitSignal", "sssav", *woke)
    wait_for(changed.is_set)


def test_sleep_is_held_off_during_a_backup_and_no_longer(
    desktop, system_bus, service, plan, source
):
    make_endless(source / "endless")
    desktop.start_mock("logind")
    (job,) = service.backups.start(plan)
    assert wait_for(inhibitors) == [("sleep", "Haypile")]
    job.stop()
    assert job.wait().run.outcome is Outcome.CANCELLED
    wait_for(lambda: not inhibitors())


@pytest.mark.parametrize(
    ("known", "mode"), [("block block-weak", "block-weak"), ("block", "block")]
)
def test_logind_gets_the_lock_that_lets_the_user_suspend(desktop, system_bus, known, mode):
    desktop.start_mock("logind")
    inhibit = f"""
if args[3] not in {known.split()}:
    raise dbus.DBusException("Invalid mode", name="org.freedesktop.DBus.Error.InvalidArgs")
ret = dbus.types.UnixFd(0)"""
    mock = LOGIND.with_interface(MOCK)
    call("SYSTEM", mock, "AddMethod", "sssss", LOGIND.interface, "Inhibit", "ssss", "h", inhibit)
    with holding_off_sleep():
        _time, arguments = call("SYSTEM", mock, "GetMethodCalls", "s", "Inhibit")[0][-1]
    assert (arguments[0][1], arguments[3][1]) == ("sleep", mode)


@pytest.mark.parametrize(
    ("session", "method", "signature", "flags", "undo"),
    [
        (GNOME, "Inhibit", "susu", {3: 4}, "Uninhibit"),
        (KDE, "AddInhibition", "uss", {0: 1}, "ReleaseInhibition"),
    ],
)
def test_the_desktop_is_asked_not_to_suspend_but_may_lock_the_screen(
    desktop, session_bus, session, method, signature, flags, undo
):
    def calls():
        made = call("SESSION", mock, "GetCalls")[0]
        return [(name, [value for _, value in arguments]) for _time, name, arguments in made]

    name, mock = session.bus_name, session.with_interface(MOCK)
    command = ("/usr/bin/python3", "-m", "dbusmock", name, session.object_path, session.interface)
    desktop.serve("SESSION", name, *command)
    methods = [(method, signature, "u", "ret = 7"), (undo, "u", "", "")]
    call("SESSION", mock, "AddMethods", "sa(ssss)", "", methods)
    with holding_off_sleep():
        ((_name, arguments),) = calls()
        assert flags.items() <= dict(enumerate(arguments)).items()
    assert calls()[1:] == [(undo, [7])]
