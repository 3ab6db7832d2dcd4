"""The programs that take turns, each with fresh state, and how a command is measured."""

import contextlib
import os
import resource
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
SECONDS_BETWEEN_SAMPLES = 0.3


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The highest sampled sum of PSS over the process and all below it."""


def _memory(process):
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Tool:
    def __init__(self, folder, source):
        self.source = source
        self.repository = folder / "repository"
        self.place = self.repository
        self.target = folder / "restored"
        (folder / "home").mkdir(parents=True)
        self.target.mkdir()
        nowhere = f"unix:path={folder}/no-bus"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "BORG_PASSPHRASE": "benchmark",
            "BORG_REPO": str(self.repository),
            "DBUS_SESSION_BUS_ADDRESS": nowhere,
            "DBUS_SYSTEM_BUS_ADDRESS": nowhere,
        }

    def run(self, *command):
        """The whole command, start-up included."""
        os.sync()
        done, samples = threading.Event(), [0]
        cpu, start = _cpu_of_children(), time.monotonic()
        process = psutil.Popen(
            command,
            env=self.environment,
            cwd=self.target,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

        def sample():
            while not done.wait(SECONDS_BETWEEN_SAMPLES):
                samples.append(_memory(process))

        sampler = threading.Thread(target=sample)
        sampler.start()
        output, _ = process.communicate()
        seconds = time.monotonic() - start
        done.set()
        sampler.join()
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{output.decode(errors='replace')}")
        return Cost(seconds, _cpu_of_children() - cpu, max(samples))

    def stored_bytes(self):
        return sum(path.stat().st_size for path in self.repository.rglob("*") if path.is_file())


class Haypile(Tool):
    def create(self):
        # With no preset, so that both tools take exactly the same files.
        options = ["--source", self.source, "--to", self.place, "--no-preset", "cachedir-tag"]
        self.run(BIN / "haypile", "add", "bench", *options)

    def back_up(self, name):
        return self.run(BIN / "haypile", "backup", "bench")

    def restore(self):
        return self.run(BIN / "haypile", "restore", "bench", "--to", self.target)

    @property
    def restored(self):
        return self.target / self.source.name


class Borg(Tool):
    compression = "lz4"

    def create(self):
        self.run(BIN / "borg", "init", "--encryption=repokey")

    def back_up(self, name):
        return self.run(
            BIN / "borg", "create", f"--compression={self.compression}", f"::{name}", self.source
        )

    def restore(self):
        return self.run(BIN / "borg", "extract", "::again")

    @property
    def restored(self):
        return self.target / self.source.relative_to("/")


class BorgZstd(Borg):
    compression = "zstd,3"
