"""Dragging out of the real window into the real Thunar."""

import os
import shutil
import subprocess
import sys

from tests.support.desktop import ask_x, windows_of
from tests.support.files import contents, noise, write
from tests.support.waiting import wait_for

MODIFIED_NS = 1_600_000_000_123_456_789


def test_a_folder_dropped_before_the_backups_are_mounted_arrives_whole(
    desktop, session_bus, screen, source, plan, back_up, tmp_path, request
):
    files = {"Odd #?%41 \udcff/film": noise(3_000_000), "Odd #?%41 \udcff/Sub/note": b"note"}
    write(source, files)
    for name in files:
        os.utime(source / name, ns=(MODIFIED_NS,) * 2)
    back_up(plan)
    shutil.rmtree(next(source.iterdir()))
    (target := tmp_path / "target").mkdir()
    desktop.start_window_manager()
    thunar = desktop.start("thunar", target)
    folder_window = str(wait_for(lambda: windows_of(thunar))[0])
    ask_x(
        "xdotool",
        "windowsize",
        folder_window,
        "360",
        "600",
        "windowmove",
        folder_window,
        "920",
        "0",
    )
    command = (sys.executable, "-m", "tests.desktop.window_to_drag_from")
    haypile = desktop.start(*command, stdin=subprocess.PIPE, cwd=request.config.rootpath)

    def said(word):
        lines = desktop.output(haypile).splitlines()
        return next((line.split() for line in lines if line.startswith(word)), None)

    def moves_until(word, x, y):
        def has_said():
            ask_x("xdotool", "mousemove", str(x), y, "mousemove_relative", "5", "5")
            return said(word)

        wait_for(has_said, desktop.outputs)

    with haypile.stdin:
        _, x, y = wait_for(lambda: said("row"), desktop.outputs)
        ask_x("xdotool", "mousemove", x, y, "mousedown", "1")
        moves_until("dragging", int(x) + 40, y)
        moves_until("accepted", 1220, "450")
        ask_x("xdotool", "mouseup", "1")
        wait_for(lambda: said("held"), desktop.outputs)
        haypile.stdin.write(b"\n")
        haypile.stdin.flush()

        def has_arrived():
            copies = [target / name for name in files]
            return all(copy.exists() and copy.stat().st_mtime_ns == MODIFIED_NS for copy in copies)

        wait_for(has_arrived, desktop.outputs)
    assert haypile.wait(20) == 0
    assert contents(target) == files
    assert all(path.stat().st_mode & 0o200 for path in target.rglob("*"))
