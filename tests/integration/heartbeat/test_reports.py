"""What each kind of run tells the monitor."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest

from app.domain.commands import Commands, Output
from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.plan import Selection, Settings
from app.domain.run import Outcome
from app.jobs.locks import RepositoryLock
from app.operations.plans import heartbeats
from app.service import Service
from tests.support import PASSWORD
from tests.support.monitor import CHECK
from tests.support.plans import PlanDriver
from tests.support.told import is_told
from tests.support.waiting import TIMEOUT, wait_for


@pytest.fixture(autouse=True)
def _patient_pings(monkeypatch):
    monkeypatch.setattr(heartbeats, "SECONDS_TO_START", TIMEOUT)
    monkeypatch.setattr(heartbeats, "SECONDS_TO_SEND", TIMEOUT)


@pytest.fixture
def make(service, source, tmp_path, monitor):
    (source / "letter").write_text("Dear you")

    def make(*folders, encrypt=False, **options):
        settings = Settings("Home", Selection((bytes(source),)), threads=1, **options)
        places = [bytes(tmp_path / name) for name in folders or ["first"]]
        plan = service.plans.create(settings, places, None, PasswordStorage.NOWHERE, encrypt)
        service.approvals.approve(plan.id, settings.commands.scripts)
        service.heartbeats.set(plan.id, monitor.address, PasswordStorage.FILE)
        return service.plans.get(plan.id)

    return make


@pytest.fixture
def heard(service, monitor):
    """Waits for the jobs and their report, and returns the signals."""

    def heard(jobs, through=service):
        for job in jobs:
            with contextlib.suppress(HaypileError):
                job.wait(TIMEOUT)
        through.reports.wait()
        return monitor.take()

    return heard


def test_two_destinations_are_one_run_that_sends_nothing_but_the_events(service, make, monitor):
    plan = make("first", "second")
    ids = set()
    for start in (service.scheduler.run_due, lambda: service.backups.start(plan)):
        assert [job.wait(TIMEOUT).run.outcome for job in start()] == [Outcome.SUCCEEDED] * 2
        service.reports.wait()
        (run_id,) = monitor.requests[0].query["rid"]
        ids.add(run_id)
        for request in monitor.requests:
            assert (request.method, request.query, request.body) == ("POST", {"rid": [run_id]}, b"")
            assert request.headers["User-Agent"] == "Haypile"
            plumbing = {"Host", "Connection", "Accept-Encoding", "Content-Length", "Content-Type"}
            assert request.headers.keys() - plumbing == {"User-Agent"}
        assert monitor.take() == ["start", "success"]
    assert len(ids) == 2


def test_jobs_that_start_one_after_the_other_are_still_one_run(service, make, heard):
    plan = make("first", "second")
    with service.reports.as_one_run():
        for each in plan.destinations:
            service.backups.start(plan, None, each.repository_id)[0].wait(TIMEOUT)
    assert heard([]) == ["start", "success"]


def test_an_absent_destination_is_no_failure_and_no_success(service, make, heard, tmp_path):
    plan = make("first", "second")
    (tmp_path / "first").rename(tmp_path / "away")
    assert heard(service.backups.start(plan)) == ["start", "success"]
    (tmp_path / "second").rename(tmp_path / "gone")
    assert heard(service.backups.start(plan)) == []


def test_no_success_hides_a_destination_that_fails(service, make, heard, tmp_path):
    broken = tmp_path / "broken"
    before = f'[[ ! -e {broken} || "$HAYPILE_DESTINATION" = */first ]]'
    plan = make("first", "second", commands=Commands(before=before))
    first, second = (each.repository_id for each in plan.destinations)
    broken.touch()
    assert heard(service.backups.start(plan)) == ["start", "fail"]
    assert heard(service.backups.start(plan, None, first)) == ["start", "fail"]
    broken.unlink()
    assert heard(service.backups.start(plan, None, second)) == ["start", "success"]


def test_a_slow_destination_does_not_silence_the_other(service, make, heard):
    plan = make("first", "second")
    driver = PlanDriver.of(service, plan)
    lock = RepositoryLock(driver.folders.lock(plan.destinations[1].repository_id))
    with lock.held(True, lambda: None):
        quick, slow = service.backups.start(plan)
        quick.wait(TIMEOUT)
        service.backups.start(plan)[0].wait(TIMEOUT)
        assert heard([])[:2] == ["start", "success"]
    assert heard([slow])[-1] == "success"


@pytest.mark.parametrize(
    ("options", "signals"),
    [
        ({"stock_borg": True}, ["start", "success"]),
        ({"commands": Commands(before="exit 75")}, []),
        ({"commands": Commands(before="false")}, ["fail"]),
        ({"commands": Commands(after="false")}, ["start", "fail"]),
        ({"uncovered": ("zfs",)}, ["start", "fail"]),
    ],
)
def test_each_ending_has_its_signal(service, make, heard, options, signals):
    assert heard(service.backups.start(make(**options))) == signals


def test_a_missing_source_is_a_failure(service, make, heard, source):
    plan = make()
    shutil.rmtree(source)
    assert heard(service.backups.start(plan))[-1] == "fail"


def test_a_file_that_cannot_be_read_is_still_a_success(service, make, monitor, source):
    make()
    (source / "locked").touch(0)
    program = os.path.join(os.path.dirname(sys.executable), "haypile")
    command = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", program, "backup"]
    assert subprocess.run(command, check=False).returncode == 1
    assert monitor.signals == ["start", "success"]


def test_a_password_that_the_user_is_asked_for_is_no_failure(make, heard, monkeypatch):
    plan = make(encrypt=True)
    monkeypatch.delenv("BORG_PASSPHRASE")
    with contextlib.closing(Service(interactive=False)) as unattended:
        assert heard(unattended.backups.start(plan), unattended) == ["fail"]
    with contextlib.closing(Service(interactive=True)) as attended:
        assert heard(attended.backups.start(plan), attended) == []
        repository_id = plan.destinations[0].repository_id
        attended.passwords.supply(plan.id, repository_id, PASSWORD, PasswordStorage.NOWHERE)
        assert heard(attended.backups.start(plan), attended) == ["start", "success"]


def test_a_monitor_that_hangs_holds_up_no_backup(service, make, heard, monitor, source):
    driver = PlanDriver.of(service, make(), source)
    monitor.responsive.clear()
    driver.back_up()
    driver.assert_restores()
    assert wait_for(lambda: monitor.signals) == ["start"]
    monitor.responsive.set()
    assert heard([]) == ["start", "success"]


def test_a_stopped_run_reports_no_end_and_waits_for_no_monitor(service, make, heard, monitor):
    plan = make(commands=Commands(outputs=(Output("endless", "yes"),)))
    monitor.responsive.clear()
    (job,) = service.backups.start(plan)
    wait_for(lambda: monitor.signals)
    job.stop()
    assert job.wait(TIMEOUT).run.outcome is Outcome.CANCELLED
    assert heard([]) == ["start"]


def test_the_command_line_gives_up_on_a_monitor_that_hangs(haypile, make, monitor, monkeypatch):
    make()
    haypile("backup", "--dry-run")
    assert monitor.requests == []
    monkeypatch.setattr(heartbeats, "SECONDS_TO_START", 0.2)
    monkeypatch.setattr(heartbeats, "SECONDS_TO_SEND", 0.2)
    monitor.responsive.clear()
    said = haypile("backup").text
    assert is_told(Reason.HEARTBEAT_UNREACHABLE, said)
    assert CHECK not in said
    (status,) = haypile("status", "--json").json
    assert status["heartbeat"]["problem"]["reason"] == Reason.HEARTBEAT_UNREACHABLE
    wait_for(lambda: sorted(monitor.signals) == ["start", "success"])
