"""A backup does no needless work, and leaves the machine as it found it."""

import os
import subprocess

import psutil
import pytest

from app.engine.backup.contents import HOLE
from app.engine.repository.known_chunks import KnownChunks
from tests.support.endless import Endless
from tests.support.files import MIB, noise
from tests.support.plans import let_settle
from tests.support.processes import engine_process


def cached_bytes(path):
    return int(subprocess.check_output(["fincore", "--bytes", "-no", "RES", path]))


@pytest.mark.usefixtures("real_start")
def test_the_page_cache_is_left_as_it_was(driver):
    sizes = {"small": 200_000, "large": 30 * MIB}
    for name, size in sizes.items():
        for state in ("warm", "cold"):
            with (driver.source / f"{state} {name}").open("wb") as file:
                file.write(noise(size, seed=state))
                file.flush()
                os.fsync(file.fileno())
                if state == "cold":
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if cached_bytes(driver.source / "cold large"):
        pytest.skip("this file system lives in the page cache")
    driver.create()

    driver.back_up()

    for name, size in sizes.items():
        assert cached_bytes(driver.source / f"warm {name}") >= size * 0.9
        assert cached_bytes(driver.source / f"cold {name}") <= size * 0.1
    driver.assert_restores()


def test_holes_are_not_read_and_come_back_as_zeros(driver):
    image, size = driver.source / "disk.img", 1 << 40
    data = {0: b"boot", 5 * HOLE - 2: noise(MIB), size // 2: b"far away"}
    with image.open("wb", buffering=0) as file:
        for offset, part in data.items():
            os.pwrite(file.fileno(), part, offset)
        file.truncate(size)
    driver.create()

    assert driver.back_up().run.totals.size == size  # Reading a terabyte would outlast the test.

    os.truncate(image, 9 * HOLE + 5)
    driver.back_up()
    driver.assert_restores()
    driver.assert_sound()


def test_a_renamed_folder_adds_nothing_and_restores(driver):
    (driver.source / "old").mkdir()
    for number, size in enumerate([3000, 50_000, 3 * MIB]):
        (driver.source / f"old/{number}").write_bytes(noise(size).hex().encode())
    driver.create()
    let_settle()
    driver.back_up()

    (driver.source / "old").rename(driver.source / "new")
    totals = driver.back_up().run.totals

    assert totals.files_read == 3
    assert totals.added < 5000
    driver.assert_restores()
    driver.assert_sound()


def test_held_chunks_are_found_and_others_are_not():
    class Index(dict):
        iteritems = dict.items

    ids = [noise(32, seed) for seed in range(2000)]
    held = KnownChunks()
    assert ids[0] not in held
    held.make_room(500)
    held.fill(Index.fromkeys(ids[:500], (1, 5000, 100)))
    for each in ids[400:1000]:
        held.add(each)
    assert [each in held for each in ids] == [True] * 1000 + [False] * 1000


@pytest.mark.parametrize(("threads", "gentle"), [(3, False), (1, True)])
@pytest.mark.usefixtures("real_start")
def test_threads_are_exact_and_gentle_is_nice(driver, threads, gentle):
    endless = Endless(driver.source / "endless")
    driver.create(threads=threads)
    driver.change(gentle=gentle)
    job = driver.start_backup(shows_progress=gentle)
    endless.wait_for(job)

    engine = engine_process()
    # With the scan, the clerk, and the count if anyone sees it.
    assert len(engine.children()) == threads + 2 + gentle
    assert {each.nice() > psutil.Process().nice() for each in engine.children()} == {gentle}

    endless.cut()
    run = driver.finish(job).run
    timing = run.totals.timing
    assert timing.scanning + timing.reading + timing.writing > 0
    assert timing.scanning + timing.reading + timing.writing <= (
        (run.finished - run.started).total_seconds()
    )
