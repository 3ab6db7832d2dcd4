"""What the scheduler waits for: power, the network, a share that hangs, and the keyring."""

import contextlib

import pytest
import secretstorage

from app.desktop import hanging
from app.desktop.conditions import NETWORK_MANAGER, UPOWER
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.run import Outcome
from app.domain.schedule import Schedule
from app.domain.status import Cause
from tests.support import PASSWORD
from tests.support.desktop import call
from tests.support.privileges import needs_root
from tests.support.shares import dead_share, share
from tests.support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def desktop(desktop):
    desktop.start_bus("SYSTEM")
    return desktop


@pytest.fixture
def outcomes(service, plan):
    return lambda: [
        run.problem.reason if run.problem else run.outcome for run in service.history.runs(plan.id)
    ]


@pytest.fixture
def waits_for(service, plan):
    def reason():
        status = service.status.of(plan.id)
        assert status.cause is Cause.BLOCKED
        return status.problem.reason

    return reason


def set_property(service, name, value):
    properties = service.with_interface("org.freedesktop.DBus.Properties")
    call("SYSTEM", properties, "Set", "ssv", service.interface, name, value)


def one_round(service):
    service.scheduler.start()
    service.scheduler.stop()
    for job in service.jobs.active():
        job.wait()


def test_a_backup_waits_for_mains_power(desktop, service, plan, edit, outcomes, waits_for):
    desktop.start_mock("upower")
    set_property(UPOWER, "OnBattery", ("b", True))
    edit(plan, schedule=Schedule(needs_mains=True))
    service.scheduler.start()
    assert service.scheduler.run_due() == []
    assert waits_for() is Reason.ON_BATTERY
    set_property(UPOWER, "OnBattery", ("b", False))
    wait_for(lambda: outcomes() == [Outcome.SUCCEEDED])


def test_backups_run_when_power_and_network_cannot_be_asked(desktop, service, plan, edit, outcomes):
    edit(plan, schedule=Schedule(needs_mains=True, needs_unmetered=True))
    one_round(service)
    assert outcomes() == [Outcome.SUCCEEDED]


@needs_root
def test_a_share_is_waited_for_without_a_network_and_while_it_hangs(
    desktop, service, plan, outcomes, waits_for
):
    desktop.start_mock("networkmanager")
    set_property(NETWORK_MANAGER, "State", ("u", 20))
    with dead_share(plan.destinations[0].address), pytest.MonkeyPatch.context() as patch:
        patch.setattr(hanging, "TIMEOUT_SECONDS", 0.1)
        one_round(service)
        assert waits_for() is Reason.OFFLINE
        set_property(NETWORK_MANAGER, "State", ("u", 70))
        one_round(service)
        assert waits_for() is Reason.DESTINATION_ABSENT
    wait_for(lambda: service.status.of(plan.id).destinations[0].present)
    one_round(service)
    assert outcomes() == [Outcome.SUCCEEDED]


@needs_root
def test_only_a_share_waits_on_a_metered_network(
    desktop, service, plan, edit, outcomes, waits_for, tmp_path
):
    desktop.start_mock("networkmanager")
    mock = NETWORK_MANAGER.with_interface("org.freedesktop.DBus.Mock")
    call("SYSTEM", mock, "AddProperty", "ssv", NETWORK_MANAGER.interface, "Metered", ("u", 1))
    edit(plan, schedule=Schedule(needs_unmetered=True))
    folder = tmp_path / "repository"
    exported = folder.rename(tmp_path / "exported")
    folder.mkdir()
    with share(exported, folder):
        one_round(service)
        assert waits_for() is Reason.METERED_NETWORK
    exported.rename(folder)
    one_round(service)
    assert outcomes() == [Outcome.SUCCEEDED]


def test_a_keyring_that_is_late_or_locked_gives_no_stream_of_failures(
    desktop, service, plan, clock, monkeypatch, outcomes
):
    desktop.start_bus("SESSION")
    keyring = desktop.start_keyring()
    monkeypatch.delenv("BORG_PASSPHRASE")
    service.passwords.supply(
        plan.id, plan.destinations[0].repository_id, PASSWORD, PasswordStorage.KEYRING
    )
    with contextlib.closing(secretstorage.dbus_init()) as bus:
        secretstorage.Collection(bus).lock()
    for _hour in range(3):
        one_round(service)
        clock.advance(hours=1)
    assert outcomes() == [Reason.KEYRING_LOCKED]

    desktop.end(keyring)
    one_round(service)
    assert service.status.of(plan.id).destinations[0].waiting.reason is Reason.KEYRING_NOT_STARTED
    assert outcomes() == [Reason.KEYRING_LOCKED]
    (under_cron,) = service.scheduler.run_due()
    assert under_cron.wait().run.problem.reason is Reason.KEYRING_NOT_STARTED

    desktop.start_keyring()
    one_round(service)
    assert outcomes()[0] is Outcome.SUCCEEDED
