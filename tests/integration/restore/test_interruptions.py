"""A restore that cannot finish says so, and leaves no part of a file under a real name."""

import os
import random
import subprocess

import psutil
import pytest

from app.domain.errors import Reason
from app.domain.events import Phase
from app.domain.restore import Existing
from app.domain.run import NoteKind, Outcome
from tests.support.file_systems import small_disk
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, noted
from tests.support.privileges import needs_root
from tests.support.processes import engine_process
from tests.support.waiting import TIMEOUT, wait_for

pytestmark = pytest.mark.usefixtures("real_start")

FILES = {
    "tree/large": random.Random(1).randbytes(1 << 20) * 24,
    "tree/later/on/one": b"one",
    "tree/later/on/two": b"two",
}


@pytest.fixture(scope="module")
def driver(module_service, scratch):
    write(scratch, FILES)
    driver = PlanDriver(module_service, scratch / "repository").create(scratch / "tree", threads=2)
    driver.add_backup()
    return driver


@pytest.fixture
def paused(driver, target):
    """A restore that waits after its first folder."""
    jobs = []

    def start(*paths):
        jobs.append(job := driver.start_restore(*paths, to=target))
        job.pause()
        wait_for(lambda: job.activity.progress.phase is Phase.RESTORING)
        return job

    yield start
    for job in jobs:
        job.stop()
        job.wait(TIMEOUT)


def only_whole_files(target):
    found = contents(target)
    return len(found) < len(FILES) and found.items() <= FILES.items()


def test_a_paused_restore_waits_and_then_finishes(paused, target):
    job = paused()
    with pytest.raises(TimeoutError):
        job.wait(0.5)
    assert not (target / "tree/later/on/one").exists()

    job.resume()

    assert job.wait(TIMEOUT).details.run.outcome is Outcome.SUCCEEDED
    assert contents(target) == FILES


def test_stopping_leaves_only_whole_files(paused, target):
    job = paused()
    job.stop()
    assert job.wait(TIMEOUT).details.run.outcome is Outcome.CANCELLED
    assert only_whole_files(target)


def test_killed_workers_make_it_incomplete(paused, target):
    job = paused()
    for worker in engine_process().children():
        worker.kill()
    job.resume()

    run = job.wait(TIMEOUT).details.run

    assert (run.outcome, run.problem.reason) == (Outcome.INCOMPLETE, Reason.ENGINE_DIED)
    assert only_whole_files(target)


def test_after_a_killed_engine_the_next_restore_cleans_up_and_finishes(driver, paused, target):
    job = paused()
    engine_process().kill()
    assert job.wait(TIMEOUT).details.run.problem.reason is Reason.ENGINE_DIED
    dead = subprocess.Popen(["true"])
    dead.wait()
    live = {f"tree/.haypile-restoring-{os.getpid()}": b"being written"}
    halves = {f"tree/.haypile-restoring-{dead.pid}{number}": b"half" for number in ("", "-7")}
    write(target, halves | live)
    left = [path.name.split("-")[2] for path in target.glob("tree/.haypile-*")]
    wait_for(lambda: sum(psutil.pid_exists(int(number)) for number in left) == 1)

    driver.restore(to=target)

    assert contents(target) == FILES | live


def test_a_pulled_drive_is_not_taken_for_damage(paused, scratch, target):
    job = paused(scratch / "tree/later")
    (scratch / "repository").rename(scratch / "pulled")
    try:
        job.resume()
        result = job.wait(TIMEOUT)
        assert not (scratch / "repository").exists()
    finally:
        (scratch / "pulled").rename(scratch / "repository")

    run = result.details.run
    assert (run.outcome, run.problem.reason) == (Outcome.INCOMPLETE, Reason.DESTINATION_ABSENT)
    assert noted(result, NoteKind.DAMAGED) == []
    assert bytes(target / "later/on/one") in noted(result, NoteKind.NOT_RESTORED)
    assert contents(target) == {}


@needs_root
def test_a_full_target_costs_what_does_not_fit_and_spares_todays_copy(driver, target, request):
    # Beside a second worker, a small file may meet the disk while the large one still fills it.
    driver.change(threads=1)
    request.addfinalizer(lambda: driver.change(threads=2))
    with small_disk(target, "2m"):
        write(target, {"tree/large": b"today"})
        assert not driver.preview(to=target, existing=Existing.REPLACE).fits

        result = driver.restore(to=target, existing=Existing.REPLACE, outcome=Outcome.INCOMPLETE)

        assert result.details.run.problem.reason is Reason.TARGET_FULL
        assert noted(result, NoteKind.NOT_RESTORED) == [bytes(target / "tree/large")]
        assert contents(target) == FILES | {"tree/large": b"today"}
