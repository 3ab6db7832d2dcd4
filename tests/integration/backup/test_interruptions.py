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
from tests.integration.backup.rig import (
    ENDLESS_HEAD,
    MIB,
    Endless,
    engine_process,
    fill,
    let_settle,
    wait_until,
    watching_opens,
)
from tests.support import stock

BACK_UP_AND_SHOW_PROGRESS = """
from app.service import Service
service = Service(interactive=False)
service.subscribe(lambda event: print(event.activity.progress.bytes_done, flush=True))
service.backups.start(service.plans.all()[0])[0].wait()
"""


@pytest.fixture
def endless(rig):
    fill(rig.source, "a", "b")
    endless = Endless(rig.source / "endless")
    rig.create()
    return endless


def run_with_checkpoints(rig, endless, then):
    """Calls `then` with the child once it has made several checkpoints inside the endless file."""
    positions = set()

    def hear(message):
        if isinstance(message, Progress) and endless.is_reached_by(message):
            before = len(positions)
            positions.add(message.bytes_done)
            if (before, len(positions)) == (2, 3):
                then(child)

    child = EngineProcess(rig.task(checkpoint_seconds=0))
    return child.run(hear)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_checkpoints_inside_a_file_leave_no_trace_in_the_finished_backup(rig, endless):
    stored = run_with_checkpoints(rig, endless, lambda _: endless.cut())

    assert rig.archives() == [stored.name]
    rig.newest = stored.name
    assert rig.stored() == ["a", "b", "endless"]
    rig.assert_sound()


def test_a_checkpoint_survives_a_kill_and_holds_every_stored_chunk(rig, endless):
    with pytest.raises(HaypileError) as death:
        run_with_checkpoints(rig, endless, EngineProcess.kill)

    assert death.value.reason is Reason.ENGINE_DIED
    (checkpoint,) = rig.archives()
    assert is_checkpoint(checkpoint)
    assert rig.items(checkpoint)[-1][b"path"].endswith(b"/endless.borg_part_1")
    rig.borg("check", "--verify-data", program=stock.BORG_1_2)
    endless.cut()
    rig.back_up()
    rig.assert_sound()


def test_after_a_stop_nothing_counts_as_a_backup_and_nothing_is_read_or_stored_twice(rig, endless):
    let_settle()
    job = rig.start()
    endless.wait_for(job)
    assert rig.start() is job
    job.stop()

    assert not rig.finish(job, Outcome.CANCELLED).run.counts_as_backup
    assert list(map(is_checkpoint, rig.archives())) == [True]
    rig.service.browse.refresh(rig.plan, rig.id).wait()
    assert rig.view().backups() == []
    rig.assert_sound()

    os.truncate(endless.path, ENDLESS_HEAD + 9 * MIB)  # Past the end of its last chunk of noise.
    with watching_opens(rig.source) as opened:
        totals = rig.back_up().run.totals

    assert opened == {"endless"}
    assert totals.added < MIB
    rig.assert_restores()


def test_a_paused_backup_reads_nothing_until_it_is_resumed(rig, endless, stock_borg):
    job = rig.start(stock_borg=stock_borg)
    endless.wait_for(job)
    wait_until(lambda: job.activity.progress.seconds_left)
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
    wait_until(has_come_to_rest)
    endless.cut()
    assert has_come_to_rest()
    job.resume()

    assert rig.finish(job).run.totals.files == 3


def test_a_plain_borg_create_stops_with_a_checkpoint(rig, endless):
    job = rig.start(stock_borg=True)
    endless.wait_for(job)
    job.pause()
    job.stop()

    rig.finish(job, Outcome.CANCELLED)

    assert list(map(is_checkpoint, rig.archives())) == [True]
    rig.assert_sound()


def test_quitting_interrupts_a_backup_in_order(rig, endless):
    job = rig.start()
    endless.wait_for(job)
    processes = [engine_process(), *engine_process().children()]

    rig.service.jobs.close()

    rig.finish(job, Outcome.INTERRUPTED)
    assert all(map(has_ended, processes))
    assert list(rig.repository.glob("lock.*")) == []


def test_a_killed_worker_fails_the_run_instead_of_hanging_it(rig, endless):
    job = rig.start()
    endless.wait_for(job)
    (reader,) = (
        worker
        for worker in engine_process().children()
        if str(endless.path) in [file.path for file in worker.open_files()]
    )
    reader.kill()

    assert rig.finish(job, Outcome.FAILED).run.problem.reason is Reason.ENGINE_DIED
    assert rig.archives() == []
    endless.cut()
    rig.back_up()
    rig.assert_sound()


def rewrite_locks(rig, old, new):
    """Makes the locks of a dead process, and our record of them, name another host or process."""
    for folder in (rig.repository, rig.folders.borg_cache / rig.id):
        (owner,) = folder.glob("lock.exclusive/*")
        owner.rename(owner.with_name(owner.name.replace(old, new)))
    rosters = [rig.repository / "lock.roster", rig.folders.borg_cache / rig.id / "lock.roster"]
    for file in (*rosters, *rig.folders.state.glob("locks/*.holders/*")):
        file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("since", ["the host was renamed", "another process got its id"])
def test_the_lock_left_by_a_power_cut_is_cleared(rig, endless, since):
    job = rig.start()
    endless.wait_for(job)
    child = engine_process()
    workers = child.children()
    child.kill()

    assert rig.finish(job, Outcome.FAILED).run.problem.reason is Reason.ENGINE_DIED
    wait_until(lambda: all(map(has_ended, workers)))
    endless.cut()
    host = get_process_id()[0]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        if since == "the host was renamed":
            rewrite_locks(rig, host, f"once-{host}")
        else:
            rewrite_locks(rig, f"{host}.{child.pid}-", f"{host}.{bystander.pid}-")
            rewrite_locks(rig, f'", {child.pid},', f'", {bystander.pid},')
        rig.back_up()
    rig.assert_sound()


def test_when_haypile_is_killed_its_child_checkpoints_and_the_next_run_recovers(rig, endless):
    command = [sys.executable, "-c", BACK_UP_AND_SHOW_PROGRESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        next(line for line in parent.stdout if int(line) > ENDLESS_HEAD)
        assert [run.outcome for run in rig.service.history.runs(rig.plan.id)] == [Outcome.RUNNING]
        orphans = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    wait_until(lambda: all(map(has_ended, orphans)))

    assert [run.outcome for run in rig.service.history.runs(rig.plan.id)] == [Outcome.INTERRUPTED]
    assert list(map(is_checkpoint, rig.archives())) == [True]
    endless.cut()
    rig.back_up()
    rig.assert_sound()


def test_a_live_borgs_lock_is_waited_for_and_never_broken(rig):
    rig.create()
    phases = []
    rig.service.subscribe(
        lambda event: isinstance(event, JobChanged) and phases.append(event.activity.progress.phase)
    )
    command = [stock.BORG_1_4, "with-lock", rig.repository, "sh", "-c", "echo locked; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline() == b"locked\n"
        job = rig.start()
        wait_until(lambda: phases.count(Phase.WAITING_FOR_LOCK) >= 2)
        assert rig.archives() == []

    assert other.returncode == 0  # It fails if its lock is gone.
    rig.finish(job)
