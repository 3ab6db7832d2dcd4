"""From launch to a visible window, beside another program; `status`; the window's share of CPU.

python -m tests.benchmarks.start_up --work DIR [--beside PATH/TO/vorta] [--rounds 7]

$HAYPILE names the program, such as a bundle's.
"""

import argparse
import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

from tests.benchmarks import workloads
from tests.benchmarks.tools import Haypile
from tests.support.desktop import Desktop, windows_of
from tests.support.waiting import wait_for


def seconds_to_a_window(desktop, program):
    began = time.monotonic()
    process = desktop.start(program)
    wait_for(lambda: windows_of(process))
    seconds = time.monotonic() - began
    desktop.end(process)
    return seconds


def share_of_the_window(desktop, tool):
    """A plan that never ran is due at once, so the open window shows a first backup."""
    tool.run(tool.program, "set", "bench", "--every", "day")
    process = desktop.start(tool.program)
    window = psutil.Process(process.pid)
    wait_for(lambda: windows_of(process) and any(c.children() for c in window.children()))
    before = window.cpu_times()
    wait_for(lambda: not window.children())
    after = window.cpu_times()
    desktop.end(process)
    own, children = sum(after[:2]) - sum(before[:2]), sum(after[2:4]) - sum(before[2:4])
    return own / (own + children)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--beside", nargs="*", default=[])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    source = workloads.build("home", options.work.resolve())
    with (
        tempfile.TemporaryDirectory(dir=options.work.resolve()) as scratch,
        closing(Desktop(os.environ.__setitem__)) as desktop,
    ):
        tool = Haypile(Path(scratch), source)
        tool.create()
        tool.run(tool.program, "set", "bench", "--every", "never")
        for name in [name for name in os.environ if name.startswith(("XDG_", "WAYLAND_"))]:
            del os.environ[name]
        os.environ.update({name: tool.environment[name] for name in ("HOME", "BORG_PASSPHRASE")})
        desktop.start_bus("SESSION")
        desktop.start_bus("SYSTEM")
        desktop.start_screen()
        desktop.start_window_manager()
        desktop.start_keyring()
        times = {program: [] for program in (tool.program, *options.beside)}
        for _ in range(options.rounds):
            for program, seconds in times.items():
                seconds.append(seconds_to_a_window(desktop, program))
        for program, seconds in times.items():
            print(f"To a visible window, {Path(program).name}: {median(seconds):.2f} s")
        print(f"The window's share of a backup's CPU: {share_of_the_window(desktop, tool):.1%}")
        status = [tool.run(tool.program, "status").seconds for _ in range(options.rounds)]
        print(f"status: {median(status):.2f} s")


if __name__ == "__main__":
    main()
