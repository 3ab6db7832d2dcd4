"""Where restored files land, and under which names."""

import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from app.domain.errors import Reason
from app.domain.plan import Selection
from app.domain.restore import Existing, Group, Pick, RestoreRequest
from app.domain.run import NoteKind, Outcome
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, noted, refused
from tests.support.privileges import needs_root, obey_permissions
from tests.support.trees import snapshot

ODD = ["new\nline", "space ", "-rf", "[ab]", "{now}", "<b>", "*", "%_'", "caf\udce9", "x" * 255]
LOOKALIKES = ["a", "space", "line", "caf\xe9"]


@pytest.fixture(scope="module")
def driver(module_service, scratch):
    write(scratch / "a/Docs", {name: os.fsencode(name) for name in ODD + LOOKALIKES})
    write(scratch / "b/Docs", {"deep/er/file": b"b", "deep/other": b"other"})
    (scratch / "b/Docs/deep").chmod(0o750)
    write(scratch / "disk/real", {"photo": b"pixels"})
    (scratch / "Pictures").symlink_to("disk/real")
    sources = [scratch / name for name in ("a/Docs", "b/Docs", "Pictures")]
    driver = PlanDriver(module_service, scratch / "repository").create(*sources)
    driver.add_backup()
    return driver


def test_sources_land_under_their_own_names_told_apart(driver, scratch, target):
    result = driver.restore(to=target)

    for name in ("a/Docs", "b/Docs", "Pictures"):
        assert contents(target / name) == contents(scratch / name) != {}
        assert bytes(target / name) in result.paths
    assert sorted(os.listdir(target)) == ["Pictures", "a", "b"]
    assert not (target / "Pictures").is_symlink()


def test_odd_names_are_found_and_restored_exactly(driver, scratch, target):
    paths = [scratch / "a/Docs" / name for name in ODD]
    for path in paths:
        assert bytes(path) in [entry.path for entry in driver.view().search(path.name)]

    driver.restore(*paths, to=target)

    assert contents(target) == {name: os.fsencode(name) for name in ODD}


def test_a_symlinked_source_is_picked_by_the_name_that_the_user_knows(driver, scratch, target):
    stored = driver.view().stored_path(driver.view().at(None), bytes(scratch / "Pictures"))
    driver.restore(stored, to=target)
    assert contents(target) == {"Pictures/photo": b"pixels"}


def test_in_place_a_symlinked_source_stays_a_link(driver, scratch):
    (scratch / "Pictures/photo").unlink()
    driver.restore(to=None, existing=Existing.REPLACE)
    assert (scratch / "Pictures").is_symlink()
    assert contents(scratch / "disk") == {"real/photo": b"pixels"}


def test_in_place_deleted_parents_come_back_as_they_were(driver, scratch):
    deep = scratch / "b/Docs/deep"
    before = driver.view().entry(driver.view().at(None), bytes(deep))
    deep.rename(scratch / "aside")
    try:
        driver.restore(deep / "er/file", to=None)
        assert contents(deep) == {"er/file": b"b"}
        assert (deep.stat().st_mode, deep.stat().st_mtime_ns) == (before.mode, before.mtime_ns)
    finally:
        shutil.rmtree(deep, ignore_errors=True)
        (scratch / "aside").rename(deep)


def test_in_place_a_parent_that_became_a_link_is_not_followed(driver, scratch, tmp_path):
    deep, beside = scratch / "b/Docs/deep", scratch / "b/Docs/deep (restored)"
    deep.rename(scratch / "aside")
    deep.symlink_to(write(tmp_path / "outside", {"other": b"precious"}))
    try:
        preview = driver.preview(deep / "other", deep / "er", to=None)
        driver.restore(deep / "other", deep / "er", to=None, existing=Existing.REPLACE)
        assert contents(tmp_path / "outside") == {"other": b"precious"}
        assert contents(beside) == {"other": b"other", "er/file": b"b"}
        assert preview.summary.totals()[Group.OLDER] == 2
    finally:
        shutil.rmtree(beside, ignore_errors=True)
        deep.unlink()
        (scratch / "aside").rename(deep)


def test_in_place_a_parent_that_exists_keeps_todays_mode(driver, scratch):
    parent = scratch / "b/Docs/deep/er"
    stored = parent.stat().st_mode
    parent.chmod(0o711)
    try:
        driver.restore(parent / "file", to=None, existing=Existing.REPLACE)
        assert parent.stat().st_mode & 0o777 == 0o711
    finally:
        parent.chmod(stored)


