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
from tests.integration.backup.rig import Endless, fill, notes_of, small_disk
from tests.support import generated, stock
from tests.support.mirror import mirrored, unmount
from tests.support.privileges import needs_root, obey_permissions
from tests.support.trees import snapshot

CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
RSYNC_LIST = Path(__file__).parents[4] / "shared/samples/rsync-homedir-excludes.txt"


def test_unreadable_files_are_named_with_the_reason(rig, monkeypatch, stock_borg):
    fill(rig.source, "fine", "secret \udcff", "closed/inside", "excluded/inside")
    rig.create(patterns=("excluded",))
    obey_permissions(monkeypatch, rig.scratch)
    closed = [rig.source / name for name in ("closed", "secret \udcff", "excluded")]
    for path in closed:
        path.chmod(0)

    details = rig.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg)

    for path in closed:
        path.chmod(0o700)
    assert sorted(notes_of(details)) == [(NoteKind.SKIPPED, path) for path in closed[:2]]
    assert {note.detail for note in details.notes} == {"Permission denied"}
    assert details.run.counts_as_backup
    assert rig.stored() == ["fine"]
    assert rig.view().at(None).gaps == tuple(map(os.fsencode, closed[:2]))


def test_exclusions_leave_out_exactly_what_they_name(rig, stock_borg):
    kept = ["a.txt", "[abc].txt.bak", "odd", "build", "src/top", "false tag/CACHEDIR.TAG"]
    picked = ["[abc].txt", "odd ", "odd\udcff\n"]
    fill(rig.source, *kept, *picked, "src/build/out", "src/x.o", "top", "private/.nobackup")
    fill(rig.source, "tagged/data")
    (rig.source / "tagged/CACHEDIR.TAG").write_text(CACHE_TAG)
    (rig.source / "large").write_bytes(bytes(101))
    (rig.source / "just fits").write_bytes(bytes(100))
    rig.create(
        excluded_paths=tuple(os.fsencode(rig.source / name) for name in picked),
        patterns=("*.o", "build/", "/top"),
        presets=(Preset.CACHEDIR_TAG, Preset.NOBACKUP),
        max_file_size=100,
    )

    rig.back_up(stock_borg=stock_borg)

    assert rig.stored() == sorted([*kept, "src", "false tag", "just fits"])


def test_overlapping_and_linked_sources_store_each_path_once(rig, stock_borg):
    s = rig.source
    fill(s, "s/sub/one", "s/x/keep/kept", "s/x/dropped", "real/inside", "alone")
    os.link(s / "s/sub/one", s / "s/sub/two")
    os.link(s / "alone", s / "alone too")
    (s / "link").symlink_to("real")
    sources = ["s", "s/sub", "s/x/keep", "link", "alone", "alone too"]
    rig.create(*(s / name for name in sources), excluded_paths=(os.fsencode(s / "s/x"),))

    rig.back_up(stock_borg=stock_borg)

    assert rig.stored() == [
        *("alone", "alone too", "real", "real/inside", "s", "s/sub", "s/sub/one", "s/sub/two"),
        *("s/x/keep", "s/x/keep/kept"),
    ]
    restored = rig.extract()
    assert snapshot(restored / "s/sub") == snapshot(s / "s/sub")
    assert (restored / "alone too").read_text() == "alone"


def test_very_deep_folders_are_saved_and_too_long_a_path_is_named(rig, stock_borg):
    deep, long = rig.source.joinpath(*"d" * 1100), rig.source.joinpath(*["l" * 200] * 25)
    too_long = next(p for p in reversed(long.parents) if len(str(p)) > MAX_PATH_BYTES)
    try:
        subprocess.run(["mkdir", "-p", deep, long], check=True)
        fill(deep, "bottom")
        rig.create()

        details = rig.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg)

        assert notes_of(details) == [(NoteKind.SKIPPED, too_long)]
        paths = {b"/" + item[b"path"] for item in rig.items()}
        assert os.fsencode(too_long.parent) in paths
        assert os.fsencode(too_long) not in paths
        assert rig.borg("extract", "--stdout", f"::{rig.newest}") == b"bottom"
        assert rig.view().entry(rig.view().at(None), os.fsencode(deep / "bottom")).size == 6
    finally:
        subprocess.run(["rm", "-rf", rig.source], check=True)  # Too deep for pytest to remove.


def test_repositories_and_caches_inside_a_source_are_skipped_under_any_name(rig, home, stock_borg):
    fill(home, "letter", ".cache/other program")
    (rig.scratch / "shortcut").symlink_to(home)
    rig.repository = rig.scratch / "shortcut/ours"
    rig.create(home, presets=())
    other = Settings("Other", Selection((os.fsencode(rig.source),)))
    rig.service.plans.create(other, [os.fsencode(home / "others")], None, PasswordStorage.NOWHERE)

    rig.back_up(stock_borg=stock_borg)

    stored = set(rig.stored(home))
    assert {"letter", ".cache/other program"} <= stored
    assert stored.isdisjoint({"ours", "others", ".cache/borg", ".cache/haypile"})
    assert stored.isdisjoint({".local/state/haypile", ".local/share/haypile"})
    assert ".config/borg/security" not in stored


