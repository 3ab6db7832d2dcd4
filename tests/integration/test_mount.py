"""The mount, on real FUSE."""

import contextlib
import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from app.desktop.folders import Folders
from app.desktop.mount_table import MountTable
from app.domain.errors import HaypileError, Reason
from app.domain.run import Outcome
from app.jobs.locks import RepositoryLock
from app.service import Service
from tests.support.clock import Clock
from tests.support.plans import PlanDriver, delete_backups, refused
from tests.support.trees import snapshot
from tests.support.waiting import wait_for

ODD_NAMES = [b"new\nline", b"trailing ", b"-dash", b"[a]", b"{now}", b"<b>", b"bad\xff\xfe"]


def mounted(service, plan, **options):
    mount = service.mounts.mount(plan, plan.destinations[0].repository_id, **options)
    return Path(os.fsdecode(mount.folder))


def within(top, backup, source):
    return top / backup / source.relative_to("/")


def read_from_the_repository(path):
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return file.read()


def lock_of(plan):
    return RepositoryLock(Folders.from_environment().lock(plan.destinations[0].repository_id))


def test_a_mount_left_open_serves_exact_files_across_backups_and_pruning(
    service, plan, source, back_up
):
    noise = random.Random(1)
    for name in ODD_NAMES:
        (source / os.fsdecode(name)).write_bytes(name)
    (source / "folder").mkdir()
    (source / "folder/large").write_bytes(noise.randbytes(12_000_000) + bytes(9_000_000))
    (source / "empty").touch()
    (source / "link").symlink_to("folder/large")
    os.link(source / "folder/large", source / "second name")
    names = [back_up(plan).run.backup_name]
    top = mounted(service, plan)
    states = [snapshot(source, metadata=False)]
    assert snapshot(within(top, "latest", source), metadata=False) == states[0]

    for _ in range(2):
        (source / "changing").write_bytes(noise.randbytes(3_000_000))
        names.append(back_up(plan).run.backup_name)
        states.append(snapshot(source, metadata=False))
        assert snapshot(within(top, "latest", source), metadata=False) == states[-1]

    repository_id = plan.destinations[0].repository_id
    folders = sorted(set(os.listdir(top)) - {"latest"})
    backups = service.browse.view(plan, repository_id).backups()
    assert [datetime.strptime(name[:19], "%Y-%m-%d %H.%M.%S").astimezone() for name in folders] == [
        backup.time.replace(microsecond=0) for backup in backups
    ]
    doomed = within(top, folders[1], source) / "changing"
    with doomed.open("rb") as still_open:
        pruned = delete_backups(service, plan, repository_id, [names[1]]).wait()
        assert pruned.run.outcome is Outcome.SUCCEEDED
        os.posix_fadvise(still_open.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with pytest.raises(OSError, match="Input/output"):
            still_open.read()
    assert folders[1] not in os.listdir(top)
    large = read_from_the_repository(within(top, folders[0], source) / "folder/large")
    assert large == (source / "folder/large").read_bytes()


def test_backups_of_the_same_second_keep_their_folders_when_one_is_deleted(home, source, tmp_path):
    with contextlib.closing(Service(interactive=False, clock=Clock())) as service:
        driver = PlanDriver(service, tmp_path / "repository").create(source)
        letter = source / "letter"

        def back_up(text):
            letter.write_text(text)
            return driver.add_backup()

        def shown(backup):
            path = service.mounts.path_in(driver.plan, driver.id, backup, bytes(letter))
            return Path(os.fsdecode(path))

        first, second = back_up("first"), back_up("second")
        paths = [shown(first), shown(second)]
        assert [path.read_text() for path in paths] == ["first", "second"]

        delete_backups(service, driver.plan, driver.id, [first.name]).wait()
        third = back_up("third")
        wait_for(lambda: not paths[0].exists())
        assert shown(second) == paths[1]
        assert [shown(each).read_text() for each in (second, third)] == ["second", "third"]
        assert len(os.listdir(mounted(service, driver.plan))) == 3
        with refused(Reason.BACKUP_UNKNOWN):
            shown(first)


def test_attributes_ranges_and_read_only(service, plan, source, back_up):
    data = random.Random(2).randbytes(10_000_000)
    (source / "file").write_bytes(data)
    (source / "file").chmod(0o640)
    (source / "link").symlink_to("file")
    for number in range(3000):
        (source / f"many {number}").touch()
    back_up(plan)
    shown = within(mounted(service, plan), "latest", source)

    with os.scandir(shown) as begun:
        first = next(begun).name
        assert sorted(os.listdir(shown)) == sorted(os.listdir(source))
        assert sorted([first, *(each.name for each in begun)]) == sorted(os.listdir(source))
    descriptor = os.open(shown, os.O_RDONLY)  # Each listing rewinds it.
    assert os.listdir(descriptor) == os.listdir(descriptor) == os.listdir(shown)
    os.close(descriptor)
    for name in ("file", "link"):
        ours, original = (shown / name).lstat(), (source / name).lstat()
        for field in ("st_mode", "st_size", "st_mtime_ns"):
            assert getattr(ours, field) == getattr(original, field)
    noise = random.Random(3)
    with (shown / "file").open("rb", buffering=0) as file:
        for _ in range(50):
            offset, size = noise.randrange(len(data) + 100), noise.randrange(3_000_000)
            assert os.pread(file.fileno(), size, offset) == data[offset : offset + size]
    with pytest.raises(OSError, match="Read-only"):
        (shown / "file").write_text("no")
    assert not (shown / "absent").exists()


def test_a_listing_that_pruning_cuts_short_fails(service, plan, source, back_up):
    for number in range(6000):  # More than the C library reads at once.
        (source / f"{number:0250}").touch()
    name = back_up(plan).run.backup_name
    top = mounted(service, plan)
    with os.scandir(within(top, "latest", source)) as begun:
        next(begun)
        back_up(plan)
        delete_backups(service, plan, plan.destinations[0].repository_id, [name]).wait()
        assert len(os.listdir(top)) == 2
        with pytest.raises(OSError, match="Input/output"):
            list(begun)


def test_a_backup_wins_over_a_reader_that_never_rests(service, plan, source, back_up):
    data = random.Random(4).randbytes(100_000_000)  # More than the mount caches.
    (source / "large").write_bytes(data)
    back_up(plan)
    path = (within(mounted(service, plan), "latest", source) / "large").resolve()
    done, outcomes = threading.Event(), []

    def read_on():
        while not done.is_set():
            try:
                outcomes.append(read_from_the_repository(path) == data)
            except OSError as error:
                outcomes.append(error.errno == errno.EIO)

    reader = threading.Thread(target=read_on)
    reader.start()
    try:
        wait_for(lambda: not lock_of(plan).is_free(exclusive=True))
        assert back_up(plan).run.outcome is Outcome.SUCCEEDED
    finally:
        done.set()
        reader.join()
    assert outcomes
    assert all(outcomes)
    wait_for(lambda: lock_of(plan).is_free(exclusive=True))
    assert not list(Path(os.fsdecode(plan.destinations[0].address)).glob("lock.*"))


@pytest.mark.slow
def test_names_show_while_a_backup_writes_and_reads_wait_only_so_long(
    service, plan, source, back_up
):
    (source / "file").write_text("contents")
    back_up(plan)
    with lock_of(plan).held(True, lambda: None):
        shown = within(mounted(service, plan), "latest", source)
        assert os.listdir(shown) == ["file"]
        with pytest.raises(OSError, match="Input/output"):
            (shown / "file").read_text()
    assert (shown / "file").read_text() == "contents"


def test_a_damaged_chunk_costs_only_its_own_file(service, plan, source, back_up):
    (source / "hit").write_bytes(random.Random(5).randbytes(400_000))
    spared = [f"{before} {number}" for before in ("fine", "spared") for number in range(40)]
    for name in spared:
        (source / name).write_text(name)
    back_up(plan)
    segments = Path(os.fsdecode(plan.destinations[0].address)).glob("data/*/*")
    with max(segments, key=lambda path: path.stat().st_size).open("r+b") as segment:
        segment.seek(200_000)
        segment.write(b"rot" * 4)
    shown = within(mounted(service, plan), "latest", source)

    assert [(shown / name).read_text() for name in sorted(spared)] == sorted(spared)
    with pytest.raises(OSError, match="Input/output"):
        (shown / "hit").read_bytes()


@pytest.mark.usefixtures("real_start")
def test_with_no_memory_for_a_thread_reads_fail_and_none_hangs(service, plan, source, back_up):
    for name in "abc":
        (source / name).write_text(name)
    back_up(plan)
    shown = within(mounted(service, plan, detached=True), "latest", source)
    assert sorted(os.listdir(shown)) == ["a", "b", "c"]
    mount = psutil.Process(int(Folders.from_environment().mount_claim(plan.id).read_text()))
    usual = mount.rlimit(psutil.RLIMIT_AS)

    mount.rlimit(psutil.RLIMIT_AS, (mount.memory_info().vms + (6 << 20), usual[1]))
    reader = subprocess.Popen(["cat", *"abcabc"], cwd=shown, stderr=subprocess.DEVNULL)
    try:
        assert wait_for(reader.poll) == 1
    finally:
        mount.rlimit(psutil.RLIMIT_AS, usual)

    assert [(shown / name).read_text() for name in "abc"] == ["a", "b", "c"]
    service.mounts.unmount(plan.id)


@pytest.mark.usefixtures("real_start")
def test_a_dead_mount_is_cleared_and_a_busy_one_still_closes(service, plan, source, back_up):
    (source / "file").write_text("contents")
    back_up(plan)
    top = mounted(service, plan, detached=True)
    os.kill(int(Folders.from_environment().mount_claim(plan.id).read_text()), signal.SIGKILL)
    wait_for(lambda: not service.mounts.current())
    assert os.fsencode(top) not in MountTable().entries

    with (within(mounted(service, plan), "latest", source) / "file").open(
        "rb", buffering=0
    ) as file:
        assert file.read() == b"contents"
        service.mounts.unmount(plan.id)
        assert os.fsencode(top) not in MountTable().entries
        assert lock_of(plan).is_free(exclusive=True)


@pytest.mark.usefixtures("real_start")
def test_the_mount_ends_with_a_window_that_quits_or_crashes(service, plan, source, back_up):
    back_up(plan)
    crash = (
        "import os; from app.service import Service; s = Service(); p = s.plans.all()[0];"
        "os.write(1, s.mounts.mount(p, p.destinations[0].repository_id).folder); os._exit(9)"
    )
    folder = subprocess.run([sys.executable, "-c", crash], capture_output=True).stdout
    assert folder.endswith(b"/Home")
    wait_for(lambda: folder not in MountTable().entries)

    mounted(service, plan)
    assert folder in MountTable().entries
    service.close()
    assert folder not in MountTable().entries
    assert not os.path.exists(folder)


def test_only_its_owner_can_read_it(service, plan, back_up):
    back_up(plan)
    top = mounted(service, plan)
    line = next(
        line for line in Path("/proc/self/mounts").read_text().splitlines() if str(top) in line
    )
    options = line.split()[3].split(",")
    assert {"ro", "nosuid", "nodev", f"user_id={os.getuid()}"} <= set(options)
    assert not {"allow_other", "allow_root"} & set(options)


def test_what_keeps_it_from_mounting_is_named(service, plan, back_up, tmp_path, monkeypatch):
    back_up(plan)

    def reason(**options):
        with pytest.raises(HaypileError) as caught:
            mounted(service, plan, **options)
        assert not service.mounts.current()
        return caught.value.reason

    assert reason(folder=os.fsencode(tmp_path)) is Reason.MOUNT_FOLDER_UNUSABLE
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        assert reason() is Reason.FUSE_MISSING
    shutil.move(tmp_path / "repository", tmp_path / "unplugged")
    assert reason() is Reason.DESTINATION_ABSENT
