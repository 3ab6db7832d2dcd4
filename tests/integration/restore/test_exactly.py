"""“Exactly as it was” moves what was added since to the trash, and nothing else."""

import os
import shutil
import sqlite3
import subprocess

import pytest

from app.domain import coverage
from app.domain.borg_rules import BorgRoot
from app.domain.plan import Preset
from app.domain.restore import MAX_NAMED, Existing, Group
from app.domain.run import NoteKind, Outcome
from tests.support.files import contents, edit_unnoticeably, write
from tests.support.plans import PlanDriver, let_settle, noted
from tests.support.privileges import needs_root, obey_permissions
from tests.support.trees import snapshot
from tests.support.waiting import TIMEOUT

EXACTLY = {"to": None, "existing": Existing.REPLACE, "exactly": True}
TAG = b"Signature: 8a477f597d28d172789f06886806bc55"


def trash(home):
    return contents(home / ".local/share/Trash/files")


def named(preview, group):
    top = preview.placements[0].target
    files = preview.summary.named(group)
    return {os.fsdecode(os.path.relpath(each.path, top)): each.is_unsaved for each in files}


def test_the_summary_names_each_file_once_and_those_that_are_in_no_backup(driver, source):
    driver.create(
        write(source, dict.fromkeys(["same", "touched", "gone/a", "saved", "edited"], b"1"))
    )
    first = driver.add_backup()
    shutil.rmtree(source / "gone")
    write(source, {"saved": b"22", "touched": b"1", "new/saved": b"3"})
    driver.add_backup()
    write(source, {"edited": b"4", "new/unsaved": b"5"})

    preview = driver.preview(to=None, backup=first)

    assert named(preview, Group.BACK) == {"gone/a": False}
    assert named(preview, Group.OLDER) == {"edited": True, "saved": False}
    assert named(preview, Group.ADDED) == {"new/unsaved": True, "new/saved": False}
    assert preview.summary.totals()[Group.SAME] == 2
    totals = driver.restore(backup=first, **EXACTLY).details.run.totals
    assert (totals.files_read, totals.unchanged, totals.trashed, totals.removed) == (3, 2, 2, 2)


def test_a_file_whose_time_was_put_back_is_not_called_the_same_or_saved(driver, source):
    write(source, dict.fromkeys(["same", "saved", "edited", "grown"], b"1"))
    let_settle()
    first = driver.create().add_backup()
    edit_unnoticeably(source / "saved", b"2")
    write(source, {"grown": b"22", "new": b"2"})
    let_settle()
    driver.add_backup()
    for name, data in {"edited": b"3", "grown": b"33", "new": b"3"}.items():
        edit_unnoticeably(source / name, data)

    preview = driver.preview(to=None, backup=first)

    assert preview.summary.totals()[Group.SAME] == 1
    assert named(preview, Group.UNSURE).keys() == {"edited"}
    assert named(preview, Group.OLDER) == {"saved": False, "grown": None}
    assert named(preview, Group.ADDED) == {"new": None}
    assert driver.preview(source / "edited", to=None).can_replace


def test_a_large_summary_counts_everything_and_names_the_first(driver, source):
    driver.create(write(source, {f"many/{n}": b"" for n in range(MAX_NAMED + 5)})).add_backup()
    shutil.rmtree(source / "many")
    summary = driver.preview(to=None).summary
    assert summary.totals() == {Group.BACK: MAX_NAMED + 5}
    assert len(summary.named(Group.BACK)) == MAX_NAMED


@pytest.mark.parametrize("stock_borg", [False, True])
def test_what_that_backup_excluded_stays_whatever_is_excluded_now(driver, source, home, stock_borg):
    then = {
        "kept": b"1",
        "notes.tmp": b"by a pattern",
        "private/a": b"by its path",
        "node_modules/a": b"by a preset",
        "tagged/CACHEDIR.TAG": TAG,
        "tagged/a": b"by a tag",
        "marked/.nobackup": b"",
        "marked/a": b"by a marker",
        "large": bytes(200),
    }
    presets = (Preset.BUILD_OUTPUT, Preset.CACHEDIR_TAG, Preset.NOBACKUP)
    rules = {"patterns": ("*.tmp",), "excluded_paths": (bytes(source / "private"),)}
    driver.create(write(source, then), presets=presets, max_file_size=100, **rules)
    driver.back_up(stock_borg=stock_borg)
    driver.select(patterns=("*.log",), excluded_paths=(), presets=(), max_file_size=None)
    for marker in ("tagged/CACHEDIR.TAG", "marked/.nobackup"):
        (source / marker).unlink()
    since = {
        "large": b"small now",
        "notes.tmp": b"edited",
        "private/b": b"",
        "new/deep/b.tmp": b"",
        "new/large": bytes(200),
        "new/cache/CACHEDIR.TAG": TAG,
        "new/cache/a": b"",
    }
    staying = contents(write(source, since))
    write(source, {"new/a": b"a", "new/whole/b": b"b", "c.log": b"c"})

    driver.restore(**EXACTLY)

    assert contents(source) == staying
    assert trash(home) == {"a": b"a", "whole/b": b"b", "c.log": b"c"}


