"""Which files a backup takes, by the engine and by plain `borg create` alike."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from app.domain.destination import PasswordStorage
from app.domain.exclusions import parse_exclude_file
from app.domain.plan import Preset, Selection, Settings
from app.domain.run import NoteKind, Outcome
from app.engine.source.walk import MAX_PATH_BYTES
from tests.support import generated, stock
from tests.support.endless import Endless
from tests.support.file_systems import run, small_disk
from tests.support.files import fill
from tests.support.mirror import mirrored, unmount
from tests.support.plans import notes_of
from tests.support.privileges import needs_root, obey_permissions
from tests.support.stock_listing import stock_listing
from tests.support.trees import snapshot

CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
RSYNC_LIST = Path(__file__).parents[4] / "shared/samples/rsync-homedir-excludes.txt"


def test_unreadable_files_are_named_with_the_reason(driver, monkeypatch, stock_borg):
    fill(driver.source, "fine", "secret \udcff", "closed/inside", "excluded/inside")
    driver.create(patterns=("excluded",))
    obey_permissions(monkeypatch, driver.scratch)
    closed = [driver.source / name for name in ("closed", "secret \udcff", "excluded")]
    for path in closed:
        path.chmod(0)

    details = driver.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg)

    for path in closed:
        path.chmod(0o700)
    assert sorted(notes_of(details)) == [(NoteKind.SKIPPED, path) for path in closed[:2]]
    assert {note.detail for note in details.notes} == {"Permission denied"}
    assert details.run.counts_as_backup
    assert driver.stored() == ["fine"]
    assert driver.view().at(None).gaps == tuple(map(os.fsencode, closed[:2]))


def test_exclusions_leave_out_exactly_what_they_name(driver, stock_borg):
    kept = ["a.txt", "[abc].txt.bak", "odd", "build", "src/top", "false tag/CACHEDIR.TAG"]
    picked = ["[abc].txt", "odd ", "odd\udcff\n"]
    fill(driver.source, *kept, *picked, "src/build/out", "src/x.o", "top", "private/.nobackup")
    fill(driver.source, "tagged/data")
    (driver.source / "tagged/CACHEDIR.TAG").write_text(CACHE_TAG)
    (driver.source / "large").write_bytes(bytes(101))
    (driver.source / "just fits").write_bytes(bytes(100))
    driver.create(
        excluded_paths=tuple(os.fsencode(driver.source / name) for name in picked),
        patterns=("*.o", "build/", "/top"),
        presets=(Preset.CACHEDIR_TAG, Preset.NOBACKUP),
        max_file_size=100,
    )

    driver.back_up(stock_borg=stock_borg)

    assert driver.stored() == sorted([*kept, "src", "false tag", "just fits"])


def test_overlapping_and_linked_sources_store_each_path_once(driver, stock_borg):
    s = driver.source
    fill(s, "s/sub/one", "s/x/keep/kept", "s/x/dropped", "real/inside", "alone")
    os.link(s / "s/sub/one", s / "s/sub/two")
    os.link(s / "alone", s / "alone too")
    (s / "link").symlink_to("real")
    sources = ["s", "s/sub", "s/x/keep", "link", "alone", "alone too"]
    driver.create(*(s / name for name in sources), excluded_paths=(os.fsencode(s / "s/x"),))

    driver.back_up(stock_borg=stock_borg)

    assert driver.stored() == [
        *("alone", "alone too", "real", "real/inside", "s", "s/sub", "s/sub/one", "s/sub/two"),
        *("s/x/keep", "s/x/keep/kept"),
    ]
    restored = driver.extract()
    assert snapshot(restored / "s/sub") == snapshot(s / "s/sub")
    assert (restored / "alone too").read_text() == "alone"


def test_very_deep_folders_are_saved_and_too_long_a_path_is_named(driver, stock_borg):
    deep, long = driver.source.joinpath(*"d" * 1100), driver.source.joinpath(*["l" * 200] * 25)
    too_long = next(p for p in reversed(long.parents) if len(str(p)) > MAX_PATH_BYTES)
    try:
        subprocess.run(["mkdir", "-p", deep, long], check=True)
        fill(deep, "bottom")
        driver.create()

        details = driver.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg)

        assert notes_of(details) == [(NoteKind.SKIPPED, too_long)]
        paths = {b"/" + item[b"path"] for item in driver.items()}
        assert os.fsencode(too_long.parent) in paths
        assert os.fsencode(too_long) not in paths
        assert driver.borg("extract", "--stdout", f"::{driver.newest}") == b"bottom"
        assert driver.view().entry(driver.view().at(None), os.fsencode(deep / "bottom")).size == 6
    finally:
        subprocess.run(["rm", "-rf", driver.source], check=True)  # Too deep for pytest to remove.


def test_repositories_and_caches_inside_a_source_are_skipped_under_any_name(
    driver, home, stock_borg
):
    fill(home, "letter", ".cache/other program")
    (driver.scratch / "shortcut").symlink_to(home)
    driver.repository = driver.scratch / "shortcut/ours"
    driver.create(home, presets=())
    other = Settings("Other", Selection((os.fsencode(driver.source),)))
    driver.service.plans.create(
        other, [os.fsencode(home / "others")], None, PasswordStorage.NOWHERE
    )

    driver.back_up(stock_borg=stock_borg)

    stored = set(driver.stored(home))
    assert {"letter", ".cache/other program"} <= stored
    assert stored.isdisjoint({"ours", "others", ".cache/borg", ".cache/haypile"})
    assert stored.isdisjoint({".local/state/haypile", ".local/share/haypile"})
    assert ".config/borg/security" not in stored


@pytest.mark.skipif(not RSYNC_LIST.exists(), reason="the sample is not part of the checkout")
def test_a_list_written_for_rsync_works_on_an_absolute_source(driver):
    fill(driver.source, "letter", ".cache/x", ".local/share/Trash/x", "Trash/x", "mail/Trash/x")
    patterns = parse_exclude_file(RSYNC_LIST.read_bytes(), os.fsencode(RSYNC_LIST))
    driver.create(patterns=tuple(patterns), presets=())

    driver.back_up()

    assert driver.stored() == [
        *(".local", ".local/share", "letter", "mail", "mail/Trash", "mail/Trash/x")
    ]


def test_names_are_the_same_bytes_in_every_locale(driver, monkeypatch, stock_borg):
    locale = driver.scratch / "locales/en_US.ISO-8859-1"
    locale.parent.mkdir()
    subprocess.run(["localedef", "-i", "en_US", "-f", "ISO-8859-1", locale], check=True)
    for name in generated.ODD_NAMES:
        generated.write(os.fsencode(driver.source) + b"/" + name, name)
    os.symlink(b"\xe9 \xc3\xa9", driver.source / "link")
    driver.create()
    with monkeypatch.context() as latin:
        latin.setenv("LOCPATH", str(locale.parent))
        latin.setenv("LC_ALL", locale.name)
        assert subprocess.check_output(["locale", "charmap"]) == b"ISO-8859-1\n"
        driver.back_up(stock_borg=stock_borg)

    for other in ("C.UTF-8", "C"):
        into = driver.scratch / other
        restored = stock.extract(
            driver.repository, driver.newest, into, driver.source, LC_ALL=other
        )
        assert snapshot(restored) == snapshot(driver.source)


def test_a_missing_source_is_named_and_the_run_does_not_count(driver, stock_borg):
    fill(driver.source, "here/file", "gone/file")
    driver.create(driver.source / "here", driver.source / "gone")
    shutil.rmtree(driver.source / "gone")

    details = driver.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg)

    assert notes_of(details) == [(NoteKind.SOURCE_MISSING, driver.source / "gone")]
    assert not details.run.counts_as_backup
    assert not driver.view().at(None).complete
    assert driver.stored() == ["here", "here/file"]

    shutil.rmtree(driver.source / "here")
    assert driver.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg).run.missing_sources == 2


@needs_root
def test_local_mounts_are_followed_and_others_listed_and_an_absent_one_is_missed(driver):
    fill(driver.scratch, "share/remote")
    disk, share = driver.source / "disk", driver.source / "share"
    with small_disk(disk), mirrored(driver.scratch / "share", share):
        fill(disk, "local")
        driver.create()
        assert notes_of(driver.back_up(Outcome.INCOMPLETE)) == [(NoteKind.MOUNT_UNDECIDED, share)]
        assert driver.stored() == ["disk", "disk/local"]

        driver.select(one_file_system=True)
        left_out = notes_of(driver.back_up(stock_borg=True))
        assert left_out == [(NoteKind.MOUNT_LEFT_OUT, disk), (NoteKind.MOUNT_LEFT_OUT, share)]
        assert driver.stored() == []
        driver.select(one_file_system=False)
        driver.back_up(Outcome.INCOMPLETE)

    assert notes_of(driver.back_up(Outcome.INCOMPLETE)) == [(NoteKind.MOUNT_ABSENT, disk)]


@needs_root
def test_one_file_system_goes_by_the_device_as_borg_does(mounts, disk, driver, stock_borg):
    disk(driver.source, "btrfs")
    run("btrfs", "subvolume", "create", driver.source / "subvolume")
    fill(driver.source, "top/file", "top/bound/hidden", "elsewhere/shown", "subvolume/a")
    top = driver.source / "top"
    run("btrfs", "subvolume", "snapshot", driver.source / "subvolume", top / "snapshot")
    run("mount", "--bind", driver.source / "elsewhere", top / "bound")
    with small_disk(top / "usb"):
        fill(top, "usb/b")
        driver.create(top, one_file_system=True)
        theirs = stock_listing(["--one-file-system"], [top])
        measured = driver.service.survey.measure(driver.plan.settings.selection).wait()
        assert (measured.total.entries, measured.other_file_systems.entries) == (2, 4)

    left_out = notes_of(driver.back_up(stock_borg=stock_borg))  # The disk is not missed.
    assert left_out == [(NoteKind.MOUNT_LEFT_OUT, top / "snapshot")]
    assert driver.stored(top) == ["bound", "bound/shown", "file", "usb"]
    assert theirs == {top / "bound/shown", top / "file"}
    run("umount", top / "bound")
    assert (NoteKind.MOUNT_ABSENT, top / "bound") in notes_of(driver.back_up(Outcome.INCOMPLETE))


@needs_root
def test_a_disk_is_not_missed_once_the_plan_stays_on_one_file_system(driver):
    with small_disk(driver.source / "usb"):
        driver.create()
    driver.select(one_file_system=True)
    driver.back_up()


def test_snapshots_of_snapper_and_timeshift_are_left_out_by_default(driver):
    copies = ".snapshots/7/snapshot/a", "timeshift/snapshots/b/c", "timeshift-btrfs/snapshots/d/e"
    fill(driver.source, *copies, ".snapshots/7/info.xml", "code/.snapshots/TestOne")
    driver.create().back_up()
    files = [path for path in driver.stored() if (driver.source / path).is_file()]
    assert files == [".snapshots/7/info.xml", "code/.snapshots/TestOne"]


def test_a_source_unmounted_during_a_backup_or_before_it_is_missing(driver):
    fill(driver.scratch, "share/remote")
    fill(driver.source, "a/file")
    endless, share = Endless(driver.source / "a/endless"), driver.source / "share"
    with mirrored(driver.scratch / "share", share):
        driver.create(driver.source / "a", share, threads=1)
        job = driver.start_backup()
        endless.wait_for(job)
        unmount(share)
        endless.cut()
        during = driver.finish(job, Outcome.INCOMPLETE)

    before = driver.back_up(Outcome.INCOMPLETE)

    assert (NoteKind.SOURCE_MISSING, share) in notes_of(during)
    assert notes_of(before) == [(NoteKind.SOURCE_MISSING, share)]
    assert [backup.complete for backup in driver.view().backups()] == [False, False]


def test_a_source_moved_away_during_a_backup_is_missing(driver, stock_borg):
    fill(driver.source, "a/file", "b/file")
    endless = Endless(driver.source / "a/endless")
    driver.create(driver.source / "a", driver.source / "b", threads=1)
    job = driver.start_backup(stock_borg=stock_borg)
    endless.wait_for(job)

    (driver.source / "b").rename(driver.source / "moved")
    endless.cut()

    assert sorted(notes_of(driver.finish(job, Outcome.INCOMPLETE))) == [
        (NoteKind.CHANGED_WHILE_READ, endless.path),
        (NoteKind.SOURCE_MISSING, driver.source / "b"),
    ]
