"""What happens to current files, and whether the preview said so."""

import os

import pytest

from app.domain.restore import Existing, Group
from app.domain.run import NoteKind
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, noted
from tests.support.trees import snapshot

STORED = {
    "same.txt": b"same",
    "newer.txt": b"stored",
    "lost.txt": b"lost",
    "now a folder": b"was a file",
    "now a file/inner": b"was in a folder",
    "now a link": b"was no link",
    "now a linked folder/victim": b"was inside",
    "now a pipe": b"was no pipe",
}
TODAY = {
    "same.txt": b"same",
    "newer.txt": b"edited",
    "now a folder/mine": b"mine",
    "now a file": b"mine too",
    "now a file (restored)/inner": b"restored earlier, and edited",
    "unrelated": b"untouched",
}
BESIDE = {
    "now a folder (restored)": b"was a file",
    "now a file (restored)/inner (restored)": b"was in a folder",
    "now a linked folder (restored)/victim": b"was inside",
}
LOST = {"lost.txt": b"lost"}


@pytest.fixture(scope="module")
def driver(module_service, scratch):
    driver = PlanDriver(module_service, scratch / "repository").create(
        write(scratch / "tree", STORED)
    )
    for path in (scratch / "tree").rglob("*"):
        os.utime(path, (1e9, 1e9))
    driver.add_backup()
    return driver


@pytest.fixture
def today(target, tmp_path):
    outside = write(tmp_path / "outside", {"victim": b"precious"})
    today = write(target / "tree", TODAY)
    os.utime(today / "same.txt", (1e9, 1e9))
    (today / "now a link").symlink_to(outside / "victim")
    (today / "now a linked folder").symlink_to(outside)
    os.mkfifo(today / "now a pipe")
    os.link(today / "newer.txt", outside / "hard link")
    before, same = snapshot(outside), (today / "same.txt").stat().st_ino
    yield today
    assert snapshot(outside) == before
    assert (today / "same.txt").stat().st_ino == same


@pytest.mark.quick
def test_by_default_both_are_kept_and_a_second_restore_adds_nothing(driver, today, target):
    before = snapshot(today, metadata=False)

    result = driver.restore(to=target)

    assert contents(today) == TODAY | LOST | BESIDE | {
        "newer (restored).txt": b"stored",
        "now a link (restored)": b"was no link",
        "now a pipe (restored)": b"was no pipe",
    }
    after = snapshot(today, metadata=False)
    assert before.items() <= after.items()
    assert bytes(today / "newer (restored).txt") in noted(result, NoteKind.KEPT_BOTH)
    assert driver.restore(to=target).details.run.totals.files_read == 0
    assert snapshot(today, metadata=False) == after


def test_replacing_gives_up_files_but_no_folder_and_nothing_behind_a_link(driver, today, target):
    driver.restore(to=target, existing=Existing.REPLACE)

    replaced = {name: STORED[name] for name in ("newer.txt", "now a link", "now a pipe")}
    assert contents(today) == TODAY | LOST | BESIDE | replaced
    assert (today / "now a linked folder").is_symlink()


def test_skipping_writes_what_is_missing_as_the_preview_said(driver, today, target):
    preview = driver.preview(to=target, existing=Existing.SKIP)
    counts = preview.summary.totals()

    result = driver.restore(to=target, existing=Existing.SKIP)

    assert contents(today) == TODAY | LOST
    assert len(noted(result, NoteKind.EXISTING_SKIPPED)) == counts[Group.OLDER] == 6
    assert (preview.files, counts[Group.UNSURE], counts[Group.BACK]) == (len(STORED), 1, 1)


def test_equal_size_and_time_do_not_pass_for_equal_contents(driver, scratch, target):
    write(target, {"same.txt": b"SAME"})
    os.utime(target / "same.txt", (1e9, 1e9))

    result = driver.restore(scratch / "tree/same.txt", to=target)

    assert contents(target) == {"same.txt": b"SAME", "same (restored).txt": b"same"}
    assert result.paths == (bytes(target / "same (restored).txt"),)


def test_the_preview_writes_nothing_and_counts_what_then_arrives(driver, target):
    preview = driver.preview(to=target)
    assert not target.exists()

    result = driver.restore(to=target)

    totals = result.details.run.totals
    assert (preview.files, preview.size) == (totals.files, totals.size)
    assert preview.size == sum(map(len, STORED.values())) <= preview.space_needed
    assert tuple(placement.target for placement in preview.placements) == result.paths
    assert (preview.summary.totals(), preview.fits) == ({Group.BACK: len(STORED)}, True)
    again = driver.preview(to=target)
    assert (again.summary.totals(), again.space_needed) == ({Group.UNSURE: len(STORED)}, 0)
