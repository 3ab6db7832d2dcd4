"""Checks as they come day by day: in time, bit by bit, and never in a backup's way."""

import mmap
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from app.domain import checks
from app.domain.damage import Damage, Harm
from app.domain.errors import Reason
from app.domain.events import JobChanged, JobEnded, JobKind, Phase
from app.domain.run import NoteKind, Outcome, RunKind
from app.domain.status import Cause
from app.jobs.locks import RepositoryLock
from app.jobs.preemption import Preemption
from tests.support import damage, segments
from tests.support.file_systems import small_disk
from tests.support.files import write
from tests.support.plans import PlanDriver
from tests.support.waiting import TIMEOUT, wait_for

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def driver(service, plan, source):
    write(source, {"letter": b"Dear all", "photos/cat": Random(0).randbytes(100_000)})
    return PlanDriver.of(service, plan)


@pytest.fixture
def no_time(monkeypatch):
    """Each check gets through one step."""
    monkeypatch.setattr(checks, "budget", lambda *_: 1e-9)


def check(driver, **options):
    (job,) = driver.service.checks.start(driver.plan, **options)
    return job.wait(TIMEOUT)


def due(service):
    return [job.wait(TIMEOUT) for job in service.scheduler.run_due_checks()]


@pytest.mark.quick
def test_the_scheduler_checks_daily_and_raises_the_alarm(service, driver, clock, source, home):
    clock.advance(hours=2)
    assert due(service) == []
    backup = driver.add_backup()
    (source / "letter").write_bytes(b"Changed since")
    (first,) = due(service)
    run = first.details.run
    assert (run.outcome, run.scheduled) == (Outcome.SUCCEEDED, True)
    assert (run.totals.files, run.totals.files_read) == (2, 1)
    assert first.check_state.restored
    assert first.check_state.all_read
    assert service.history.runs(driver.plan.id)[0] == run
    assert not list(home.glob(".cache/haypile/test-restore*"))

    segments.damage_largest_chunk(driver.repository)
    clock.advance(hours=23)
    assert due(service) == []
    clock.advance(hours=1)
    service.plans.edit(driver.plan.id, lambda settings: replace(settings, checks=False))
    assert due(service) == []
    service.plans.edit(driver.plan.id, lambda settings: replace(settings, checks=True))
    service.scheduler.start()
    wait_for(lambda: service.checks.state(driver.id).checked > first.check_state.checked)
    wait_for(lambda: not service.jobs.active())
    service.scheduler.stop()

    latest, *earlier = service.history.runs(driver.plan.id)
    assert (latest.kind, latest.outcome) == (RunKind.CHECK, Outcome.INCOMPLETE)
    assert earlier[0].kind is RunKind.BACKUP, "the backup that was due went first"
    notes = service.history.details(latest.id).notes
    assert [(n.kind, n.path) for n in notes] == [(NoteKind.DAMAGED, bytes(source / "photos/cat"))]
    found = service.checks.damage(driver.id)
    assert [each.name for each in found.backups] == [backup.name, earlier[0].backup_name]
    status = service.status.of(driver.plan.id)
    assert status.cause is Cause.DAMAGED
    assert status.subject.check_state.restored == first.check_state.restored


def test_each_check_carries_on_until_all_is_read(service, driver):
    driver.add_backup()
    folder = driver.repository
    stored = sum(path.stat().st_size for path in damage.segment_files(folder))
    read, positions = 0, []

    def step(job):
        steps = service.checks._new_run(job, driver.plan, driver.plan.at(driver.id))
        Preemption(service.jobs, job).run(lambda preemption: steps.read_on(1e-9, preemption))
        return steps.totals.size

    while not service.checks.state(driver.id).all_read:
        job = service.jobs.submit(JobKind.CHECK, driver.plan.id, driver.id, step)
        read += job.wait(TIMEOUT)
        positions.append(service.checks.state(driver.id).position)
        assert len(positions) < 10
    assert read == stored
    assert len(positions) > 3
    assert positions[:-1] == sorted(set(positions[:-1]))


