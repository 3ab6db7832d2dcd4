"""From plugging a drive in to hearing that it is safe to unplug."""

import os
from datetime import timedelta
from pathlib import Path

import pytest

from app.domain.errors import HaypileError, Reason
from app.domain.run import BackupOptions, RunKind
from app.domain.schedule import Retention
from app.service import Service
from tests.support.desktop import windows_of
from tests.support.desktop_trays import StatusNotifierTray, XEmbedTray
from tests.support.stock import borg
from tests.support.trees import snapshot
from tests.support.waiting import wait_for
from ui.text.notices import notice_text


def back_up_on_schedule(service, plan):
    (job,) = service.backups.start(plan, BackupOptions(scheduled=True))
    assert job.wait().run.counts_as_backup


def test_with_only_the_tray_running_a_drive_is_backed_up_pruned_and_ejected(
    desktop, dunst, service, source, stick, plan_on, restored
):
    earlier = Service(clock=lambda: service.now() - timedelta(hours=5))
    only_the_last = Retention(within_hours=0, last=1, daily=0, weekly=0, monthly=0)
    plan = plan_on(stick, eject=True, via=earlier, retention=only_the_last)
    back_up_on_schedule(earlier, plan)
    earlier.close()
    first_path = stick.mounted_at()
    service.drives.eject(stick.uuid)
    stick.unplug()
    first_path.mkdir()
    (source / "new").write_text("while the drive was away")
    desktop.start_window_manager()
    tray = XEmbedTray(desktop)
    haypile = desktop.start_haypile("--background")
    wait_for(tray.has_icon)

    stick.plug_in()

    dunst.wait_for("“STICK” is safe to unplug")
    assert stick.mounted_at() is None
    assert len(dunst.shown()) == 1
    assert windows_of(haypile) == []
    desktop.end(haypile)
    assert (haypile.returncode, desktop.output(haypile)) == (0, "")

    runs = service.history.runs(plan.id)
    newest = next(run for run in runs if run.kind is RunKind.BACKUP)
    assert newest.scheduled
    assert sum(run.totals.backups_removed for run in runs) == 1
    assert stick.mount() != first_path
    assert borg(stick.mount() / "Home", "list", "--short").decode().split() == [newest.backup_name]
    assert restored(plan) == snapshot(source)
    assert list(first_path.iterdir()) == []
    first_path.rmdir()


def test_the_trays_menu_ejects_a_drive_and_opens_the_window(
    desktop, dunst, service, stick, plan_on
):
    back_up_on_schedule(service, plan_on(stick))
    desktop.start_window_manager()
    tray = StatusNotifierTray(desktop)
    haypile = desktop.start_haypile("--background")
    wait_for(lambda: any(line.startswith("Next backup: ") for line in tray.menu()))
    tray.choose("Eject “STICK”")
    dunst.wait_for("Safe to unplug")
    assert stick.mounted_at() is None
    wait_for(lambda: "Eject “STICK”" not in tray.menu())
    tray.choose("Restore files…")
    wait_for(lambda: windows_of(haypile))


def test_a_visiting_drive_offers_eject_once_and_the_button_ejects_it(
    dunst, service, stick, plan_on
):
    plan = plan_on(stick)
    service.drives.eject(stick.uuid)
    stick.unplug()
    service.notifier.start(notice_text, print)
    service.backups.start(plan)[0].wait()
    dunst.wait_for("Plug in “STICK”")

    stick.plug_in()
    back_up_on_schedule(service, plan)
    assert "Eject" in dunst.wait_for("“Home” is backed up").buttons
    back_up_on_schedule(service, plan)
    dunst.press("Eject")
    dunst.wait_for("safe to unplug")
    assert stick.mounted_at() is None
    assert len(dunst.shown()) == 3


@pytest.mark.usefixtures("real_start")
def test_a_drive_is_ejected_only_after_the_last_plan_and_never_under_an_open_file(
    dunst, service, stick, plan_on
):
    first, second = plan_on(stick, "First", eject=True), plan_on(stick, "Second")
    service.notifier.start(notice_text, print)
    (slow,) = service.backups.start(second)
    slow.pause()
    back_up_on_schedule(service, first)
    with pytest.raises(HaypileError) as raised:
        service.drives.eject(stick.uuid)
    assert raised.value.reason is Reason.DESTINATION_BUSY

    with (stick.mounted_at() / "letter").open("w"):
        slow.resume()
        assert slow.wait().run.counts_as_backup
        dunst.wait_for("Do not unplug “STICK” yet")
        assert stick.mounted_at()
    dunst.press("Try again")
    dunst.wait_for("safe to unplug")
    assert stick.mounted_at() is None


def test_a_drive_is_not_ejected_while_its_backups_are_open_in_the_file_system(
    dunst, service, stick, plan_on
):
    plan = plan_on(stick, eject=True)
    back_up_on_schedule(service, plan)
    mount = service.mounts.mount(plan, plan.destinations[0].repository_id)
    service.notifier.start(notice_text, print)
    back_up_on_schedule(service, plan)
    assert not service.drives.eject_if_asked(plan.destinations[0])
    assert any(Path(os.fsdecode(mount.folder)).iterdir())

    service.mounts.unmount(plan.id)
    dunst.wait_for("safe to unplug")
    assert stick.mounted_at() is None
