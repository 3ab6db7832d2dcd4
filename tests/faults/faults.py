"""Faults of processes and disks. Each strikes while a process is held at a stop point."""

import os
import subprocess
import sys

from app.domain.errors import Reason
from tests.faults import disks, invariants, processes
from tests.faults.computer import PASSWORD, PLAN
from tests.faults.front_end import FrontEnd
from tests.faults.stop_points import CHILD, FRONT_END, WORKER


class Fault:
    roles = FRONT_END + CHILD + WORKER
    in_window = False
    damages = None
    causes = ()
    """The reasons that Haypile may give for it."""
    may_block_restore = False
    """Whether a restore may fail, for one of those reasons, until the fault is undone."""
    lasts = True
    """False if `undo` only waits for it to end."""
    before_start = None

    def __init__(self, computer, rng):
        self.computer, self.rng = computer, rng

    def applies_to(self, name, operation):
        return True

    def applies_at(self, is_server):
        return True

    def undo(self):
        """Called once all processes have ended."""


def _is_at_server(fault):
    """After an interrupted commit, a server must write its index before it reads anything."""
    return fault.computer.server is not None


class KillCommand(Fault):
    def strike(self, front_end, stop_point):
        processes.kill(front_end.process_id)


class KillWindow(KillCommand):
    in_window = True


class KillChild(Fault):
    roles = CHILD + WORKER
    causes = (Reason.ENGINE_DIED,)

    def applies_to(self, name, operation):
        return operation.has_child

    def strike(self, front_end, stop_point):
        processes.kill(os.getsid(stop_point.process_id))


class KillWorker(Fault):
    roles = WORKER
    causes = (Reason.ENGINE_DIED,)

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
    causes = (Reason.DESTINATION_FULL, Reason.SERVER_FULL)
    may_block_restore = property(_is_at_server)
    folder = property(lambda self: self.computer.drive.folder)


class FillCache(Fill):
    causes = (Reason.LOCAL_STATE_UNWRITABLE,)
    folder = property(lambda self: self.computer.cache)


class FillSettingsDisk(Fill):
    causes = (Reason.LOCAL_STATE_UNWRITABLE,)
    folder = property(lambda self: self.computer.data)


class FillTemporaryFolder(Fill):
    causes = (Reason.TEMPORARY_FOLDER_FULL,)
    folder = property(lambda self: self.computer.temporary)


class FillTarget(Fill):
    causes = (Reason.TARGET_FULL,)
    folder = property(lambda self: self.computer.target)

    def applies_to(self, name, operation):
        return name == "restore"


class Unplug(Fault):
    causes = (Reason.DESTINATION_ABSENT, Reason.SERVER_LACKS_BACKUPS, Reason.SERVER_FAILING)
    may_block_restore = True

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
    causes = (Reason.DESTINATION_UNWRITABLE,)
    may_block_restore = property(_is_at_server)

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

    causes = (Reason.DESTINATION_BUSY,)
    lasts = False

    def applies_at(self, is_server):
        return not is_server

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
