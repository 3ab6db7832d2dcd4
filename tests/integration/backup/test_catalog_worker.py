"""The catalog is written by a process of its own."""

import os
import shutil

import pytest

from app.domain.backup import ListingOptions
from tests.support.endless import Endless
from tests.support.files import fill
from tests.support.processes import engine_process


def listed(driver, backup, folder):
    entries = driver.view().listing(backup, os.fsencode(folder), ListingOptions()).entries
    return {os.fsdecode(os.path.basename(entry.path)): entry.size for entry in entries}


def test_a_huge_folder_is_listed_whole_whether_or_not_it_changed(driver):
    names = [f"huge/{number}" for number in range(10_000)]
    (driver.source / "huge").mkdir()
    for name in names:
        os.mknod(driver.source / name)
    fill(driver.source, names[0], names[-1], "huge/below/file", "gone/file")
    (driver.source / "empty").mkdir()
    (driver.source / "empty too").mkdir()
    driver.create()
    expected = []
    for change in (
        lambda: None,
        lambda: shutil.rmtree(driver.source / "gone"),
        lambda: (driver.source / names[0]).write_bytes(b"longer than before"),
    ):
        change()
        totals = driver.back_up().run.totals
        files = [path for path in driver.source.rglob("*") if path.is_file()]
        assert (totals.files, totals.size) == (len(files), sum(f.stat().st_size for f in files))
        huge = {file.name: file.stat().st_size for file in files if file.parent.name == "huge"}
        expected.append((huge | {"below": len("huge/below/file")}, set(os.listdir(driver.source))))

    for backup, (huge, top) in zip(driver.view().backups(), expected, strict=True):
        assert listed(driver, backup, driver.source / "huge") == huge
        assert listed(driver, backup, driver.source).keys() == top
        assert bool(listed(driver, backup, driver.source / "gone")) == ("gone" in top)


@pytest.mark.usefixtures("real_start")
def test_after_a_killed_catalog_worker_the_backup_is_whole_and_its_files_are_listed_again(driver):
    fill(driver.source, "a", "z")
    endless = Endless(driver.source / "endless")
    driver.create()
    job = driver.start_backup()
    endless.wait_for(job)
    catalog = str(driver.local.catalog.path)
    (writer,) = (
        worker
        for worker in engine_process().children()
        if catalog in [file.path for file in worker.open_files()]
    )
    writer.kill()
    endless.cut()

    assert "will be rebuilt" in driver.finish(job).log
    driver.assert_sound()
    assert (driver.extract() / "z").read_bytes() == b"z"
    assert listed(driver, driver.view().backups()[0], driver.source).keys() == {"a", "endless", "z"}
