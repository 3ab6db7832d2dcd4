"""What Haypile costs in the tray: `python -m tests.benchmarks.tray`. The drive needs root."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import psutil

from app.domain.destination import PasswordStorage
from app.domain.events import JobEnded, JobKind
from app.domain.plan import Selection, Settings
from app.service import Service
from tests.support.desktop import Desktop, ask_x, windows_of
from tests.support.desktop_drives import INSIDE, UsbPorts, in_namespace
from tests.support.desktop_notifications import Dunst
from tests.support.desktop_trays import StatusNotifierTray
from tests.support.waiting import wait_for

MIB = 1 << 20


def start_desktop(desktop):
    os.environ["HOME"] = str(desktop.folder)
    for name in list(os.environ):
        if name.startswith(("XDG_", "BORG_", "WAYLAND_")):
            del os.environ[name]
    os.environ["XDG_RUNTIME_DIR"] = str(desktop.folder)
    desktop.start_bus("SESSION")
    desktop.start_bus("SYSTEM")
    desktop.start_screen()
    desktop.start_keyring()
    for template in ("upower", "networkmanager", "logind"):
        desktop.start_mock(template)
    Dunst(desktop)
    return StatusNotifierTray(desktop)


def make_plan(service, desktop, name, folder):
    source = desktop.folder / "documents"
    source.mkdir(exist_ok=True)
    for number in range(100):
        (source / f"{number}.txt").write_text(str(number) * 100)
    settings = Settings(name, Selection((bytes(source),)))
    return service.plans.create(settings, [bytes(folder)], "benchmark", PasswordStorage.KEYRING)


def processor_seconds(process):
    """To the nanosecond, for all its threads, living or not."""
    # The number that clock_getcpuclockid(3) gives, which Python does not offer.
    return time.clock_gettime((~process.pid << 3) | 2)


def wake_ups(process):
    return psutil.Process(process.pid).num_ctx_switches().voluntary


def print_memory(moment, process):
    """Resident memory counts all of each library, however many programs share it."""
    memory = psutil.Process(process.pid).memory_info()
    print(f"{moment}: {memory.rss / MIB:.1f} MiB resident, of which ", end="")
    print(f"{(memory.rss - memory.shared) / MIB:.1f} MiB are its own data and the rest libraries")


def measure_idle(desktop, tray, seconds):
    haypile = desktop.start_haypile("--background")
    wait_for(lambda: "backed up" in tray.tooltip())
    time.sleep(5)
    before, woken = processor_seconds(haypile), wake_ups(haypile)
    time.sleep(seconds)
    share = (processor_seconds(haypile) - before) / seconds
    print(f"Idle: {share:.3%} of a core (target 0.1%); ", end="")
    print(f"the main thread woke {wake_ups(haypile) - woken} times in {seconds} s")
    print_memory("Idle after a backup (target 90)", haypile)
    measure_after_window(desktop, tray, haypile)
    desktop.end(haypile)


def measure_after_window(desktop, tray, haypile):
    desktop.start_window_manager()
    tray.choose("Open Haypile")
    (window,) = wait_for(lambda: windows_of(haypile))
    ask_x("xdotool", "windowactivate", "--sync", str(window))
    for page in range(10):
        ask_x("xdotool", "key", f"alt+{page}")
        time.sleep(1)
    print_memory("With every page opened", haypile)
    ask_x("xdotool", "key", "ctrl+w")
    time.sleep(65)
    print_memory("A minute after closing the window", haypile)


def measure_runs(desktop, runs):
    hurried = desktop.start(sys.executable, "-m", __spec__.name, "--hurry", str(runs))
    hurried.wait()
    sizes = [int(line) / MIB for line in desktop.output(hurried).split()]
    assert len(sizes) == runs, desktop.output(hurried)
    marks = sorted({1, *(max(1, runs * quarter // 4) for quarter in (1, 2, 3, 4))})
    print("After scheduled run", ", ".join(f"{n}: {sizes[n - 1]:.1f} MiB" for n in marks))


def hurry(runs):
    """The real program in the tray, whose clock jumps an hour after each backup."""
    import app.service
    from ui.gui.application import run_window

    class Hurried(Service):
        hours = 1

        def __init__(self, **options):
            super().__init__(
                clock=lambda: datetime.now(UTC) + timedelta(hours=self.hours), **options
            )
            self.subscribe(self.jump)

        def jump(self, event):
            if isinstance(event, JobEnded) and event.activity.kind is JobKind.BACKUP:
                assert event.result.run.counts_as_backup, event.result
                print(psutil.Process().memory_info().rss, flush=True)
                if self.hours == runs:
                    psutil.Process().terminate()
                else:
                    self.hours += 1
                    self.scheduler.poke()

    app.service.Service = Hurried
    return run_window(True, b"")


def measure_drive(desktop, tray, service, usb):
    delays = []
    for number in range(3):
        stick = usb.stick(f"STICK{number}")
        stick.plug_in()
        plan = make_plan(service, desktop, f"Drive {number}", stick.mount())
        service.drives.eject(stick.uuid)
        stick.unplug()
        haypile = desktop.start_haypile("--background")
        wait_for(lambda: any("Waiting for" in line for line in tray.menu()))
        time.sleep(2)
        appeared = datetime.now(UTC)
        stick.plug_in()
        run = wait_for(lambda plan=plan: service.status.of(plan.id).last_backup)
        delays.append((run.finished - appeared).total_seconds())
        desktop.end(haypile)
        wait_for(lambda: not tray.has_icon())
    median = statistics.median(delays)
    print(f"From a drive appearing to the end of a small backup: {median:.2f} s (3 to start)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--idle-seconds", type=int, default=300)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--hurry", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.hurry:
        return hurry(options.hurry)
    if os.geteuid() == 0 and not os.environ.get(INSIDE):
        return subprocess.call(in_namespace(sys.executable, "-m", __spec__.name, *sys.argv[1:]))

    with ExitStack() as stack:
        desktop = stack.enter_context(closing(Desktop(os.environ.__setitem__)))
        tray = start_desktop(desktop)
        service = stack.enter_context(closing(Service()))
        usb = stack.enter_context(closing(UsbPorts(desktop))) if os.geteuid() == 0 else None
        plan = make_plan(service, desktop, "Home", desktop.folder / "backups")
        measure_idle(desktop, tray, options.idle_seconds)
        measure_runs(desktop, options.runs)
        service.plans.remove(plan.id)
        if usb:
            measure_drive(desktop, tray, service, usb)
    return 0


if __name__ == "__main__":
    sys.exit(main())
