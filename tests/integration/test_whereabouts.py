"""Deleted, moved or excluded: the answer is the same before the next backup and after it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from app.domain.backup import ChangeKind, Comparison, Presence
from app.domain.plan import Preset, Selection
from app.domain.run import Outcome
from tests.support.files import fill, write
from tests.support.privileges import needs_root
from tests.support.shares import dead_share

A_CAMERAS_TIME = (1_600_000_000,) * 2


def whereabouts(driver, **options):
    return driver.service.browse.whereabouts(driver.plan, driver.id, **options)


def relative(driver, path):
    return os.path.relpath(os.fsdecode(path), driver.source)


def deleted(driver, asked=None):
    return [relative(driver, one.path) for one in (asked or whereabouts(driver)).recently_deleted()]


def absences(driver):
    """What became of each path that is not simply there: a word, or where it was moved to."""
    entries = whereabouts(driver).of(driver.view().search("*"))
    return {
        relative(driver, one.path): relative(driver, one.moved_to) if one.moved_to else one.presence
        for one in entries
        if one.presence is not Presence.PRESENT
    }


def assert_before_and_after_a_backup(driver, expected):
    first = driver.view().at(None)
    really = {path for path, fate in expected.items() if fate is Presence.DELETED}
    assert (absences(driver), set(deleted(driver))) == (expected, really)
    with_disk = driver.service.browse.compare_with_disk(driver.plan, driver.id, first).wait()
    cut = driver.service.browse.compare_with_disk(driver.plan, driver.id, first, 1).wait()
    assert (cut.counts, cut.sizes) == (with_disk.counts, with_disk.sizes)
    assert with_disk == Comparison.of(with_disk.changes, None)
    assert len(set(cut.changes) & set(with_disk.changes)) == min(1, len(with_disk.changes))
    second = driver.add_backup()
    assert (absences(driver), set(deleted(driver))) == (expected, really)
    between = whereabouts(driver).compare(first, second)
    later = driver.service.browse.compare_with_disk(driver.plan, driver.id, first).wait()
    words = {ChangeKind.REMOVED: Presence.DELETED, ChangeKind.EXCLUDED: Presence.EXCLUDED}
    files = {
        path: fate
        for path, fate in expected.items()
        if driver.view().entry(first, bytes(driver.source / path)).mode & 0o100000
    }
    for found in (with_disk, between, later):
        assert files == {
            relative(driver, one.path): words.get(one.kind) or relative(driver, one.moved_to)
            for one in found.changes
            if one.kind in (*words, ChangeKind.MOVED)
        }
        added = {relative(driver, one.path) for one in found.changes if one.old_size is None}
        assert added.isdisjoint(files.values())


def test_a_renamed_folder_takes_its_empty_and_edited_files_but_no_deleted_one(driver, source):
    fill(source, *(f"Thesis/{name}" for name in ("1", "2", "3", "Maps/4", "edited", "lost")))
    write(source, {"Thesis/empty": b"", "IMG_1.jpg": b"photo"})
    os.utime(source / "IMG_1.jpg", A_CAMERAS_TIME)
    driver.create(source).add_backup()
    (source / "Done").mkdir()
    (source / "Thesis").rename(source / "Done/Book")
    (source / "Done/Book/edited").write_bytes(b"rewritten")
    (source / "Done/Book/lost").unlink()
    (source / "IMG_1.jpg").rename(source / "beach.jpg")

    along = ("", "/1", "/2", "/3", "/Maps", "/Maps/4", "/edited", "/empty")
    expected = {f"Thesis{name}": f"Done/Book{name}" for name in along}
    expected |= {"Thesis/lost": Presence.DELETED, "IMG_1.jpg": "beach.jpg"}
    assert_before_and_after_a_backup(driver, expected)

    (source / "beach.jpg").unlink()
    assert deleted(driver) == ["beach.jpg", "Thesis/lost"]


def test_no_deletion_passes_for_a_move(driver, source):
    fill(source, "Album/1", "Album/2", "Album/3", "Kept/unique", "binned", "twin")
    write(source, {"empty": b"", "raw 1": b"AAAA", "A/raw": b"CCCC", "Old/LICENSE": b"free"})
    for copy in ("twin copy", "Kept/twin", "A/twin"):
        shutil.copy2(source / "twin", source / copy)
    for name in ("empty", "raw 1", "A/raw", "Old/LICENSE"):
        os.utime(source / name, A_CAMERAS_TIME)
    driver.create(source, presets=()).add_backup()

    gone = ["twin copy", "A/twin", "empty", "raw 1", "A/raw", "Old/LICENSE"]
    for name in gone:
        (source / name).unlink()
    write(source, {"also empty": b"", "raw 2": b"BBBB", "B/raw": b"DDDD", "New/LICENSE": b"free"})
    for name in ("also empty", "raw 2", "B/raw"):
        os.utime(source / name, A_CAMERAS_TIME)
    (source / "Kept").rename(source / "Renamed")
    (source / "Album/1").rename(source / "New/1")
    shutil.rmtree(source / "Album")
    (source / ".local/share/Trash/files").mkdir(parents=True)
    (source / "binned").rename(source / ".local/share/Trash/files/binned")

    expected = dict.fromkeys([*gone, "Album", "Album/2", "Album/3", "binned"], Presence.DELETED)
    expected |= {f"Kept{name}": f"Renamed{name}" for name in ("", "/unique", "/twin")}
    assert_before_and_after_a_backup(driver, expected | {"Album/1": "New/1"})


def test_each_way_of_excluding_is_called_that_and_hides_no_earlier_deletion(driver, source):
    fill(source, "Videos/clip", "Videos/lost", "a.iso", "b.iso", "Marked/file", "grown", "kept")
    driver.create(source).add_backup()
    (source / "Videos/lost").unlink()
    driver.add_backup()
    driver.select(
        excluded_paths=(bytes(source / "Videos"),),
        patterns=("*.iso",),
        presets=(Preset.NOBACKUP,),
        max_file_size=100,
    )
    write(source, {"Marked/.nobackup": b"", "grown": b"x" * 101})
    (source / "b.iso").unlink()

    excluded = ["Videos", "Videos/clip", "a.iso", "Marked", "Marked/file", "grown"]
    expected = dict.fromkeys(excluded, Presence.EXCLUDED)
    expected |= dict.fromkeys(["Videos/lost", "b.iso"], Presence.DELETED)
    old = driver.view().at(None)
    assert (absences(driver), deleted(driver)) == (expected, ["b.iso", "Videos/lost"])
    with_disk = driver.service.browse.compare_with_disk(driver.plan, driver.id, old).wait()
    new = driver.add_backup()
    assert (absences(driver), deleted(driver)) == (expected, ["b.iso", "Videos/lost"])
    for found in (with_disk, whereabouts(driver).compare(old, new)):
        assert (found.counts[ChangeKind.EXCLUDED], found.counts[ChangeKind.REMOVED]) == (4, 1)

    source.rename(source.with_name("away"))
    assert deleted(driver) == ["Videos/lost"]
    source.with_name("away").rename(source)
    driver.change(selection=Selection((bytes(source),), presets=()))
    driver.add_backup()
    assert whereabouts(driver).compare(old, new) == found


def test_the_latest_deletion_is_first_and_a_restored_file_leaves_the_list(driver, source):
    fill(source, "A/old", "B/new", "C/newest", ".hidden", *(f"Many/{n:02}" for n in range(30)))
    first = driver.create(source).add_backup()
    (source / "A/old").unlink()
    driver.add_backup()
    for seconds, name in enumerate(("Many", "B/new", "C/newest"), 2_000_000_000):
        subprocess.run(["rm", "-r", source / name], check=True)
        os.utime((source / name).parent, (seconds, seconds))
    (source / ".hidden").unlink()
    os.utime(source, A_CAMERAS_TIME)

    found = deleted(driver)
    assert (found[:3], found[-2:]) == (["C/newest", "B/new", "Many"], ["A/old", ".hidden"])
    assert len(found) == 25
    driver.restore(source / "A/old", to=None, backup=first)
    driver.restore(source / "B/new", to=None)
    assert not {"A/old", "B/new"} & set(deleted(driver))
    assert absences(driver)["A/old"] is Presence.BACK

    elsewhere = replace(whereabouts(driver), _computer="another")
    assert deleted(driver, elsewhere) == ["A/old"]


def test_a_missing_source_is_not_deleted_and_a_dropped_one_is_excluded(driver, source, tmp_path):
    fill(source, "kept")
    fill(other := tmp_path / "other", "file")
    driver.create(source, other).add_backup()
    other.rename(tmp_path / "away")
    assert (absences(driver), deleted(driver)) == ({}, [])
    (tmp_path / "away").rename(other)

    driver.change(selection=Selection((bytes(source),)))
    excluded = dict.fromkeys(["../other", "../other/file"], Presence.EXCLUDED)
    assert absences(driver) == excluded
    driver.add_backup()
    assert (absences(driver), deleted(driver)) == (excluded, [])


@needs_root
def test_a_disk_that_is_absent_or_hangs_has_no_deletions_and_holds_up_no_other(
    driver, source, disk
):
    mounted = disk(source / "disk")
    fill(source, "lost", "disk/Photos/photo")
    driver.create(source).add_backup()
    (source / "lost").unlink()
    mounted.unmount()
    assert (absences(driver), deleted(driver)) == ({"lost": Presence.DELETED}, ["lost"])

    with dead_share(source / "disk"):
        asked = whereabouts(driver, seconds=2)
        assert (deleted(driver, asked), asked.is_complete) == (["lost"], False)
    driver.add_backup(Outcome.INCOMPLETE)
    assert deleted(driver) == ["lost"]


def test_the_command_lists_the_same_and_passes_over_an_unreadable_folder(driver, source, haypile):
    fill(source, "Closed/Inner/file", "lost", "old.jpg")
    driver.create(source).add_backup()
    (source / "lost").unlink()
    (source / "old.jpg").rename(source / "new.jpg")
    (source / "Closed").chmod(0)
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (not os.geteuid())
    command = [
        *unprivileged,
        Path(sys.executable).with_name("haypile"),
        "deleted",
        "Home",
        "--json",
    ]
    (listed,) = json.loads(subprocess.check_output(command))
    (source / "Closed").chmod(0o700)

    assert (listed["path"], listed["presence"]) == (str(source / "lost"), "deleted")
    assert "deleted since the last backup" in haypile("deleted", "Home").text
    (found,) = haypile("find", "Home", "*", "--kind", "picture", "--since", "today", "--json").json
    assert (found["presence"], found["moved_to"]) == ("moved", str(source / "new.jpg"))
    assert haypile("find", "Home", "*.jpg", "--until", "2020-01-01", "--json").json == []
    assert "2026-03-31" in haypile("find", "Home", "a", "--since", "March", code=2).text
    assert f"old.jpg -> {source}/new.jpg" in haypile("diff", "Home", "latest").text


def test_an_intact_folder_is_followed_without_a_look_at_each_file(driver, source, monkeypatch):
    write(source, {f"Trips/Rome/{n}.jpg": b"Rome %d" % n for n in range(50)})
    write(source, {"Trips/Rome/empty": b"", "Trips/Rome/Day 1/a": b"a", "Trips/lost": b"lost"})
    write(source, {"Trips/Oslo/b": b"b", "Trips/Oslo/c": b"cc", "Trips/Riga/d": b"ddd"})
    write(source, {"Trips/Riga/e": b"eeee", ".dtrash/old": b"old"})
    driver.create(source).back_up()
    (source / "Trips").rename(source / "Travel")
    (source / "Travel/lost").unlink()
    (source / "Travel/Rome/Day 1/a").unlink()
    (source / "Travel/Riga").rename(source / ".dtrash/Riga")
    (source / "Travel/Riga").mkdir()
    # The same names and time, but other files.
    oslo = source / "Travel/Oslo"
    before = oslo.stat()
    shutil.rmtree(oslo)
    write(source, {"Bergen/b": b"other", "Bergen/c": b"files"})
    os.utime(source / "Bergen", ns=(before.st_atime_ns, before.st_mtime_ns))

    looked_at, lstat = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path, **k: looked_at.append(path) or lstat(path, **k))
    lost = ("lost", "Rome/Day 1/a", "Oslo", "Oslo/b", "Oslo/c", "Riga/d", "Riga/e")
    assert set(deleted(driver)) == {f"Trips/{name}" for name in lost}
    assert sum(os.fsencode(path).endswith(b".jpg") for path in looked_at) == 1

    with driver.service.browse.view(driver.plan, driver.id).reading() as reader:
        files = [
            reader.last_entry(bytes(source / "Trips/Rome" / name), 0) for name in ("7.jpg", "empty")
        ]
    moved = [relative(driver, one.moved_to) for one in whereabouts(driver).of(files)]
    assert moved == ["Travel/Rome/7.jpg", "Travel/Rome/empty"]