def test_imported_borg_rules_count_as_exclusions(driver, source):
    rules = ("+ fm:*/wanted*.bin", "- fm:*.bin")
    root = BorgRoot(bytes(source), bytes(source))
    driver.create(write(source, {"a": b""}), borg_rules=rules, borg_roots=(root,)).add_backup()
    write(source, {"wanted.bin": b"", "other.bin": b""})
    driver.restore(**EXACTLY)
    assert contents(source).keys() == {"a", "other.bin"}


def test_what_could_not_be_read_or_was_erased_stays(driver, source, tmp_path, monkeypatch):
    driver.create(write(source, {"a": b"", "closed/a": b"", "secret": b"", "erased": b""}))
    obey_permissions(monkeypatch, tmp_path)
    for name in ("closed", "secret"):
        (source / name).chmod(0)
    driver.add_backup(Outcome.INCOMPLETE)
    for name in ("closed", "secret"):
        (source / name).chmod(0o700)
    for job in driver.service.erasing.start(driver.plan, [bytes(source / "erased")], False):
        job.wait(TIMEOUT)
    driver.refresh()
    before = contents(write(source, {"closed/b": b"", "erased": b"edited"}))

    result = driver.restore(outcome=Outcome.INCOMPLETE, **EXACTLY)

    assert contents(source) == before
    assert noted(result, NoteKind.MAYBE_EXCLUDED) == [
        bytes(source / n) for n in ("closed", "secret")
    ]


def test_without_the_rules_of_a_backup_nothing_counts_as_added(driver, source):
    marked = {f"{n}/.nobackup": b"" for n in range(coverage.MAX_LEFT_OUT + 1)}
    driver.create(write(source, marked | {"a": b"1"}), presets=(Preset.NOBACKUP,)).add_backup()
    for name in marked:
        shutil.rmtree((source / name).parent)
    write(source, {"a": b"22", "new": b""})
    assert named(driver.preview(**EXACTLY), Group.LEFT).keys() == {"new"}

    result = driver.restore(outcome=Outcome.INCOMPLETE, **EXACTLY)

    assert contents(source) == {"a": b"1", "new": b""}
    assert noted(result, NoteKind.MAYBE_EXCLUDED) == [bytes(source / "new")]


def test_another_programs_archive_moves_nothing_to_the_trash(driver, source, service):
    driver.create(write(source, {"a": b"1", "excluded": b""}))
    driver.borg("create", "--exclude", "*/excluded", "::theirs", source)
    service.plans.remove(driver.plan.id)
    theirs = PlanDriver.connect(service, driver.repository)
    write(source, {"excluded": b"edited"})
    result = theirs.restore(outcome=Outcome.INCOMPLETE, **EXACTLY)
    assert noted(result, NoteKind.MAYBE_EXCLUDED) == [bytes(source / "excluded")]


def test_a_file_that_is_older_than_the_backup_was_not_added_since(driver, source):
    driver.create(write(source, {"a": b"", "dropped": b""}))
    let_settle()
    driver.add_backup()
    driver.borg("recreate", "--exclude", "*/dropped")
    driver.refresh()
    result = driver.restore(outcome=Outcome.INCOMPLETE, **EXACTLY)
    assert noted(result, NoteKind.MAYBE_EXCLUDED) == [bytes(source / "dropped")]


def test_repositories_our_state_and_the_trash_stay_in_a_home_folder(service, home):
    driver = PlanDriver(service, home / "Backups").create(write(home, {"a": b""}), presets=())
    driver.add_backup()
    other = PlanDriver(service, home / "new/Backups").create(home / "a", name="Other")
    for name in ("first", "second"):
        write(home, {name: b""})
        driver.restore(**EXACTLY)
    assert trash(home) == {"first": b"", "second": b""}
    other.add_backup()
    driver.assert_sound()


