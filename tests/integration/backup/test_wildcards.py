"""A source with wildcards is expanded in each run."""

import shutil

from app.domain.plan import Preset
from app.domain.run import NoteKind, Outcome
from tests.support.file_systems import small_disk
from tests.support.files import fill
from tests.support.plans import notes_of
from tests.support.privileges import needs_root, obey_permissions


def expanding(driver, pattern, **selection):
    source = bytes(driver.source / pattern)
    driver.create().select(sources=(source,), wildcards=(source,), **selection)


def test_new_matches_are_taken_and_exclusions_apply_to_them(driver, stock_borg):
    top = driver.source
    fill(top, "ann/a", "guest/b", ".hidden/c", "marked/.nobackup", "disk.iso")
    (top / "link").symlink_to("/nowhere")
    excluded = {"excluded_paths": (bytes(top / "guest"),), "patterns": ("*.iso",)}
    expanding(driver, "*", presets=(Preset.NOBACKUP,), **excluded)
    driver.back_up(stock_borg=stock_borg)
    assert driver.stored() == ["ann", "ann/a", "link"]
    measured = driver.service.survey.measure(driver.plan.settings.selection).wait()
    assert measured.total.entries == measured.sources[bytes(top / "*")].entries == 2

    shutil.rmtree(top / "ann")
    fill(top, "bob/letter")
    driver.back_up(stock_borg=stock_borg)
    assert driver.stored() == ["bob", "bob/letter", "link"]


def test_a_star_that_the_user_typed_is_literal(driver):
    fill(driver.source, "a*/one", "ab/two")
    driver.create(driver.source / "a*").back_up()
    assert driver.stored() == ["a*", "a*/one"]


def test_no_match_and_a_closed_folder_are_named(driver, monkeypatch, stock_borg):
    fill(driver.source, "ann/Music/a")
    expanding(driver, "*/Papers")
    details = driver.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg)
    assert notes_of(details) == [(NoteKind.SOURCE_MISSING, driver.source / "*/Papers")]
    assert driver.stored() == []

    fill(driver.source, "ann/Papers/b", "bob/Papers/c")
    (driver.source / "bob").chmod(0)
    obey_permissions(monkeypatch, driver.scratch)
    details = driver.back_up(Outcome.INCOMPLETE, stock_borg=stock_borg)
    assert notes_of(details) == [(NoteKind.SKIPPED, driver.source / "bob")]
    assert driver.stored() == ["ann/Papers", "ann/Papers/b"]


@needs_root
def test_the_disk_of_a_match_is_missed(driver):
    fill(driver.source, "here/photos/a")
    with small_disk(driver.source / "usb") as usb:
        fill(usb, "photos/b")
        expanding(driver, "*/photos", one_file_system=True)
        driver.back_up()
        assert "usb/photos/b" in driver.stored()
    assert notes_of(driver.back_up(Outcome.INCOMPLETE)) == [(NoteKind.MOUNT_ABSENT, usb)]


def test_a_match_that_vanishes_with_many_files_is_a_mass_change(driver):
    fill(driver.source, "ann/a")
    for number in range(400):
        (driver.source / "bob").mkdir(exist_ok=True)
        (driver.source / f"bob/{number}.txt").write_text(f"letter {number}")
    expanding(driver, "*")
    driver.back_up()
    shutil.rmtree(driver.source / "bob")
    driver.back_up()
    assert driver.service.mass_changes.standing(driver.plan)
