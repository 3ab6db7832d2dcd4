"""The Storage page, in the real window."""

import os
from dataclasses import replace
from datetime import date

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.plan import Role, Selection, Settings
from app.domain.schedule import DEFAULT_RETENTION, Frequency
from tests.gui.user import CTRL, cells
from tests.support.file_systems import small_disk
from tests.support.files import noise, write, write_file
from tests.support.full_drive import overfill, with_films
from tests.support.privileges import needs_root
from ui.gui.navigation import Page


def open_storage(user):
    user.launch()
    user.wait(lambda: user.window.view.isVisible() and user.window.isActiveWindow())
    page = user.open_page("Storage")
    user.wait(lambda: page.feed.figures and not page.feed.measuring and user.bridge.idle)
    return page


def column(table, number):
    return [row[number] for row in cells(table)]


def tick(user, page, row):
    view = page.backups.list
    cell = view.visualRect(view.rows.index(row, 0))
    user.click_widget(view.viewport(), QPoint(cell.left() + 12, cell.center().y()))


def type_into(field, text):
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)


@needs_root
def test_a_full_drive_takes_its_next_backup_after_three_clicks(
    user, service, source, clock, mounts, tmp_path
):
    drive = mounts(small_disk(tmp_path / "disk", "100m"))
    films = with_films(service, source, drive, clock)
    names = films.names()
    overfill(films, drive, 12)
    user.launch()
    user.click("Free space")
    user.read("Removing the 2 oldest backups frees 16 MB. Your backups would then reach back to")
    assert not user.nameless_controls()
    user.click("Remove 2 backups…")
    user.click("Remove and back up")
    user.read("Removed 2 backups and freed 16 MB.")
    user.read("The next backup fits")
    assert user.clicks == 3
    *kept, films.newest = films.names()
    assert kept == names[2:]
    films.assert_restores()

    write(source, {"huge": noise(40_000_000)})
    user.open_page("Overview")
    user.open_page("Storage")
    user.read("Removing every backup that may go would free only 16 MB.")
    user.control("Add a destination…")
    assert not user.page.summary.remove.isVisible()
    user.read("huge, with 40 MB")
    user.click("Exclude that file")
    user.read("The next backup fits")
    assert films.names() == [*kept, films.newest]


def test_ticking_pinning_and_removing_by_hand(user, driver, source):
    driver.create(source)
    for number in range(4):
        write(source, {"film": noise(100_000, number)})
        driver.back_up()
    names = driver.names()
    page = open_storage(user)
    view = page.backups.list
    assert column(view, 1) == ["Newest", "Recent", "Recent", "Recent"]
    assert all(size.startswith("10") and size.endswith("kB") for size in column(view, 2))

    for row in range(4):
        tick(user, page, row)
    assert page.backups.ticked == names[:3]
    user.click_cell(view, 3, 1)
    user.click("Pin")
    user.wait(lambda: column(view, 1)[3] == "Pinned")
    user.click_cell(view, 1, 1)
    user.key(Qt.Key.Key_Space)
    assert page.backups.ticked == names[1:2]
    user.click("Remove 1 backup…")
    user.click("Cancel")
    user.click("Remove 1 backup…")
    user.click("Remove")
    user.read("Removed 1 backup")
    assert driver.names() == [names[0], *names[2:]]

    user.wait(lambda: not driver.service.jobs.active() and user.bridge.idle)
    driver.repository.rename(driver.scratch / "unplugged")
    user.open_page("Overview")
    user.open_page("Storage")
    user.read("is not connected")
    assert all(column(view, 2))


def test_what_took_the_space_can_be_excluded(service, source, plan, back_up, user):
    write(source, {"Old/large.bin": b"o" * 90_000})
    back_up(plan)
    write(source, {"Videos/[raw]/clip.mov": noise(40_000), "Videos/keep.txt": b"keep"})
    back_up(plan)
    table = open_storage(user).usage.table
    user.wait(lambda: column(table, 1) == ["90 kB", "40 kB"])
    today = service.now().astimezone().date()
    user.window.view.show_added(plan.destinations[0].repository_id, today)
    user.wait(lambda: column(table, 0) == ["Videos"])
    user.click_cell(table, 0)
    user.key(Qt.Key.Key_Return)
    user.wait(lambda: column(table, 0) == ["[raw]", "keep.txt"])

    user.click_cell(table, 0, 2)
    user.click_cell(table, 1, 2)
    user.wait(lambda: column(table, 2) == ["Excluded · Undo"] * 2)
    user.key(Qt.Key.Key_E, CTRL)
    user.wait(lambda: column(table, 2) == ["Excluded · Undo", "Exclude"])
    excluded = service.plans.get(plan.id).settings.selection.excluded_paths
    assert excluded == (os.fsencode(source / "Videos/[raw]"),)

    user.window.view.show_added(plan.destinations[0].repository_id, date(2001, 1, 1))
    user.wait(lambda: column(table, 0) == ["Old"])


