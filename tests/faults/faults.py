"""What goes wrong. Each fault strikes while one of Haypile's processes is held at its moment."""

import os
import subprocess
import sys
from functools import partial

from tests.faults import disks, judge, processes
from tests.faults.front import Front
from tests.faults.moments import CHILD, FRONT, WORKER
from tests.faults.world import PASSWORD, PLAN


class Fault:
    roles = FRONT + CHILD + WORKER
    in_window = False
    spoils = None

    def __init__(self, world, rng):
        self.world, self.rng = world, rng

    def applies_to(self, name, operation):
        return True

    def lift(self):
        """Once all processes have ended."""


class KillCommand(Fault):
    def strike(self, front, moment):
        processes.kill(front.process_id)


class KillWindow(KillCommand):
    in_window = True


class KillChild(Fault):
    roles = CHILD + WORKER

    def applies_to(self, name, operation):
        return operation.has_child

    def strike(self, front, moment):
        processes.kill(os.getsid(moment.process_id))


class KillWorker(Fault):
    roles = WORKER

    def applies_to(self, name, operation):
        return operation.has_workers

    def strike(self, front, moment):
        processes.kill(moment.process_id)


class Fill(Fault):
    def strike(self, front, moment):
        disks.fill(self.folder, leaving=self.rng.choice([0, 0, 20_000, 100_000, 400_000]))

    def lift(self):
        (self.folder / disks.BALLAST).unlink()


class FillDestination(Fill):
    folder = property(lambda self: self.world.drive.folder)


class FillCache(Fill):
    folder = property(lambda self: self.world.cache)


class FillSettingsDisk(Fill):
    folder = property(lambda self: self.world.data)


class FillTarget(Fill):
    folder = property(lambda self: self.world.target)

    def applies_to(self, name, operation):
        return name == "restore"


class Unplug(Fault):
    def strike(self, front, moment):
        self.world.drive.pull_out()

    def lift(self):
        assert not os.listdir(self.world.drive.folder), "it wrote to where the drive had been"
        self.world.drive.plug_in()


class UnplugAndKillAll(Unplug):
    """What a power cut does to the destination."""

    def strike(self, front, moment):
        processes.kill(*(process.pid for process in processes.descendants()))
        super().strike(front, moment)


class ReadOnly(Fault):
    def strike(self, front, moment):
        if not self.world.drive.try_to_protect():
            moment.release()
            self.world.reaper.wait_for(self.world.drive.try_to_protect, "a file stays open")

    def lift(self):
        self.world.drive.eject()
        self.world.drive.plug_in()


class Crowd(Fault):
    """The window and the command line back up, a mount is read, and stock Borg writes."""

    def strike(self, front, moment):
        world, mount = self.world, self.world.scratch / "mount"
        mount.mkdir()

        def read_a_mount():
            command = [sys.executable, "-m", "ui.main"]
            if subprocess.run([*command, "mount", PLAN, mount]).returncode:
                return 2
            try:
                photos = next(mount.glob("*/**/photos"))
                for name in os.listdir(photos):
                    if (photos / name).read_bytes() != (
                        world.source / "photos" / name
                    ).read_bytes():
                        return 3
            except (OSError, StopIteration):
                return 1  # A read may fail, and must not lie.
            finally:
                subprocess.run([*command, "unmount", PLAN], check=True)
            return 0

        def stock_borg():
            os.environ["BORG_PASSPHRASE"] = PASSWORD
            place = f"{world.repository}::stock"
            return judge.borg("create", "--lock-wait=100", place, world.source / "notes")

        self._others = [
            Front.of_window(world, lambda service, plan: service.backups.start(plan)),
            Front.of_command(world, ["backup", "--json"]),
            Front(world, stock_borg, forks_engines=False),
        ]
        upgraded, world.upgraded = world.upgraded, False
        if not upgraded:  # The installed program would refuse the next version's settings.
            self._others.append(Front(world, read_a_mount, forks_engines=False))
        world.upgraded = upgraded

    def lift(self):
        self.endings = [other.wait() for other in self._others]
        assert all(each.code != 3 for each in self.endings), "the mount gave wrong contents"


class Spoil(Fault):
    def __init__(self, world, rng, harm, spoils):
        super().__init__(world, rng)
        self._harm, self.spoils = harm, spoils

    def applies_to(self, name, operation):
        return self.spoils != "parity" or name != "lossy-repair"

    def strike(self, front, moment):
        folder, pattern = {
            "segment": (self.world.repository, "data/*/*"),
            "index": (self.world.repository, "index.*"),
            "parity": (self.world.repository, "parity/v*/*_*"),
            "catalog": (self.world.cache, "haypile/catalog/*"),
            "settings": (self.world.settings.parent, "settings.db"),
        }[self.spoils]
        files = [path for path in sorted(folder.glob(pattern)) if _is_worth_spoiling(path)]
        self.file = self.rng.choice(files) if files else None
        if not self.file:
            return False
        self._harm(self.file, self.rng)
        return True


def _is_worth_spoiling(path):
    return path.stat().st_size and not path.name.endswith("-shm")


def flip(path, rng):
    """In bytes that are in use: most of an index or a small database is zeros."""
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
OTHERS = {"crowd": Crowd} | {
    f"{harm.__name__}-{spoils}": partial(Spoil, harm=harm, spoils=spoils)
    for spoils in ("segment", "index", "parity", "catalog", "settings")
    for harm in (flip, truncate, delete)
}
FAULTS = EVENTS | OTHERS
