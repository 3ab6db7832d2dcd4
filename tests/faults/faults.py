"""The faults. Each strikes while one of Haypile's processes is held at a stop point."""

import os
import subprocess
import sys
from functools import partial

from tests.faults import disks, invariants, processes
from tests.faults.computer import PASSWORD, PLAN
from tests.faults.front_end import FrontEnd
from tests.faults.stop_points import CHILD, FRONT_END, WORKER


class Fault:
    roles = FRONT_END + CHILD + WORKER
    in_window = False
    damages = None

    def __init__(self, computer, rng):
        self.computer, self.rng = computer, rng

    def applies_to(self, name, operation):
        return True

    def undo(self):
        """Called once all processes have ended."""


class KillCommand(Fault):
    def strike(self, front_end, stop_point):
        processes.kill(front_end.process_id)


class KillWindow(KillCommand):
    in_window = True


class KillChild(Fault):
    roles = CHILD + WORKER

    def applies_to(self, name, operation):
        return operation.has_child

    def strike(self, front_end, stop_point):
        processes.kill(os.getsid(stop_point.process_id))


class KillWorker(Fault):
    roles = WORKER

    def applies_to(self, name, operation):
        return operation.has_workers

    def strike(self, front_end, stop_point):
        processes.kill(stop_point.process_id)


class Fill(Fault):
    def strike(self, front_end, stop_point):
        disks.fill(self.folder, leaving=self.rng.choice([0, 0, 20_000, 100_000, 400_000]))

    def undo(self):
        (self.folder / disks.BALLAST).unlink()


class FillDestination(Fill):
    folder = property(lambda self: self.computer.drive.folder)


class FillCache(Fill):
    folder = property(lambda self: self.computer.cache)


class FillSettingsDisk(Fill):
    folder = property(lambda self: self.computer.data)


class FillTarget(Fill):
    folder = property(lambda self: self.computer.target)

    def applies_to(self, name, operation):
        return name == "restore"


class Unplug(Fault):
    def strike(self, front_end, stop_point):
        self.computer.drive.pull_out()

    def undo(self):
        assert not os.listdir(self.computer.drive.folder), "it wrote to where the drive had been"
        self.computer.drive.plug_in()


class UnplugAndKillAll(Unplug):
    """What a power cut does to the destination."""

    def strike(self, front_end, stop_point):
        processes.kill(*(process.pid for process in processes.descendants()))
        super().strike(front_end, stop_point)


class ReadOnly(Fault):
    def strike(self, front_end, stop_point):
        if not self.computer.drive.try_to_make_read_only():
            stop_point.release()
            self.computer.reaper.wait_for(
                self.computer.drive.try_to_make_read_only, "a file stays open"
            )

    def undo(self):
        self.computer.drive.eject()
        self.computer.drive.plug_in()


class ConcurrentUse(Fault):
    """The window and the command line back up, a mount is read, and stock Borg writes."""

    def strike(self, front_end, stop_point):
        computer, mount = self.computer, self.computer.scratch / "mount"
        mount.mkdir()

        def read_a_mount():
            command = [sys.executable, "-m", "ui.main"]
            if subprocess.run([*command, "mount", PLAN, mount]).returncode:
                return 2
            try:
                photos = next(mount.glob("*/**/photos"))
                for name in os.listdir(photos):
                    if (photos / name).read_bytes() != (
                        computer.source / "photos" / name
                    ).read_bytes():
                        return 3
            except (OSError, StopIteration):
                return 1  # A read may fail, but must not return wrong data.
            finally:
                subprocess.run([*command, "unmount", PLAN], check=True)
            return 0

        def stock_borg():
            os.environ["BORG_PASSPHRASE"] = PASSWORD
            place = f"{computer.repository}::stock"
            return invariants.borg("create", "--lock-wait=100", place, computer.source / "notes")

        self._others = [
            FrontEnd.of_window(computer, lambda service, plan: service.backups.start(plan)),
            FrontEnd.of_command(computer, ["backup", "--json"]),
            FrontEnd(computer, stock_borg, forks_engines=False),
        ]
        upgraded, computer.upgraded = computer.upgraded, False
        if not upgraded:  # The installed program would refuse the next version's settings.
            self._others.append(FrontEnd(computer, read_a_mount, forks_engines=False))
        computer.upgraded = upgraded

    def undo(self):
        self.endings = [other.wait() for other in self._others]
        assert all(each.code != 3 for each in self.endings), "the mount gave wrong contents"


class DamageFile(Fault):
    def __init__(self, computer, rng, harm, damages):
        super().__init__(computer, rng)
        self._harm, self.damages = harm, damages

    def applies_to(self, name, operation):
        return self.damages != "parity" or name != "lossy-repair"

    def strike(self, front_end, stop_point):
        folder, pattern = {
            "segment": (self.computer.repository, "data/*/*"),
            "index": (self.computer.repository, "index.*"),
            "parity": (self.computer.repository, "parity/v*/*_*"),
            "catalog": (self.computer.cache, "haypile/catalog/*"),
            "settings": (self.computer.settings.parent, "settings.db"),
        }[self.damages]
        files = [path for path in sorted(folder.glob(pattern)) if _is_worth_damaging(path)]
        self.file = self.rng.choice(files) if files else None
        if not self.file:
            return False
        self._harm(self.file, self.rng)
        return True


def _is_worth_damaging(path):
    return path.stat().st_size and not path.name.endswith("-shm")


def flip(path, rng):
    """Flips bits in bytes that are in use, since most of an index or a small database is zeros."""
    used = [at for at, byte in enumerate(path.read_bytes()) if byte] or [0]
    with path.open("r+b", buffering=0) as file:
        for at in rng.choices(used, k=rng.choice([1, 3, 10])):
            (byte,) = os.pread(file.fileno(), 1, at)
            os.pwrite(file.fileno(), bytes([byte ^ 1 << rng.randrange(8)]), at)


def truncate(path, rng):
    os.truncate(path, rng.randrange(path.stat().st_size))


def delete(path, rng):
    path.unlink()


EVENTS = {
    "kill-window": KillWindow,
    "kill-command": KillCommand,
    "kill-child": KillChild,
    "kill-worker": KillWorker,
    "fill-destination": FillDestination,
    "fill-target": FillTarget,
    "fill-cache": FillCache,
    "fill-settings": FillSettingsDisk,
    "unplug": Unplug,
    "unplug-and-kill": UnplugAndKillAll,
    "read-only": ReadOnly,
}
OTHERS = {"crowd": ConcurrentUse} | {
    f"{harm.__name__}-{damages}": partial(DamageFile, harm=harm, damages=damages)
    for damages in ("segment", "index", "parity", "catalog", "settings")
    for harm in (flip, truncate, delete)
}
FAULTS = EVENTS | OTHERS
