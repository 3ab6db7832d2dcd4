"""The scheduler and the status, over real backups and a clock that the test moves."""

import contextlib
import os
import shutil
import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from app.domain.errors import HaypileError, Reason
from app.domain.plan import Role
from app.domain.run import Outcome, RunKind
from app.domain.schedule import Retention
from app.domain.status import Cause, Health
from app.service import Service
from tests.support.waiting import wait_for
from ui.text import status as wording

pytestmark = pytest.mark.usefixtures("clock")


def run_due(service):
    return [job.wait().run for job in service.scheduler.run_due()]


def backups(service, plan):
    return [run for run in service.history.runs(plan.id) if run.kind is RunKind.BACKUP]


def has_backed_up(service, plan, times=1):
    done = [run for run in backups(service, plan) if run.counts_as_backup]
    return len(done) >= times and not service.jobs.active()


@pytest.fixture
def other_process(home, clock):
    """Shares only the files, as cron does with the tray."""
    made = Service(interactive=False, clock=clock)
    yield made
    made.close()


@pytest.fixture
def away(plan):
    """The destination is gone and its folder remains. Call it to bring the destination back."""
    folder = plan.destinations[0].address
    os.rename(folder, folder + b".away")
    os.mkdir(folder)
    return lambda: os.rename(folder + b".away", folder)


def test_a_new_plan_runs_at_once_and_then_when_due(service, plan, clock, other_process):
    assert service.status.of(plan.id).cause is Cause.NO_BACKUP_YET
    (first,) = run_due(service)
    assert (first.outcome, first.scheduled) == (Outcome.SUCCEEDED, True)
    clock.advance(minutes=59)
    assert run_due(service) == []

    restarted = other_process.status.of(plan.id)
    assert (restarted.cause, restarted.last_backup.id) == (Cause.BACKED_UP, first.id)
    assert restarted.next_run == first.started.replace(microsecond=0) + timedelta(hours=1)

    clock.advance(days=9)
    assert service.status.of(plan.id).cause is Cause.OVERDUE
    assert [len(run_due(service)) for _ in range(2)] == [1, 0]
    assert service.status.of(plan.id).cause is Cause.BACKED_UP
    added = [size for _day, size in service.status.growth(plan).days]
    assert (len(added), added[-10]) == (30, first.totals.added)


def test_an_absent_destination_is_one_quiet_wait_until_it_is_overdue(service, plan, clock, away):
    for _hour in range(24):
        clock.advance(hours=1)
        assert run_due(service) == []
    status = service.status.of(plan.id)
    assert (status.health, status.problem.reason) == (Health.WAITING, Reason.DESTINATION_ABSENT)
    assert service.history.runs(plan.id) == []
    assert os.listdir(plan.destinations[0].address) == []
    clock.advance(days=3)
    assert service.status.of(plan.id).cause is Cause.OVERDUE


def test_the_thread_backs_up_when_the_destination_returns(service, plan, away):
    service.scheduler.start()
    assert service.status.of(plan.id).cause is Cause.BLOCKED
    away()
    wait_for(lambda: has_backed_up(service, plan))
    assert len(backups(service, plan)) == 1


def test_one_absent_destination_does_not_hold_up_another(service, add_plan, tmp_path):
    plan = add_plan("Two", tmp_path / "one", tmp_path / "two")
    shutil.rmtree(tmp_path / "one")
    assert [run.repository_id for run in run_due(service)] == [plan.destinations[1].repository_id]
    status = service.status.of(plan.id)
    assert status.cause is Cause.BACKED_UP
    assert [each.present for each in status.destinations] == [False, True]


def test_another_repository_at_the_same_path_is_refused_and_tried_again_later(
    service, plan, add_plan, clock, tmp_path, away
):
    stranger = add_plan("Stranger", tmp_path / "stranger")
    service.plans.remove(stranger.id)
    os.rename(stranger.destinations[0].address, plan.destinations[0].address)
    (run,) = run_due(service)
    assert run.problem.reason is Reason.DESTINATION_REPLACED
    status = service.status.of(plan.id)
    assert (status.cause, status.problem) == (Cause.FAILED, run.problem)
    assert "next try" in wording.detail(status, clock())
    clock.advance(minutes=4)
    assert run_due(service) == []

    clock.advance(minutes=2)
    shutil.rmtree(plan.destinations[0].address)
    away()
    assert [run.outcome for run in run_due(service)] == [Outcome.SUCCEEDED]


def test_a_pause_holds_until_it_ends_or_is_lifted(service, plan, clock):
    service.scheduler.pause(plan.id, clock() + timedelta(hours=1))
    assert run_due(service) == []
    assert service.status.of(plan.id).cause is Cause.PAUSED
    with pytest.raises(HaypileError):
        service.scheduler.pause(plan.id, clock() + timedelta(days=30))
    service.scheduler.start()
    service.scheduler.pause(plan.id, None)
    wait_for(lambda: has_backed_up(service, plan))


def test_a_plan_that_only_restores_never_runs(service, plan):
    service.plans.update(plan.id, lambda plan: replace(plan, role=Role.RECOVERED))
    assert run_due(service) == []


@pytest.mark.usefixtures("real_start")
def test_stop_is_not_undone_a_minute_later(service, plan, clock):
    (job,) = service.scheduler.run_due()
    job.stop()
    with contextlib.suppress(HaypileError):  # Stopped before it began, it has no result.
        job.wait()
    clock.advance(minutes=30)
    assert run_due(service) == []
    clock.advance(minutes=31)
    assert [run.outcome for run in run_due(service)] == [Outcome.SUCCEEDED]


def test_the_tray_and_cron_together_make_one_backup(service, plan, other_process):
    together, started = threading.Barrier(2), []

    def ask(process):
        together.wait()
        started.extend(run_due(process))

    threads = [threading.Thread(target=ask, args=(each,)) for each in (service, other_process)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(started) == len(backups(service, plan)) == 1


@pytest.mark.usefixtures("real_start")
def test_a_backup_elsewhere_shows_as_working_and_is_carried_on_when_that_quits(
    service, plan, other_process
):
    (job,) = other_process.backups.start(plan)
    job.pause()
    wait_for(lambda: service.status.of(plan.id).cause is Cause.BACKING_UP)
    assert run_due(service) == []
    other_process.close()
    assert service.status.of(plan.id).health is Health.WAITING
    run_due(service)
    outcomes = [run.outcome for run in backups(service, plan)]
    assert outcomes == [Outcome.SUCCEEDED, Outcome.INTERRUPTED]


def test_an_error_in_one_round_does_not_end_the_thread(service, plan, home, caplog):
    claims = home / ".local/state/haypile/claims"
    claims.parent.mkdir(parents=True, exist_ok=True)
    claims.write_text("A file where a folder should be")
    service.scheduler.start()
    wait_for(lambda: caplog.records)
    claims.unlink()
    service.scheduler.poke()
    wait_for(lambda: has_backed_up(service, plan))
    caplog.clear()


def test_a_scheduled_backup_is_followed_by_pruning(service, plan, edit, clock):
    edit(plan, retention=Retention(within_hours=0, last=1, daily=0, weekly=0, monthly=0))
    run_due(service)
    clock.advance(hours=1)
    (backup,) = run_due(service)
    pruning = service.history.runs(plan.id)[0]
    assert (pruning.kind, pruning.outcome, pruning.scheduled) == (
        RunKind.PRUNE,
        Outcome.SUCCEEDED,
        True,
    )
    view = service.browse.view(plan, backup.repository_id)
    assert [each.name for each in view.backups()] == [backup.backup_name]
