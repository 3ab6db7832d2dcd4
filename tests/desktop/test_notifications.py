"""The notifier with a real notification server."""

import shutil
from datetime import timedelta
from queue import SimpleQueue

import pytest

from app.desktop.notifications import Notifications
from app.domain.notices import NoticeAction, NoticeKind, NoticeText
from app.domain.run import BackupOptions
from app.service import Service
from tests.support.desktop_notifications import Dunst
from tests.support.file_systems import small_disk
from tests.support.full_drive import overfill, with_films
from tests.support.privileges import needs_root
from tests.support.waiting import wait_for
from ui.text.notices import notice_text

SCHEDULED = BackupOptions(scheduled=True)


@pytest.mark.parametrize(("markup", "sent"), [("full", "&lt;A&gt; &amp; B"), ("no", "<A> & B")])
def test_names_are_escaped_where_the_server_reads_markup(
    desktop, session_bus, screen, markup, sent
):
    dunst, notifications = Dunst(desktop, markup), Notifications(lambda: None)
    text = NoticeText("<A> & B", "<A> & B", ())
    wait_for(lambda: notifications.show("topic", "", text, print))
    notifications.close()
    assert dunst.wait_for("<A> & B").body == sent


def test_a_trouble_is_told_once_across_runs_and_restarts_and_withdrawn_when_over(
    dunst, service, plan, source
):
    def back_up(service):
        for job in service.backups.start(plan, SCHEDULED):
            job.wait()

    pressed = SimpleQueue()
    service.notifier.start(notice_text, lambda notice, action: pressed.put((notice.kind, action)))
    back_up(service)
    moved = source.rename(source.with_name("moved"))
    back_up(service)
    dunst.wait_for(plan.name)
    dunst.press("Show files")
    assert pressed.get(timeout=90) == (NoticeKind.SOURCE_MISSING, NoticeAction.SHOW_FILES)
    service.notifier.stop()
    dunst.dismiss()

    restarted = Service()
    try:
        restarted.notifier.start(notice_text, print)
        back_up(restarted)
        assert len(dunst.shown()) == 1

        for job in restarted.backups.start(plan):
            job.wait()
        wait_for(lambda: len(dunst.shown()) == 2 and dunst.on_screen())
        moved.rename(source)
        back_up(restarted)
        wait_for(lambda: not dunst.on_screen())
        assert len(dunst.shown()) == 2
    finally:
        restarted.close()


@needs_root
def test_backups_that_went_by_themselves_are_told_of(
    dunst, service, source, clock, mounts, tmp_path
):
    drive = mounts(small_disk(tmp_path / "disk", "100m"))
    films = with_films(service, source, drive, clock)
    overfill(films, drive, 12)
    films.change(frees_room=True)
    service.notifier.start(notice_text, print)
    films.back_up(scheduled=True)
    told = dunst.wait_for("Old backups made room")
    assert told.body.startswith("2 old backups were removed, which freed 16 MB. Your backups")


def test_an_overdue_backup_is_told_when_the_bus_and_its_server_start_after_us(
    desktop, screen, service, plan
):
    shutil.rmtree(plan.destinations[0].address)
    later = Service(clock=lambda: service.now() + timedelta(days=5, hours=1))
    try:
        later.notifier.start(notice_text, print)
        desktop.start_bus("SESSION")
        assert "for 5 days" in Dunst(desktop).wait_for(plan.name).title
    finally:
        later.close()
