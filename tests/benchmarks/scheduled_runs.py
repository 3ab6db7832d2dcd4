"""Memory over many scheduled backups, the cost of a status, and how soon a due backup starts.

Run as `python -m tests.benchmarks.scheduled_runs [RUNS]`.
"""

import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from app.domain.destination import PasswordStorage
from app.domain.events import JobChanged, JobEnded
from app.domain.plan import Selection, Settings
from app.domain.status import Cause
from app.service import Service
from tests.support.clock import Clock


def measure(scratch, runs):
    clock, started, ended = Clock(), threading.Event(), threading.Event()
    service = Service(interactive=False, clock=clock)
    signals = {JobChanged: started, JobEnded: ended}
    service.subscribe(lambda event: type(event) in signals and signals[type(event)].set())
    (source := scratch / "source").mkdir()
    settings = Settings("Home", Selection((bytes(source),)))
    folder, away = scratch / "backups", scratch / "away"
    service.plans.create(settings, [bytes(folder)], "benchmark", PasswordStorage.NOWHERE)

    folder.rename(away)
    service.scheduler.start()
    time.sleep(1)
    started.clear()
    ended.clear()
    returned = time.monotonic()
    away.rename(folder)
    started.wait()
    print(f"From a folder's return to its backup: {time.monotonic() - returned:.1f} s")
    ended.wait()

    process = psutil.Process()
    for run in range(1, runs + 1):
        (source / "note").write_text(str(run))
        ended.clear()
        clock.advance(hours=1)
        service.scheduler.poke()
        ended.wait()
        (status,) = service.status.all()
        assert status.cause is Cause.BACKED_UP, status.problem
        if run % (runs // 5 or 1) == 0:
            memory = process.memory_info().rss / 2**20
            print(f"Run {run}: {memory:.1f} MiB, {process.num_fds()} descriptors")

    before = time.process_time()
    for _ in range(100):
        service.status.all()
    print(f"One status: {(time.process_time() - before) * 10:.1f} ms of processor time")
    service.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for variable in [each for each in os.environ if each.startswith(("XDG_", "BORG_"))]:
            del os.environ[variable]
        os.environ["HOME"] = name
        for bus in ("SESSION", "SYSTEM"):
            os.environ[f"DBUS_{bus}_BUS_ADDRESS"] = f"unix:path={name}/no-bus"
        measure(Path(name), int(sys.argv[1]) if sys.argv[1:] else 200)
