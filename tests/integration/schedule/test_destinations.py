"""A destination with a slower schedule than its plan's, and what a cloud waits for."""

from dataclasses import replace
from datetime import timedelta

import pytest

from app.desktop.conditions import NETWORK_MANAGER
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.schedule import Frequency, Schedule
from app.domain.status import Cause
from tests.integration.schedule.test_waiting import set_property
from tests.support.cloud_plans import CloudDriver
from tests.support.desktop import call
from tests.support.files import write

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def cloud(service, webdav, source, tmp_path):
    return CloudDriver(service, webdav, write(source, {"letter": b"Dear you"}), tmp_path)


def run_due(service):
    return [job.wait().run for job in service.scheduler.run_due()]


def test_a_slower_destination_is_skipped_until_due_and_caught_up(service, plan, clock, tmp_path):
    def backed_up():
        return {run.repository_id for run in run_due(service) if run.counts_as_backup}

    near = plan.destinations[0].repository_id
    spare = bytes(tmp_path / "spare")
    far = service.destinations.add(plan.id, spare, storage=PasswordStorage.NOWHERE).repository_id
    tomorrow = clock.now.astimezone() + timedelta(days=1)
    weekly = Schedule(Frequency.WEEKLY, weekday=(tomorrow.weekday() + 5) % 7)
    service.destinations.change(plan.id, far, lambda old: replace(old, schedule=weekly))
    assert backed_up() == {near, far}

    clock.advance(days=5)
    assert backed_up() == {near}
    status = service.status.of(plan.id)
    assert (status.cause, status.overdue) == (Cause.BACKED_UP, False)
    assert status.next_run <= clock.now + timedelta(hours=1)
    due = status.destinations[1].next_run.astimezone()
    assert (due.weekday(), due.time()) == (weekly.weekday, weekly.at)

    clock.advance(days=3)  # The computer was off on that day.
    assert backed_up() == {near, far}
    assert backed_up() == set()
    jobs = service.backups.start(service.plans.get(plan.id))
    assert {job.wait().run.repository_id for job in jobs} == {near, far}


def test_a_cloud_waits_for_an_unmetered_network(desktop, service, cloud, clock):
    desktop.start_bus("SYSTEM")
    desktop.start_mock("networkmanager")
    mock = NETWORK_MANAGER.with_interface("org.freedesktop.DBus.Mock")
    call("SYSTEM", mock, "AddProperty", "ssv", NETWORK_MANAGER.interface, "Metered", ("u", 1))
    cloud.create(schedule=Schedule(needs_unmetered=True))
    assert run_due(service) == []
    assert service.status.of(cloud.plan.id).problem.reason is Reason.METERED_NETWORK

    cloud.change(schedule=Schedule())
    assert [run.counts_as_backup for run in run_due(service)] == [True]
    clock.advance(hours=2)
    assert service.scheduler.run_due_checks() == []  # Whatever the plan says.
    set_property(NETWORK_MANAGER, "Metered", ("u", 2))
    (checked,) = service.scheduler.run_due_checks()
    assert checked.wait().check_state.restored
    set_property(NETWORK_MANAGER, "State", ("u", 20))
    assert run_due(service) == []
    assert service.status.of(cloud.plan.id).problem.reason is Reason.OFFLINE


def test_a_cloud_that_is_down_is_tried_less_and_less_and_is_no_failure(service, cloud, clock):
    cloud.create().back_up()
    cloud.server.stop()
    clock.advance(hours=1, minutes=1)
    tries = [run.problem.reason for _ in range(6) for run in run_due(service)]
    assert tries == [Reason.SERVER_UNREACHABLE] * 3
    status = service.status.of(cloud.plan.id)
    assert status.cause is Cause.BACKED_UP
    assert status.next_run > clock.now

    cloud.server.start()
    clock.advance(minutes=6)
    assert [run.counts_as_backup for run in run_due(service)] == [True]
    cloud.assert_restores_itself()
