"""The catalog is written by a process of its own, which hears only of what has changed."""

import os
import shutil

from app.domain.backup import ListingOptions
from app.engine.backup.catalog_updater import MOST_FILES_HELD
from tests.integration.backup.rig import Endless, engine_process, fill


def listed(rig, backup, folder):
    entries = rig.view().listing(backup, os.fsencode(folder), ListingOptions()).entries
    return {os.fsdecode(os.path.basename(entry.path)): entry.size for entry in entries}


def test_a_huge_folder_is_listed_whole_whether_or_not_it_changed(rig):
    names = [f"huge/{number}" for number in range(2 * MOST_FILES_HELD + 3000)]
    (rig.source / "huge").mkdir()
    for name in names:
        os.mknod(rig.source / name)
    fill(rig.source, names[0], names[-1], "huge/below/file", "gone/file")
    (rig.source / "empty").mkdir()
    (rig.source / "empty too").mkdir()
    rig.create()
    expected = []
    for change in (
        lambda: None,
        lambda: shutil.rmtree(rig.source / "gone"),
        lambda: (rig.source / names[0]).write_bytes(b"longer than before"),
    ):
        change()
        totals = rig.back_up().run.totals
        files = [path for path in rig.source.rglob("*") if path.is_file()]
        assert (totals.files, totals.size) == (len(files), sum(f.stat().st_size for f in files))
        huge = {file.name: file.stat().st_size for file in files if file.parent.name == "huge"}
        expected.append((huge | {"below": len("huge/below/file")}, set(os.listdir(rig.source))))

    for backup, (huge, top) in zip(rig.view().backups(), expected, strict=True):
        assert listed(rig, backup, rig.source / "huge") == huge
        assert listed(rig, backup, rig.source).keys() == top
        assert bool(listed(rig, backup, rig.source / "gone")) == ("gone" in top)


def test_after_a_killed_catalog_worker_the_backup_is_whole_and_its_files_are_listed_again(rig):
    fill(rig.source, "a", "z")
    endless = Endless(rig.source / "endless")
    rig.create()
    job = rig.start()
    endless.wait_for(job)
    catalog = str(rig.local.catalog.path)
    (writer,) = (
        worker
        for worker in engine_process().children()
        if catalog in [file.path for file in worker.open_files()]
    )
    writer.kill()
    endless.cut()

    assert "will be rebuilt" in rig.finish(job).log
    rig.assert_sound()
    assert (rig.extract() / "z").read_bytes() == b"z"
    assert listed(rig, rig.view().backups()[0], rig.source).keys() == {"a", "endless", "z"}
