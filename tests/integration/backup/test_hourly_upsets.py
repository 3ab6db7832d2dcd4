"""What goes wrong, or changes under way, in a backup that repeats folders and prunes."""

import mmap
import os
import shutil

import pytest

from app.domain.commands import Commands
from app.domain.errors import Reason
from app.domain.run import RunKind
from app.engine.repository.folder.variants import Writing
from app.engine.source.walk import Walk
from app.jobs.tasks import SourceScope
from tests.support import damage, traces
from tests.support.endless import Endless
from tests.support.file_systems import small_disk
from tests.support.files import fill, noise, write
from tests.support.plans import KEEP_ONE, first_chunk, let_settle
from tests.support.privileges import needs_root
from tests.support.repairs import RepairDriver


def test_the_folders_that_the_first_backup_makes_for_itself_change_no_rule(driver):
    selection = driver.create(encrypt=False).plan.settings.selection
    scope = SourceScope(selection, driver.folders, (bytes(driver.repository),))
    assert not all(map(os.path.exists, driver.folders.live_state))
    before = Walk(scope).rules
    driver.back_up()
    assert Walk(scope).rules == before


@needs_root
@pytest.mark.usefixtures("mounts")
def test_a_second_pass_keeps_what_the_first_has_reread(driver):
    with small_disk(driver.source / "a") as memory_disk:  # There, a mapped page stays dirty.
        mapped = write(memory_disk, {"mapped": bytes(4096)}) / "mapped"
        fill(driver.source, "b/same", "m/busy", "z/moving")
        driver.create(encrypt=False, threads=1)
        with mapped.open("r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
            memory[:5] = b"first"
            let_settle()
            driver.back_up()
            memory[:5] = b"later"
        endless = Endless(driver.source / "m/endless")
        job = driver.start_backup(reread=True)
        endless.wait_for(job)

        (driver.source / "z/moving").rename(driver.source / "b/moving")
        endless.cut()

        driver.finish(job)
        assert "b/moving" in driver.stored()
        assert (driver.extract() / "a/mapped").read_bytes().startswith(b"later")


@needs_root
@pytest.mark.usefixtures("mounts")
def test_files_read_from_a_disk_that_covered_their_folder_are_not_repeated(driver):
    names = "plain/file", "git/HEAD", "git/objects/one", "git/refs/main"
    covered = write(driver.source / "z", dict.fromkeys(names, b"below"))
    endless = Endless(driver.source / "endless")
    driver.create(encrypt=False, threads=1)
    let_settle()
    job = driver.start_backup()
    endless.wait_for(job)
    with small_disk(covered):
        write(covered, dict.fromkeys(names, b"above"))
        let_settle()
        endless.cut()
        driver.finish(job)

    driver.back_up()

    driver.assert_restores()


def test_the_destination_is_closed_before_the_command_after_a_backup_whose_pruning_is_held(driver):
    names = [f"{number}.txt" for number in range(200)]
    write(driver.source, {name: name.encode() * 80 for name in names})
    driver.create(encrypt=False, retention=KEEP_ONE)
    driver.back_up()
    write(driver.source, {name: noise(400, seed) for seed, name in enumerate(names)})
    driver.back_up()
    listing = Commands(after='ls "$HAYPILE_DESTINATION"')
    driver.plan = driver.service.approvals.save_typed(driver.plan.id, Commands(), listing)

    listed = driver.back_up().log.split()

    assert len(driver.archives()) == 3
    assert damage.index_file(driver.repository).name in listed
    assert "lock.exclusive" not in listed


def test_backups_that_were_removed_are_known_to_be_gone_although_compacting_fails(
    service, source, tmp_path
):
    driver = RepairDriver(service, tmp_path / "repository", source)
    write(driver.source, {"goes": noise(100_000), "stays": noise(1000, seed=1)})
    driver.create(retention=KEEP_ONE)
    let_settle()
    first = driver.back_up().run.backup_name
    damage.spoil_chunk(driver.repository, first_chunk(driver.view(), driver.source / "stays"))
    (driver.source / "goes").unlink()

    second = driver.back_up().run.backup_name

    pruned = driver.service.history.runs(driver.plan.id)[0]
    assert (pruned.kind, pruned.problem.reason) == (RunKind.PRUNE, Reason.REPOSITORY_DAMAGED)
    assert driver.names() == driver.archives() == [second]
    assert f"Deleted {first}" in driver.service.history.details(pruned.id).log
    assert driver.check().chunks
    driver.repair()
    driver.assert_repaired()
    driver.assert_restores()


def test_a_deletion_that_could_not_be_written_does_not_reach_the_index(driver):
    fill(driver.source, "file")
    driver.create(encrypt=False).back_up()
    chunk_id = first_chunk(driver.view(), driver.source / "file")

    with Writing(str(driver.repository), exclusive=True) as borg:
        with borg.holding_index():
            borg.put(damage.MANIFEST, borg.get(damage.MANIFEST))
            borg.commit(compact=False)
            (driver.repository / f"data/0/{borg.io.segment}").touch()
            with pytest.raises(FileExistsError):
                borg.delete(chunk_id)
        borg.rollback()

    driver.assert_restores()


def test_an_erased_folder_that_only_led_to_a_source_is_not_named_in_the_files_cache(driver):
    fill(driver.source, "kept/file", "affair/letters/file")
    driver.create(driver.source / "kept", driver.source / "affair/letters", encrypt=False)
    driver.back_up()
    driver.select(sources=(bytes(driver.source / "kept"),))
    shutil.rmtree(driver.source / "affair")

    driver.service.erasing.start(driver.plan, [bytes(driver.source / "affair")], False)[0].wait()

    files_cache = driver.local.files_cache(driver.plan.id).path
    assert files_cache in traces.holding([b"kept"], files_cache.parent)
    assert files_cache not in traces.holding([b"affair"], files_cache.parent)
