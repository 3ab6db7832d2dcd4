"""A backup can be paused, stopped or killed at any moment, and the next one carries on."""

import os
import subprocess
import sys

import psutil
import pytest
from borg.platform import get_process_id

from app.domain.archive import is_checkpoint
from app.domain.errors import HaypileError, Reason
from app.domain.events import JobChanged, Phase, Progress
from app.domain.run import Outcome
from app.jobs.process import EngineProcess
from tests.support import stock
from tests.support.endless import ENDLESS_HEAD, Endless
from tests.support.files import MIB, fill, watching_opens
from tests.support.plans import let_settle
from tests.support.processes import engine_process, has_ended
from tests.support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("real_start")

BACK_UP_AND_SHOW_PROGRESS = """
from app.service import Service
service = Service(interactive=False)
service.subscribe(lambda event: print(event.activity.progress.bytes_done, flush=True))
service.backups.start(service.plans.all()[0])[0].wait()
"""


@pytest.fixture
def endless(driver):
    fill(driver.source, "a", "b")
    endless = Endless(driver.source / "endless")
    driver.create()
    return endless


def run_with_checkpoints(driver, endless, then):
    """Calls `then` with the child once it has made several checkpoints inside the endless file."""
    positions = set()

    def on_event(message):
        if isinstance(message, Progress) and endless.is_reached_by(message):
            before = len(positions)
            positions.add(message.bytes_done)
            if (before, len(positions)) == (2, 3):
                then(child)

    child = EngineProcess(driver.task(checkpoint_seconds=0))
    return child.run(on_event)


def test_checkpoints_inside_a_file_leave_no_trace_in_the_finished_backup(driver, endless):
    stored = run_with_checkpoints(driver, endless, lambda _: endless.cut())

    assert driver.archives() == [stored.name]
    driver.newest = stored.name
    assert driver.stored() == ["a", "b", "endless"]
    driver.assert_sound()


def test_a_checkpoint_survives_a_kill_and_holds_every_stored_chunk(driver, endless):
    with pytest.raises(HaypileError) as death:
        run_with_checkpoints(driver, endless, EngineProcess.kill)

    assert death.value.reason is Reason.ENGINE_DIED
    (checkpoint,) = driver.archives()
    assert is_checkpoint(checkpoint)
    assert driver.items(checkpoint)[-1][b"path"].endswith(b"/endless.borg_part_1")
    driver.borg("check", "--verify-data", program=stock.BORG_1_2)
    endless.cut()
    driver.back_up()
    driver.assert_sound()


def test_after_a_stop_nothing_counts_as_a_backup_and_nothing_is_read_or_stored_twice(
    driver, endless
):
    let_settle()
    job = driver.start_backup()
    endless.wait_for(job)
    assert driver.start_backup() is job
    job.stop()

    assert not driver.finish(job, Outcome.CANCELLED).run.counts_as_backup
    assert list(map(is_checkpoint, driver.archives())) == [True]
    driver.service.browse.refresh(driver.plan, driver.id).wait()
    assert driver.view().backups() == []
    driver.assert_sound()

    os.truncate(endless.path, ENDLESS_HEAD + 9 * MIB)  # Past the end of its last chunk of noise.
    with watching_opens(driver.source) as opened:
        totals = driver.back_up().run.totals

    assert opened == {"endless"}
    assert totals.added < MIB
    driver.assert_restores()


def test_a_paused_backup_reads_nothing_until_it_is_resumed(driver, endless, stock_borg):
    job = driver.start_backup(stock_borg=stock_borg)
    endless.wait_for(job)
    wait_for(lambda: job.activity.progress.seconds_left)
    progress = job.activity.progress
    assert progress.phase is Phase.BACKING_UP
    assert progress.bytes_total == endless.path.stat().st_size + 2
    assert 0 < progress.fraction < 1
    processes = [engine_process(), *engine_process().children()]

    def has_come_to_rest():
        before = sum(process.io_counters().read_chars for process in processes)
        with pytest.raises(TimeoutError):
            job.wait(0.7)
        return sum(process.io_counters().read_chars for process in processes) == before

    job.pause()
    wait_for(has_come_to_rest)
    endless.cut()
    assert has_come_to_rest()
    job.resume()

    assert driver.finish(job).run.totals.files == 3