def test_with_several_sources_what_takes_the_space_is_one_list(
    service, home, tmp_path, back_up, user
):
    write(home / "Work", {"Videos/clip.mov": noise(40_000)})
    write(tmp_path / "etc", {"large/a": noise(90_000)})
    single = write_file(tmp_path / "single.txt", b"text")
    sources = tuple(map(bytes, (home / "Work", tmp_path / "etc", single)))
    settings, places = Settings("Home", Selection(sources)), [bytes(tmp_path / "drive")]
    plan = service.plans.create(settings, places, None, PasswordStorage.NOWHERE, False)
    back_up(plan)
    table = open_storage(user).usage.table
    user.wait(lambda: column(table, 0) == [f"{tmp_path}/etc/large", "Work › Videos", single.name])
    user.click_cell(table, 1, 2)
    excluded = (bytes(home / "Work/Videos"),)
    user.wait(lambda: service.plans.get(plan.id).settings.selection.excluded_paths == excluded)


def test_a_rule_is_saved_as_it_is_typed_and_outlasts_other_changes(user, service, plan):
    rule = open_storage(user).retention.rule
    type_into(rule.fields["monthly"], "120")
    user.choose("Which backups to keep", "Only the latest")
    user.wait(lambda: service.plans.get(plan.id).settings.retention.last == 10)
    user.choose("Which backups to keep", "Every backup")
    user.choose("Which backups to keep", "Fewer as they age")
    type_into(rule.fields["yearly"], "25")
    user.window.view.show_page(Page.SCHEDULE)
    user.page.timing.frequency.setCurrentText("Every week")
    user.bridge.close()
    settings = service.plans.get(plan.id).settings
    assert settings.retention == replace(DEFAULT_RETENTION, monthly=120, yearly=25)
    assert settings.schedule.frequency is Frequency.WEEKLY


def test_removing_without_asking_shows_as_it_is_saved(user, service, plan, monkeypatch):
    choice = open_storage(user).frees_room
    user.click(choice.text())
    user.wait(lambda: service.plans.get(plan.id).settings.frees_room and user.bridge.idle)

    def refuse(*_):
        raise HaypileError(Reason.LOCAL_STATE_UNWRITABLE)

    monkeypatch.setattr(service.plans, "edit", refuse)
    user.click(choice.text())
    user.dialog()
    assert choice.isChecked()


def test_half_a_number_is_kept_and_prunes_nothing(user, driver, source, clock):
    driver.create(
        source, retention=replace(DEFAULT_RETENTION, within_hours=0, daily=0, weekly=0, yearly=0)
    )
    for _ in range(3):
        driver.back_up()
        clock.advance(days=40)
    type_into(open_storage(user).retention.rule.fields["monthly"], "1")
    user.window.hide()
    user.settle()
    driver.back_up()
    assert len(driver.names()) == 4

    page = open_storage(user)
    user.read("This rule would remove 3 backups here, and is not in use yet.")
    assert page.retention.rule.fields["monthly"].value() == 1
    user.click("Undo")
    user.wait(lambda: page.retention.rule.fields["monthly"].value() == 24)

    type_into(page.retention.rule.fields["monthly"], "0\r")
    user.read("at least one")
    type_into(page.retention.rule.fields["monthly"], "2\r")
    user.click("Use it")
    user.click("Remove 2 backups…")
    user.click("Remove")
    user.read("Removed 2 backups")
    assert len(driver.names()) == 2


@pytest.mark.parametrize("role", [Role.ACTIVE, Role.RECOVERED])
def test_looking_and_switching_change_no_plan(user, service, plan, back_up, tmp_path, role):
    back_up(plan)
    rule = replace(DEFAULT_RETENTION, last=3, yearly=0)
    settings = replace(plan.settings, name="Other", retention=rule)
    service.plans.create(settings, [bytes(tmp_path / "other")], None, PasswordStorage.NOWHERE)
    service.plans.update(plan.id, lambda old: replace(old, role=role))
    before = service.plans.all()
    page = open_storage(user)
    for each in (*before, before[0]):
        user.window.show_plan(each.id, Page.STORAGE)
        user.wait(lambda: page.feed.figures and not page.feed.measuring and user.bridge.idle)
        assert page.retention.rule.retention == each.settings.retention
        assert page.retention.isVisible() == (each.role is Role.ACTIVE)
    assert service.plans.all() == before
    assert page.minimumSizeHint().width() <= 680