def test_a_unit_goes_whole_or_not_at_all(driver, source, home):
    store = {"HEAD": b"1", "objects/1": b"1", "refs/main": b"1"}
    write(source / "old/.git", store)
    driver.create(patterns=("*.tmp",)).add_backup()
    write(source / "old/.git", {"refs/main": b"22", "objects/big.tmp": b""})
    write(source / "new/.git", store | {"objects/big.tmp": b""})
    database = sqlite3.connect(source / "open.db")
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
    before = snapshot(source, metadata=False)

    result = driver.restore(outcome=Outcome.INCOMPLETE, **EXACTLY)

    assert before.items() <= snapshot(source, metadata=False).items()
    database.close()
    assert contents(source / "old/.git (restored)") == store
    assert noted(result, NoteKind.HOLDS_EXCLUDED) == [bytes(source / "old/.git")]
    assert noted(result, NoteKind.MAYBE_EXCLUDED) == [bytes(source / "new/.git")]
    assert noted(result, NoteKind.LEFT_OPEN) == [bytes(source / "open.db")]


@needs_root
def test_other_file_systems_stay(driver, source, disk, mounts):
    driver.create(write(source, {"stored/a": b"1"})).add_backup()
    disk(source / "stored")
    disk(source / "new/disk", "exfat")
    before = contents(write(source, {"stored/a": b"1", "stored/b": b"", "new/disk/c": b""}))
    result = driver.restore(outcome=Outcome.INCOMPLETE, **EXACTLY)
    assert contents(source) == before
    assert noted(result, NoteKind.MAYBE_EXCLUDED) == [
        bytes(source / n) for n in ("new/disk", "stored")
    ]


@needs_root
@pytest.mark.parametrize("exactly", [False, True])
def test_a_disk_never_goes_to_the_trash_inside_an_atomic_folder(driver, source, disk, exactly):
    store = {"HEAD": b"1", "objects/1": b"1", "refs/main": b"1", "lfs/a": b"1"}
    driver.create(write(source / ".git", store)).add_backup()
    disk(source / ".git/lfs")
    before = contents(write(source / ".git", {"lfs/b": b"2"}))
    result = driver.restore(outcome=Outcome.INCOMPLETE, **EXACTLY | {"exactly": exactly})
    assert contents(source / ".git") == before
    assert noted(result, NoteKind.HOLDS_EXCLUDED) == [bytes(source / ".git")]


@needs_root
def test_a_change_of_case_adds_nothing_on_a_disk_that_ignores_case(driver, source, disk):
    disk(source, "exfat")
    top = write(source / "top", {"a": b"1", "Photos/b": b"1", "Photos/private": b"1"})
    driver.create(top, excluded_paths=(bytes(top / "Photos/private"),)).add_backup()
    for old, new in (("a", "A"), ("Photos", "photos")):
        (top / old).rename(top / "between").rename(top / new)
    before = contents(top)
    driver.restore(**EXACTLY)
    assert contents(top) == before


@needs_root
def test_without_a_trash_nothing_is_destroyed_by_it_or_by_undoing_it(driver, source, disk):
    disk(source)
    (source / ".Trash-0").touch()
    driver.create(write(source / "d", {"a": b"old", "gone": b"only copy"})).add_backup()
    (source / "d/gone").unlink()
    write(source / "d", {"a": b"edited", "new": b"new"})

    result = driver.restore(outcome=Outcome.INCOMPLETE, **EXACTLY)

    assert noted(result, NoteKind.NOT_TRASHED) == [bytes(source / "d/new")]
    common = {"new": b"new", "gone": b"only copy"}
    assert contents(source / "d") == common | {"a": b"old", "a (replaced)": b"edited"}
    assert noted(driver.undo(Outcome.INCOMPLETE), NoteKind.NOT_TRASHED) == [
        bytes(source / "d" / name) for name in ("a (restored)", "gone")
    ]
    assert contents(source / "d") == common | {"a": b"edited", "a (restored)": b"old"}


def test_a_keyring_that_is_in_use_is_not_replaced(driver, home, tmp_path):
    keyrings = write(home / ".local/share/keyrings", {"login.keyring": b"old"})
    driver.create(keyrings).add_backup()
    write(keyrings, {"login.keyring": b"current", "other.keyring": b"new"})
    daemon = shutil.copy(shutil.which("cat"), tmp_path / "gnome-keyring-daemon")
    with subprocess.Popen([daemon], stdin=subprocess.PIPE):
        assert driver.preview(**EXACTLY).busy_keyring
        result = driver.restore(outcome=Outcome.INCOMPLETE, **EXACTLY)
    assert noted(result, NoteKind.IN_USE) == [bytes(keyrings)]
    assert sorted(contents(keyrings).values()) == [b"current", b"new", b"old"]
    assert (keyrings / "login.keyring").read_bytes() == b"current"
