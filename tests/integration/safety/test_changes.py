"""Changes that no timestamp shows, and those that happen behind the walk's back."""

import mmap
import os
import time

import pytest

from app.desktop.folders import Folders
from app.domain.plan import Selection
from app.domain.run import Outcome
from app.engine.backup.stamps import SAMPLED_ABOVE
from app.engine.source.moves import Moves
from app.engine.source.walk import Walk
from app.jobs.tasks import SourceScope
from tests.support import stock
from tests.support.endless import Endless
from tests.support.file_systems import Vault
from tests.support.files import contents, fill, noise
from tests.support.plans import PlanDriver, let_settle
from tests.support.privileges import needs_root
from tests.support.shares import share
from tests.support.trees import snapshot
from tests.support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("clock")

LONG_AGO = (10**9, 10**9)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)
    os.utime(path, LONG_AGO)


@needs_root
@pytest.mark.usefixtures("real_start")
def test_writes_through_mmap_are_in_the_next_backup(driver, source, disk):
    disk(source)
    driver.create()
    views = []
    for name, size in (("small", 5000), ("large", 2 << 20)):
        with open(source / name, "w+b") as file:
            file.write(bytes(size))
            file.flush()
            views.append(mmap.mmap(file.fileno(), 0))
        views[-1][:3] = b"OLD"
    let_settle()
    driver.back_up()
    for view in views:
        view[:3] = b"NEW"
        view.close()
    driver.back_up()
    assert [data[:3] for data in contents(driver.extract()).values()] == [b"NEW", b"NEW"]


@needs_root
def test_a_change_that_keeps_size_and_time_is_noticed_on_any_file_system(
    driver, source, tmp_path, disk, mounts, clock
):
    disk(source / "exfat", "exfat")
    disk(source / "ntfs", "ntfs")
    mounts(Vault(tmp_path / "vault")).mount(source / "vault")
    for folder in (tmp_path / "far", source / "share"):
        folder.mkdir()
    mounts(share(tmp_path / "far", source / "share"))
    places = [source / name for name in ("exfat", "ntfs", "vault", "share")]
    driver.create(source, source / "share")
    for folder in places:
        for number, name in enumerate(("scan1", "scan2", "tag", "tagged.mp3", "video")):
            (folder / name).write_bytes(noise(10 if number < 3 else 4 * SAMPLED_ABOVE, number))
            os.utime(folder / name, LONG_AGO)
    let_settle()
    driver.back_up()
    # Only where contents alone can tell are the small files read again.
    assert driver.back_up().run.totals.files_read == 2 * 3

    for folder in places:
        (folder / "scan2").rename(folder / "scan1")
        overwrite(folder / "tag", 0, b"new")
        overwrite(folder / "tagged.mp3", 100, b"another title")
        overwrite(folder / "video", SAMPLED_ABOVE, b"between the samples")
    driver.back_up()
    restored, today = contents(driver.extract()), contents(source)
    assert {name for name in today if restored[name] != today[name]} <= {
        "exfat/video",
        "share/video",
    }
    clock.advance(days=7)
    driver.back_up()
    assert contents(driver.extract()) == today


def test_what_is_moved_in_mid_run_is_followed_and_what_is_deleted_is_no_alarm(driver, source):
    fill(source, "a/early", "thesis/chapter", "z/photos/one", "z/letter", "build/output")
    endless = Endless(source / "a/endless")
    driver.create(threads=1)  # So that all else waits for it.
    job = driver.start_backup()
    endless.wait_for(job)
    (source / "thesis").rename(source / "thesis-final")
    (source / "a/new").mkdir()
    (source / "z/photos").rename(source / "a/new/photos")
    (source / "z/letter").rename(source / "a/letter")
    (source / "build/output").unlink()
    (source / "build").rmdir()
    endless.cut()
    driver.finish(job, Outcome.SUCCEEDED)
    assert driver.stored() == sorted(map(os.fsdecode, snapshot(source)))
    cut = {b"a/endless": None}  # Truncating may set its time after the read has ended.
    assert snapshot(driver.extract()) | cut == snapshot(source) | cut
    assert len(driver.view().backups()) == 1
    driver.assert_sound()


def test_a_move_from_where_the_walk_has_yet_to_go_to_where_it_was_is_found(source):
    fill(source, "a/kept", "z/photos/one", "z/letter")
    wait_for(lambda: time.time() - (source / "z/letter").stat().st_ctime > 0.02)
    walk = Walk(SourceScope(Selection((bytes(source),)), Folders.from_environment()))
    moves = Moves(walk)
    began = time.time()
    for folder in walk:
        moves.remember(folder)
        if folder.path == bytes(source / "a"):
            wait_for(lambda: time.time() - began > 0.02)  # Files get a coarser clock's time.
            fill(source, "a/new/fresh")
            (source / "z/photos").rename(source / "a/new/photos")
            (source / "z/letter").rename(source / "a/letter")
    assert moves.find() == [bytes(source / "a/letter"), bytes(source / "a/new/photos")]


@pytest.mark.parametrize("stock_borg", [False, True])
def test_dates_before_1970_and_after_2038_come_back(service, source, tmp_path, stock_borg):
    driver = PlanDriver(service, tmp_path / "repository").create(source, stock_borg=stock_borg)
    fill(source, "old", "far", "farther", "folder/file")
    (source / "link").symlink_to("old")
    years = {"old": 1965, "far": 2100, "farther": 2300, "folder": 1950, "link": 1960}
    for name, year in years.items():
        when = (year - 1970) * 31_557_600 * 10**9 + 123
        os.utime(source / name, ns=(when, when), follow_symlinks=False)
    backup = driver.add_backup()
    driver.restore(to=tmp_path / "out")
    assert snapshot(tmp_path / "out/source") == snapshot(source)
    assert not service.browse.dry_run(driver.plan, driver.id).changes
    for number, program in enumerate(() if stock_borg else (stock.BORG_1_2, stock.BORG_1_4)):
        assert b"farther" in stock.borg(
            driver.repository, "list", f"::{backup.name}", program=program
        )
        into = tmp_path / str(number)
        extracted = stock.extract(driver.repository, backup.name, into, source, program=program)
        assert snapshot(extracted) == snapshot(source)
