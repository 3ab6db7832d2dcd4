"""The programs that take turns, each with fresh state, and how a command is measured."""

import contextlib
import json
import os
import resource
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support.stock import QUICK_START

BIN = Path(sys.executable).parent
SECONDS_BETWEEN_SAMPLES = 0.3


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The highest sampled sum of PSS over the process and all below it."""
    output: bytes = b""
    written_bytes: int = 0
    """To any file, as the kernel counts it."""


def _memory(process):
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total


def _usage_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, usage.ru_oublock * 512


def _bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Tool:
    name = program = ""

    @classmethod
    def is_installed(cls):
        return bool(shutil.which(cls.program))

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
            "PYTHONPATH": QUICK_START["PYTHONPATH"],
            "BORG_PASSPHRASE": "benchmark",
            "RESTIC_PASSWORD": "benchmark",
            "KOPIA_PASSWORD": "benchmark",
            "VYKAR_PASSPHRASE": "benchmark",
            "VYKAR_CONFIG": str(folder / "vykar.yaml"),
            "KOPIA_CHECK_FOR_UPDATES": "false",
            "RESTIC_REPOSITORY": str(self.repository),
            "BUPSTASH_REPOSITORY": str(self.repository),
            "BUPSTASH_KEY": str(folder / "home/key"),
            "BORG_REPO": str(self.repository),
            "DBUS_SESSION_BUS_ADDRESS": nowhere,
            "DBUS_SYSTEM_BUS_ADDRESS": nowhere,
        }

    def run(self, *command, synced=False):
        """The whole command, start-up included. If `synced`, until its files are on the disk."""
        os.sync()
        done, samples = threading.Event(), [0]
        (cpu_before, written_before), start = _usage_of_children(), time.monotonic()
        process = psutil.Popen(
            command,
            env=self.environment,
            cwd=self.target,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

        def sample():
            while not done.wait(SECONDS_BETWEEN_SAMPLES):
                samples.append(_memory(process))

        sampler = threading.Thread(target=sample)
        sampler.start()
        output, errors = process.communicate()
        if synced:
            os.sync()
        seconds = time.monotonic() - start
        done.set()
        sampler.join()
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{(output + errors).decode(errors='replace')}")
        cpu, written = _usage_of_children()
        return Cost(seconds, cpu - cpu_before, max(samples), output, written - written_before)

    def restore(self):
        return self.run(*self.restore_command(), synced=True)

    def keep_two(self):
        """Only Haypile removes backups in an hourly run."""

    def hourly(self):
        return self.back_up(f"hourly-{time.time_ns()}")

    def stored_bytes(self):
        """Without Haypile's reserve, which is empty space."""
        reserve = sum(path.stat().st_size for path in self.repository.glob("haypile-reserve*"))
        return _bytes_in(self.repository) - reserve

    def state_bytes(self):
        """What it keeps on this computer."""
        return _bytes_in(Path(self.environment["HOME"]))


class Haypile(Tool):
    name = "Haypile"
    program = os.environ.get("HAYPILE", str(BIN / "haypile"))

    def create(self):
        # With no preset, so that all tools take exactly the same files.
        options = ["--source", self.source, "--to", self.place, "--no-preset", "cachedir-tag"]
        self.run(self.program, "add", "bench", *options)

    def back_up(self, name):
        return self.run(self.program, "backup", "bench", "--json")

    def restore_command(self):
        return [self.program, "restore", "bench", "--to", self.target]

    @property
    def restored(self):
        return self.target / self.source.name

    def keep_two(self):
        self.run(self.program, "set", "bench", "--keep-last", "2")

    def backups(self):
        return int(self.run(BIN / "borg", "list", "--short").output.count(b"\n"))

    def state_bytes(self):
        """Without Borg's cache."""
        return super().state_bytes() - _bytes_in(Path(self.environment["HOME"], ".cache/borg"))

    @staticmethod
    def writer_share(cost):
        """Of the CPU time of the engine's processes."""
        return json.loads(cost.output)[0]["timing"]["writer_share"]


class Borg(Tool):
    name, program, compression = "Borg lz4", str(BIN / "borg"), "lz4"

    def create(self):
        self.run(self.program, "init", "--encryption=repokey")

    def back_up(self, name):
        self.newest = f"::{name}"
        compression = f"--compression={self.compression}"
        return self.run(self.program, "create", compression, self.newest, self.source)

    def restore_command(self):
        return [self.program, "extract", "--sparse", self.newest]

    @property
    def restored(self):
        return self.target / self.source.relative_to("/")


class Restic(Tool):
    name = program = "restic"

    def create(self):
        self.run("restic", "init")

    def back_up(self, name):
        return self.run("restic", "backup", "--quiet", self.source)

    def restore_command(self):
        return ["restic", "restore", "latest", "--sparse", "--quiet", "--target", "."]

    restored = Borg.restored


class Bupstash(Tool):
    name = program = "bupstash"

    def create(self):
        self.run("bupstash", "init")
        self.run("bupstash", "new-key", "-o", self.environment["BUPSTASH_KEY"])

    def back_up(self, name):
        self.newest = f"name={name}"
        return self.run("bupstash", "put", "--quiet", "--xattrs", self.newest, self.source)

    def restore_command(self):
        options = ["--quiet", "--ownership", "--xattrs", "--into", self.target]
        return ["bupstash", "restore", *options, self.newest]

    @property
    def restored(self):
        return self.target


class Kopia(Tool):
    name, program = "Kopia", "kopia"

    def create(self):
        self.run("kopia", "repository", "create", "filesystem", "--path", self.repository)
        policy = ["--compression=zstd", "--ignore-cache-dirs=false"]
        self.run("kopia", "policy", "set", "--global", *policy)

    def back_up(self, name):
        cost = self.run("kopia", "snapshot", "create", "--json", "--no-progress", self.source)
        self.newest = json.loads(cost.output)["id"]
        return cost

    def restore_command(self):
        return ["kopia", "restore", "--write-sparse-files", self.newest, self.target]

    restored = Bupstash.restored


class Vykar(Tool):
    name, program = "Vykar", "vykar"

    def create(self):
        settings = {
            "repositories": [{"url": str(self.repository)}],
            "sources": [str(self.source)],
            "compression": {"algorithm": "zstd"},
        }
        Path(self.environment["VYKAR_CONFIG"]).write_text(json.dumps(settings))
        self.run("vykar", "init")

    def back_up(self, name):
        return self.run("vykar", "backup")

    def restore_command(self):
        return ["vykar", "restore", "latest", self.target]

    restored = Bupstash.restored