def test_a_plain_borg_create_stops_with_a_checkpoint(driver, endless):
    job = driver.start_backup(stock_borg=True)
    endless.wait_for(job)
    job.pause()
    job.stop()

    driver.finish(job, Outcome.CANCELLED)

    assert list(map(is_checkpoint, driver.archives())) == [True]
    driver.assert_sound()


def test_quitting_interrupts_a_backup_in_order(driver, endless):
    job = driver.start_backup()
    endless.wait_for(job)
    processes = [engine_process(), *engine_process().children()]

    driver.service.jobs.close()

    driver.finish(job, Outcome.INTERRUPTED)
    assert all(map(has_ended, processes))
    assert list(driver.repository.glob("lock.*")) == []


def test_a_killed_worker_fails_the_run_instead_of_hanging_it(driver, endless):
    job = driver.start_backup()
    endless.wait_for(job)
    (reader,) = (
        worker
        for worker in engine_process().children()
        if str(endless.path) in [file.path for file in worker.open_files()]
    )
    reader.kill()

    assert driver.finish(job, Outcome.FAILED).run.problem.reason is Reason.ENGINE_DIED
    assert driver.archives() == []
    endless.cut()
    driver.back_up()
    driver.assert_sound()


def rewrite_locks(driver, old, new):
    """Makes the locks of a dead process, and our record of them, name another host or process."""
    for folder in (driver.repository, driver.folders.borg_cache / driver.id):
        (owner,) = folder.glob("lock.exclusive/*")
        owner.rename(owner.with_name(owner.name.replace(old, new)))
    rosters = [
        driver.repository / "lock.roster",
        driver.folders.borg_cache / driver.id / "lock.roster",
    ]
    for file in (*rosters, *driver.folders.state.glob("locks/*.holders/*")):
        file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("since", ["the host was renamed", "another process got its id"])
def test_the_lock_left_by_a_power_cut_is_cleared(driver, endless, since):
    job = driver.start_backup()
    endless.wait_for(job)
    child = engine_process()
    workers = child.children()
    child.kill()

    assert driver.finish(job, Outcome.FAILED).run.problem.reason is Reason.ENGINE_DIED
    wait_for(lambda: all(map(has_ended, workers)))
    endless.cut()
    host = get_process_id()[0]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        if since == "the host was renamed":
            rewrite_locks(driver, host, f"once-{host}")
        else:
            rewrite_locks(driver, f"{host}.{child.pid}-", f"{host}.{bystander.pid}-")
            rewrite_locks(driver, f'", {child.pid},', f'", {bystander.pid},')
        driver.back_up()
    driver.assert_sound()


def test_when_haypile_is_killed_its_child_checkpoints_and_the_next_run_recovers(driver, endless):
    command = [sys.executable, "-c", BACK_UP_AND_SHOW_PROGRESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        next(line for line in parent.stdout if int(line) > ENDLESS_HEAD)
        assert [run.outcome for run in driver.service.history.runs(driver.plan.id)] == [
            Outcome.RUNNING
        ]
        orphans = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    wait_for(lambda: all(map(has_ended, orphans)))

    assert [run.outcome for run in driver.service.history.runs(driver.plan.id)] == [
        Outcome.INTERRUPTED
    ]
    assert list(map(is_checkpoint, driver.archives())) == [True]
    endless.cut()
    driver.back_up()
    driver.assert_sound()


def test_a_live_borgs_lock_is_waited_for_and_never_broken(driver):
    driver.create()
    phases = []
    driver.service.subscribe(
        lambda event: isinstance(event, JobChanged) and phases.append(event.activity.progress.phase)
    )
    command = [stock.BORG_1_4, "with-lock", driver.repository, "sh", "-c", "echo locked; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline() == b"locked\n"
        job = driver.start_backup()
        wait_for(lambda: phases.count(Phase.WAITING_FOR_LOCK) >= 2)
        assert driver.archives() == []

    assert other.returncode == 0  # It fails if its lock is gone.
    driver.finish(job)
