"""The real program under both kinds of tray, and under none."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from app.domain.run import Outcome
from app.domain.schedule import Frequency, Schedule
from tests.support.desktop import ask_x, windows_of
from tests.support.desktop_trays import StatusNotifierTray, XEmbedTray, click_first_icon
from tests.support.endless import make_endless
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def _window_manager(desktop, session_bus, screen):
    desktop.start_window_manager()


@pytest.fixture
def by_hand(service, plan):
    never = Schedule(Frequency.NEVER)
    return service.plans.edit(
        plan.id, lambda settings: replace(settings, name="R&D_x", schedule=never)
    )


def is_listening():
    return (Path.home() / ".local/share/haypile/window.socket").exists()


def is_in_front(process):
    active = ask_x("xdotool", "getactivewindow").split()
    return bool(active) and active == [str(window) for window in windows_of(process)]


def opened_window(process):
    """Qt asks for the focus a while after the window shows, which would undo a minimising."""
    wait_for(lambda: is_in_front(process))
    (window,) = windows_of(process)
    return str(window)


def close_window(process):
    ask_x("xdotool", "windowactivate", "--sync", opened_window(process), "key", "alt+F4")
    wait_for(lambda: not windows_of(process))


@pytest.mark.parametrize("host", [XEmbedTray, StatusNotifierTray])
def test_a_tray_that_starts_after_us_and_restarts_gets_an_icon_that_opens_the_window(
    desktop, by_hand, host
):
    haypile = desktop.start_haypile()
    close_window(haypile)
    tray = host(desktop)
    wait_for(tray.has_icon)
    desktop.end(tray.process)
    wait_for(host(desktop).has_icon)
    wait_for(lambda: click_first_icon() or windows_of(haypile))


def test_the_icon_and_menu_follow_a_plan_and_a_notification_tries_again(
    desktop, dunst, service, by_hand, tmp_path
):
    def shows(words):
        wait_for(lambda: words in tray.tooltip())
        return tray.pixels()

    tray = StatusNotifierTray(desktop)
    haypile = desktop.start_haypile("--background")
    # On the bus, one _ underlines the next letter and two are one.
    wait_for(lambda: "_R&D__x: No backup yet" in tray.menu())
    assert list(tray.menu())[1:] == ["Back up now", "Open Haypile", "Quit"]
    icons = {shows("waiting")}

    tray.choose("Back up now")
    icons.add(shows("backed up"))
    assert "Restore files…" in tray.menu()
    assert dunst.shown() == []

    settings = os.path.join(by_hand.destinations[0].address, b"config")
    with open(settings, "r+") as file:
        intact = file.read()
        file.seek(0)
        file.write(intact.replace(by_hand.destinations[0].repository_id, "0" * 64))
    tray.choose("Back up now")
    icons.add(shows("attention"))
    assert len(icons) == 3
    dunst.wait_for("failed")

    with open(settings, "w") as file:
        file.write(intact)
    dunst.press("Try again")
    shows("backed up")
    assert windows_of(haypile) == []
    tray.choose("Quit")
    assert (haypile.wait(90), desktop.output(haypile)) == (0, "")


def test_the_menu_pauses_and_stops_a_backup_and_pauses_the_schedule(desktop, service, plan, source):
    make_endless(source / "endless")
    tray = StatusNotifierTray(desktop)
    desktop.start_haypile("--background")

    wait_for(lambda: service.history.runs(plan.id))
    tray.choose("Pause")
    wait_for(lambda: f"{plan.name}: Paused" in tray.menu())
    wait_for(lambda: "working" in tray.tooltip())
    tray.choose("Resume")
    tray.choose("Pause the schedule for an hour")
    tray.choose("Stop")
    wait_for(lambda: [run.outcome for run in service.history.runs(plan.id)] == [Outcome.CANCELLED])
    assert wait_for(lambda: service.status.of(plan.id).paused_until) > service.now()
    tray.choose("Resume the schedule")
    wait_for(lambda: service.status.of(plan.id).paused_until is None)


def test_with_no_tray_a_second_launch_brings_the_first_window_forward(desktop, by_hand):
    def launch(*arguments):
        assert desktop.start_haypile(*arguments).wait(90) == 0

    first = desktop.start_haypile("--background")
    wait_for(is_listening)
    launch("--background")
    assert windows_of(first) == []

    launch()
    ask_x("xdotool", "windowminimize", "--sync", opened_window(first))
    wait_for(lambda: not is_in_front(first))
    launch()
    wait_for(lambda: is_in_front(first))

    close_window(first)
    launch()
    wait_for(lambda: windows_of(first))


def test_a_crash_is_no_obstacle_and_other_settings_are_another_instance(desktop, tmp_path):
    crashed = desktop.start_haypile("--background")
    wait_for(is_listening)
    crashed.kill()
    crashed.wait()

    again = desktop.start_haypile()
    other = desktop.start_haypile(env={**os.environ, "XDG_DATA_HOME": str(tmp_path / ("x" * 200))})
    wait_for(lambda: windows_of(again) and windows_of(other))
