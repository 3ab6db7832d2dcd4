"""What goes wrong, or changes under way, in a backup that repeats folders and prunes."""

import mmap
import os
import shutil
import time
from collections import deque
from dataclasses import replace

import pytest

from app.domain.commands import Commands
from app.domain.errors import Reason
from app.domain.run import RunKind
from app.engine.backup.planner import Planner
from app.engine.backup.steps import CloseAtomicFolder, EndRange, EnterFolder
from app.engine.repository.folder.variants import Writing
from app.engine.source.walk import Walk
from app.jobs.tasks import SourceScope
from tests.support import damage, traces
from tests.support.endless import ENDLESS_HEAD, Endless
from tests.support.file_systems import run, small_disk
from tests.support.files import fill, noise, write
from tests.support.plans import KEEP_ONE, SETTLING_SECONDS, first_chunk, let_settle
from tests.support.privileges import needs_root
from tests.support.repairs import RepairDriver
from tests.support.waiting import wait_for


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


def test_a_git_repository_that_was_away_while_its_objects_were_read_is_not_repeated_without_them(
    driver, tmp_path
):
    project = driver.source / "project"
    fill(project, ".git/HEAD", ".git/objects/aa/one", ".git/refs/main")
    last = project / ".git/worktrees/objects"  # It counts as objects, and no other folder follows.
    fill(last, "HEAD", "refs/main")
    first = Endless(last / "first")
    driver.create(encrypt=False, threads=1)
    let_settle()
    job = driver.start_backup()
    first.wait_for(job)
    second = Endless(last / "second")  # Only the last look at the objects finds it.
    first.cut()
    wait_for(lambda: job.activity.progress.path.endswith(b"objects/refs/main"))
    beyond_the_first = job.activity.progress.bytes_done + 2 * ENDLESS_HEAD
    wait_for(lambda: job.activity.progress.bytes_done > beyond_the_first)
    away = project.rename(tmp_path / "away")
    os.truncate(away / second.path.relative_to(project), 0)
    driver.finish(job)
    away.rename(project)

    driver.back_up()

    assert "project/.git/objects/aa/one" in driver.stored()
    driver.assert_restores()


@needs_root
@pytest.mark.usefixtures("mounts")
def test_a_folder_that_had_just_changed_when_it_was_listed_is_not_repeated(driver):
    """Its time does not move if it gains a file within the same tick of the clock."""
    run("mount", "-t", "ramfs", "none", driver.source)  # It has coarse times on every kernel.
    try:
        task = driver.create(encrypt=False).task()
        task = replace(task, options=replace(task.options, settling_seconds=SETTLING_SECONDS))
        fill(driver.source, "a/HEAD", "a/objects/one", "a/refs/main", "b/file")
        busy, is_same_tick = driver.source / "b", False
        while not is_same_tick:
            planner = Planner(task, Walk(task.scope))
            steps = planner.steps()
            next(step for step in steps if enters(step, driver.source / "a/refs"))
            next(step for step in steps if isinstance(step, EndRange))
            (busy / f"listed {time.time_ns()}").touch()
            listed_at = busy.stat().st_ctime_ns
            assert isinstance(next(steps), CloseAtomicFolder)  # The next folder is listed by now.
            (busy / f"missed {time.time_ns()}").touch()
            is_same_tick = busy.stat().st_ctime_ns == listed_at
            let_settle()  # The scanner waits like this whenever it is ahead of the reading.
            deque(steps, maxlen=0)

        assert bytes(busy) not in planner.unchanged.findings().folders
    finally:
        run("umount", "--lazy", driver.source)


def enters(step, folder):
    return isinstance(step, EnterFolder) and step.folder.path == bytes(folder)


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