def test_the_test_restore_finds_damage_that_the_round_has_not_reached(driver, source, no_time):
    driver.add_backup()
    segments.damage_largest_chunk(driver.repository)
    checked = check(driver)
    assert checked.check_state.round_began
    assert checked.check_state.share_read < 0.5
    assert checked.damage.paths(Harm.DAMAGED) == [bytes(source / "photos/cat")]
    assert checked.damage.segments
    assert checked.check_state.restored is None


@pytest.fixture
def letter(tmp_path):
    """In memory, where no writing back makes a second write through `mmap` move a timestamp."""
    with small_disk(tmp_path / "memory", "1m") as disk:
        yield write(disk, {"letter": b"Dear all"}) / "letter"


def test_a_change_that_moved_no_timestamp_is_noticed(service, letter, tmp_path, clock):
    driver = PlanDriver(service, tmp_path / "repository").create(letter.parent)
    clock.now = datetime.now(UTC) + timedelta(minutes=1)
    with letter.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:4] = b"Dear"
        driver.add_backup()
        mapped[:4] = b"Darn"
    checked = check(driver)
    assert checked.damage.paths() == checked.damage.paths(Harm.DIFFERENT) == [bytes(letter)]
    assert not checked.check_state.alarm.needs_repair
    assert not driver.local.files_cache(driver.plan.id).path.exists()

    driver.add_backup()
    checked = check(driver)
    assert (checked.damage, checked.check_state.alarm) == (Damage(), None)


def test_a_check_gives_way_and_goes_on(service, driver):
    driver.add_backup()
    ended, started = [], []

    def on_event(event):
        activity = getattr(event, "activity", None)
        if isinstance(event, JobEnded):
            ended.append(activity.kind)
        elif isinstance(event, JobChanged) and activity.progress.phase is Phase.CHECKING_DATA:
            started.append(started or service.backups.start(driver.plan))

    service.subscribe(on_event)
    checked = check(driver, full=True)
    assert ended == [JobKind.BACKUP, JobKind.CHECK]
    assert checked.details.run.outcome is Outcome.SUCCEEDED
    assert checked.check_state.all_read
    assert checked.check_state.restored


def test_a_paused_check_holds_no_lock_and_a_stop_is_no_failure(service, driver):
    driver.add_backup()
    lock = RepositoryLock(service._context.folders.lock(driver.id))
    reading = threading.Event()

    def on_event(event):
        is_reading = isinstance(event, JobChanged) and event.activity.progress.phase
        if is_reading is Phase.CHECKING_DATA and not reading.is_set():
            reading.set()
            service.jobs.active()[0].pause()

    service.subscribe(on_event)
    (job,) = service.checks.start(driver.plan, full=True)
    assert reading.wait(TIMEOUT)
    wait_for(lambda: lock.is_free(exclusive=True))
    assert service.checks.start(driver.plan, full=True) == [job]
    job.stop()
    checked = job.wait(TIMEOUT)
    assert checked.details.run.outcome is Outcome.CANCELLED
    assert (checked.check_state.checked, checked.check_state.failure) == (None, None)


def test_a_drive_that_is_pulled_is_not_damaged(service, driver, tmp_path):
    driver.add_backup()
    folder = tmp_path / "repository"

    def on_event(event):
        is_reading = isinstance(event, JobChanged) and event.activity.progress.phase
        if is_reading is Phase.CHECKING_DATA and folder.exists():
            folder.rename(tmp_path / "away")

    service.subscribe(on_event)
    checked = check(driver, full=True)
    assert checked.details.run.problem.reason is Reason.DESTINATION_ABSENT
    assert (checked.damage, checked.check_state.alarm, checked.check_state.failure) == (
        Damage(),
        None,
        None,
    )