@pytest.mark.skipif(not RSYNC_LIST.exists(), reason="the sample is not part of the checkout")
def test_a_list_written_for_rsync_works_on_an_absolute_source(rig):
    fill(rig.source, "letter", ".cache/x", ".local/share/Trash/x", "Trash/x", "mail/Trash/x")
    patterns = parse_exclude_file(RSYNC_LIST.read_bytes(), os.fsencode(RSYNC_LIST))
    rig.create(patterns=tuple(patterns), presets=())

    rig.back_up()

    assert rig.stored() == [
        *(".local", ".local/share", "letter", "mail", "mail/Trash", "mail/Trash/x")
    ]


def test_names_are_the_same_bytes_in_every_locale(rig, monkeypatch, stock_borg):
    locale = rig.scratch / "locales/en_US.ISO-8859-1"
    locale.parent.mkdir()
    subprocess.run(["localedef", "-i", "en_US", "-f", "ISO-8859-1", locale], check=True)
    for name in generated.ODD_NAMES:
        generated.write(os.fsencode(rig.source) + b"/" + name, name)
    os.symlink(b"\xe9 \xc3\xa9", rig.source / "link")
    rig.create()
    with monkeypatch.context() as latin:
        latin.setenv("LOCPATH", str(locale.parent))
        latin.setenv("LC_ALL", locale.name)
        assert subprocess.check_output(["locale", "charmap"]) == b"ISO-8859-1\n"
        rig.back_up(stock_borg=stock_borg)

    for other in ("C.UTF-8", "C"):
        into = rig.scratch / other
        restored = stock.extract(rig.repository, rig.newest, into, rig.source, LC_ALL=other)
        assert snapshot(restored) == snapshot(rig.source)


def test_a_missing_source_is_named_and_the_run_does_not_count(rig, stock_borg):
    fill(rig.source, "here/file", "gone/file")
    rig.create(rig.source / "here", rig.source / "gone")
    shutil.rmtree(rig.source / "gone")

    details = rig.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg)

    assert notes_of(details) == [(NoteKind.SOURCE_MISSING, rig.source / "gone")]
    assert not details.run.counts_as_backup
    assert not rig.view().at(None).complete
    assert rig.stored() == ["here", "here/file"]

    shutil.rmtree(rig.source / "here")
    assert rig.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg).run.missing_sources == 2


@needs_root
def test_local_mounts_are_followed_and_others_listed_and_an_absent_one_is_missed(rig):
    fill(rig.scratch, "share/remote")
    disk, share = rig.source / "disk", rig.source / "share"
    with small_disk(disk), mirrored(rig.scratch / "share", share):
        fill(disk, "local")
        rig.create()
        assert notes_of(rig.back_up(Outcome.INCOMPLETE)) == [(NoteKind.MOUNT_UNDECIDED, share)]
        assert rig.stored() == ["disk", "disk/local"]

        rig.select(one_file_system=True)
        left_out = notes_of(rig.back_up(stock_borg=True))
        assert left_out == [(NoteKind.MOUNT_LEFT_OUT, disk), (NoteKind.MOUNT_LEFT_OUT, share)]
        assert rig.stored() == []
        rig.select(one_file_system=False)
        rig.back_up(Outcome.INCOMPLETE)

    assert notes_of(rig.back_up(Outcome.INCOMPLETE)) == [(NoteKind.MOUNT_ABSENT, disk)]


def test_a_source_unmounted_during_a_backup_or_before_it_is_missing(rig):
    fill(rig.scratch, "share/remote")
    fill(rig.source, "a/file")
    endless, share = Endless(rig.source / "a/endless"), rig.source / "share"
    with mirrored(rig.scratch / "share", share):
        rig.create(rig.source / "a", share, threads=1)
        job = rig.start()
        endless.wait_for(job)
        unmount(share)
        endless.cut()
        during = rig.finish(job, Outcome.INCOMPLETE)

    before = rig.back_up(Outcome.INCOMPLETE)

    assert (NoteKind.SOURCE_MISSING, share) in notes_of(during)
    assert notes_of(before) == [(NoteKind.SOURCE_MISSING, share)]
    assert [backup.complete for backup in rig.view().backups()] == [False, False]


def test_a_source_moved_away_during_a_backup_is_missing(rig, stock_borg):
    fill(rig.source, "a/file", "b/file")
    endless = Endless(rig.source / "a/endless")
    rig.create(rig.source / "a", rig.source / "b", threads=1)
    job = rig.start(stock_borg=stock_borg)
    endless.wait_for(job)

    (rig.source / "b").rename(rig.source / "moved")
    endless.cut()

    assert sorted(notes_of(rig.finish(job, Outcome.INCOMPLETE))) == [
        (NoteKind.CHANGED_WHILE_READ, endless.path),
        (NoteKind.SOURCE_MISSING, rig.source / "b"),
    ]