def test_a_folder_below_many_gaps_is_not_promised_to_be_whole(driver, scratch, target):
    docs = scratch / "b/Docs"
    backup = replace(driver.view().at(None), gaps=(bytes(docs),))
    (note,) = driver.preview(docs / "deep", to=target, backup=backup).missing
    assert note.path == bytes(docs)
    assert driver.preview(docs / "deep/other", to=target, backup=backup).missing == ()


def test_a_pick_inside_another_is_restored_once(driver, scratch):
    deep = scratch / "b/Docs/deep"
    preview = driver.preview(deep / "er/file", deep, deep, to=scratch / "nowhere")
    assert [placement.path for placement in preview.placements] == [bytes(deep)]
    assert (preview.files, preview.missing) == (2, ())


def test_an_unusable_target_is_refused(driver, tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "dangling").symlink_to("nowhere")
    (tmp_path / "way in").symlink_to(driver.repository)
    for name in ("file", "file/below", "dangling", "way in/data"):
        with refused(Reason.TARGET_UNUSABLE):
            driver.preview(to=tmp_path / name)
        result = driver.restore(to=tmp_path / name, outcome=Outcome.FAILED)
        assert result.details.run.problem.reason is Reason.TARGET_UNUSABLE
    assert (tmp_path / "file").read_text() == "mine"


@needs_root
def test_a_folder_that_cannot_be_written_costs_only_its_files(
    driver, scratch, target, tmp_path, monkeypatch
):
    (target / "deep/er").mkdir(parents=True, mode=0o555)
    os.chown(target / "deep/er", 1234, 1234)
    obey_permissions(monkeypatch, tmp_path)

    result = driver.restore(scratch / "b/Docs/deep", to=target, outcome=Outcome.INCOMPLETE)

    assert noted(result, NoteKind.NOT_RESTORED) == [bytes(target / "deep/er/file")]
    assert contents(target) == {"deep/other": b"other"}


def test_restoring_the_home_folder_spares_live_state(service, home):
    write(home, {"letter": b"old", ".config/borg/security/mark": b"old"})
    driver = PlanDriver(service, home / "Backups").create(home)
    state = home / ".local/share/haypile"
    # Only as sources of their own do these get into a backup, as they do in other tools' backups.
    sources = Selection(tuple(map(bytes, (home, state, home / ".config/borg/security"))))
    service.plans.edit(driver.plan.id, lambda settings: replace(settings, selection=sources))
    first = driver.add_backup()
    assert driver.view().listing(first, bytes(state)).entries
    write(home, {"letter": b"new", ".config/borg/security/mark": b"new"})
    service.plans.edit(driver.plan.id, lambda settings: replace(settings, name="Renamed"))
    databases = {path: path.stat().st_ino for path in state.glob("*.db")}

    result = driver.restore(home, to=None, existing=Existing.REPLACE)

    assert (home / "letter").read_bytes() == b"old"
    assert (home / ".config/borg/security/mark").read_bytes() == b"new"
    assert bytes(state) in noted(result, NoteKind.PROTECTED)
    assert {path: path.stat().st_ino for path in state.glob("*.db")} == databases != {}
    assert service.plans.get(driver.plan.id).name == "Renamed"
    # Asked for by name, leaving it alone is no success.
    driver.restore(*databases, to=None, existing=Existing.REPLACE, outcome=Outcome.INCOMPLETE)


def test_two_versions_of_one_file_both_arrive(service, source, tmp_path, target):
    driver = PlanDriver(service, tmp_path / "repository").create(source, encrypt=False)
    picks = []
    for text in (b"one", b"three"):
        write(source, {"file": text})
        picks.append(Pick(driver.add_backup(), bytes(source / "file")))

    service.restores.start(
        driver.plan, driver.id, RestoreRequest(tuple(picks), bytes(target))
    ).wait()

    assert sorted(contents(target)) == ["file", "file (restored)"]
    assert set(contents(target).values()) == {b"one", b"three"}


def test_1100_nested_folders(service, source, tmp_path, target):
    driver = PlanDriver(service, tmp_path / "repository").create(source, encrypt=False)
    subprocess.run(["mkdir", "-p", "d/" * 1100], cwd=source, check=True)
    try:
        (source / ("d/" * 1100) / "file").write_text("deep")
        driver.add_backup()
        driver.restore(to=target)
        assert snapshot(target / "source") == snapshot(source)
        assert driver.preview(to=target).summary.totals() == {Group.UNSURE: 1}
    finally:
        subprocess.run(["rm", "-rf", source, target], check=True)  # Too deep for pytest's clean-up.
