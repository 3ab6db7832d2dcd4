"""Scheduled backups that wait for power or for a network, and are made when that comes."""

import pytest

from app.desktop.conditions import NETWORK_MANAGER, UPOWER
from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support.desktop import call

# NetworkManager's numbers
DISCONNECTED, CONNECTED = 20, 70
METERED, UNMETERED = 1, 2


def set_property(service, name, value):
    properties = service.with_interface("org.freedesktop.DBus.Properties")
    call("SYSTEM", properties, "Set", "ssv", service.interface, name, value)


@pytest.fixture
def laptop(desktop):
    """On a train: on battery, and with a metered network that is down."""
    desktop.start_bus("SYSTEM")
    desktop.start_mock("upower")
    desktop.start_mock("networkmanager")
    mock = NETWORK_MANAGER.with_interface("org.freedesktop.DBus.Mock")
    call("SYSTEM", mock, "AddProperty", "ssv", NETWORK_MANAGER.interface, "Metered", ("u", METERED))
    set_property(NETWORK_MANAGER, "State", ("u", DISCONNECTED))
    set_property(UPOWER, "OnBattery", ("b", True))


WAITS = {
    Reason.OFFLINE: (NETWORK_MANAGER, "State", ("u", CONNECTED)),
    Reason.ON_BATTERY: (UPOWER, "OnBattery", ("b", False)),
    Reason.METERED_NETWORK: (NETWORK_MANAGER, "Metered", ("u", UNMETERED)),
}


@follows(*WAITS)
@pytest.mark.usefixtures("laptop")
def test_the_backup_is_made_when_nothing_is_left_to_wait_for(scenario, service, sshd):
    scenario.add("--wait-for-mains", "--wait-for-unmetered", "--no-checks", place=sshd.address())
    for reason, change in WAITS.items():
        assert scenario.run("run-due", "--json").json == []
        scenario.meet_problem(reason, service.status.of(service.plans.named(PLAN).id).problem)
        set_property(*change)
    scenario.run("run-due")
    scenario.restore_and_compare()
