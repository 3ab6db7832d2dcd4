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
from tests.support.privileges import needs_root
from tests.support.shelf import PATIENCE, Shelf, contents, noted, small_disk, wait_until, write

FILES = {
    "tree/large": random.Random(1).randbytes(1 << 20) * 24,
    "tree/later/on/one": b"one",
    "tree/later/on/two": b"two",
}


@pytest.fixture(scope="module")
def shelf(lasting_service, scratch):
    write(scratch, FILES)
    shelf = Shelf.new(lasting_service, scratch / "repository", scratch / "tree", threads=2)
    shelf.back_up()
    return shelf


@pytest.fixture
def paused(shelf, target):
    """A restore that waits after its first folder."""
    jobs = []

    def start(*paths):
        jobs.append(job := shelf.start(*paths, to=target))
        job.pause()
        wait_until(lambda: job.activity.progress.phase is Phase.RESTORING)
        return job

    yield start
    for job in jobs:
        job.stop()
        job.wait(PATIENCE)


def engine():
    (child,) = (each for each in psutil.Process().children() if "--engine" in each.cmdline())
    return child


def only_whole_files(target):
    found = contents(target)
    return len(found) < len(FILES) and found.items() <= FILES.items()


def test_a_paused_restore_waits_and_then_finishes(paused, target):
    job = paused()
    with pytest.raises(TimeoutError):
        job.wait(0.5)
    assert not (target / "tree/later/on/one").exists()

    job.resume()

    assert job.wait(PATIENCE).details.run.outcome is Outcome.SUCCEEDED
    assert contents(target) == FILES


def test_stopping_leaves_only_whole_files(paused, target):
    job = paused()
    job.stop()
    assert job.wait(PATIENCE).details.run.outcome is Outcome.CANCELLED
    assert only_whole_files(target)


def test_killed_workers_make_it_incomplete(paused, target):
    job = paused()
    for worker in engine().children():
        worker.kill()
    job.resume()

    run = job.wait(PATIENCE).details.run

    assert (run.outcome, run.problem.reason) == (Outcome.INCOMPLETE, Reason.ENGINE_DIED)
    assert only_whole_files(target)


def test_after_a_killed_engine_the_next_restore_cleans_up_and_finishes(shelf, paused, target):
    job = paused()
    engine().kill()
    assert job.wait(PATIENCE).details.run.problem.reason is Reason.ENGINE_DIED
    dead = subprocess.Popen(["true"])
    dead.wait()
    live = {f"tree/.haypile-restoring-{os.getpid()}": b"being written"}
    write(target, {f"tree/.haypile-restoring-{dead.pid}": b"half", **live})
    left = [path.name.rpartition("-")[2] for path in target.glob("tree/.haypile-*")]
    wait_until(lambda: sum(psutil.pid_exists(int(number)) for number in left) == 1)

    shelf.restore(to=target)

    assert contents(target) == FILES | live


def test_a_pulled_drive_is_not_taken_for_damage(paused, scratch, target):
    job = paused(scratch / "tree/later")
    (scratch / "repository").rename(scratch / "pulled")
    try:
        job.resume()
        result = job.wait(PATIENCE)
        assert not (scratch / "repository").exists()
    finally:
        (scratch / "pulled").rename(scratch / "repository")

    run = result.details.run
    assert (run.outcome, run.problem.reason) == (Outcome.INCOMPLETE, Reason.DESTINATION_ABSENT)
    assert noted(result, NoteKind.DAMAGED) == []
    assert bytes(target / "later/on/one") in noted(result, NoteKind.NOT_RESTORED)
    assert contents(target) == {}


@needs_root
def test_a_full_target_costs_what_does_not_fit_and_spares_todays_copy(shelf, target):
    with small_disk(target, "2m"):
        write(target, {"tree/large": b"today"})
        assert not shelf.preview(to=target, existing=Existing.REPLACE).fits

        result = shelf.restore(to=target, existing=Existing.REPLACE, outcome=Outcome.INCOMPLETE)

        assert result.details.run.problem.reason is Reason.TARGET_FULL
        assert noted(result, NoteKind.NOT_RESTORED) == [bytes(target / "tree/large")]
        assert contents(target) == FILES | {"tree/large": b"today"}
