"""What Haypile is doing when the fault strikes, from the command line or in the window."""

import shutil

from app.domain.errors import Reason
from app.domain.restore import Existing, Pick, RestoreRequest
from tests.faults import invariants
from tests.faults.computer import PLAN, PRIVATE
from tests.support import damage
from tests.support.traces import holding
from tests.support.trees import snapshot


class Operation:
    within = None
    """If set, faults strike only inside the function of this name."""
    has_child = True
    has_workers = False
    loses_data = False
    causes = ()
    """The reasons that it may give, whatever the fault."""

    def __init__(self, computer):
        self.computer = computer
        self.removable_backups = set()
        """Backups that it may remove."""

    def prepare(self):
        pass

    def check_ending(self, ended):
        """What must hold right after the fault, given what was reported."""

    def finish(self):
        """Runs the operation again, with no manual repair before it."""
        self.computer.haypile(*self.arguments)

    def check_result(self):
        """What must hold once the operation has been completed."""

    def expected(self, files):
        return files


class BackUp(Operation):
    has_workers = True
    arguments = ("backup", "--json")

    def in_window(self, service, plan):
        return service.backups.start(plan)

    def finish(self):
        """Every trial ends with a backup."""


class Restore(Operation):
    has_workers = True

    def prepare(self):
        newest = max(self.computer.first_backups)  # By name, since concurrent use makes newer ones.
        self.arguments = ("restore", PLAN, "--at", newest, "--to", self.computer.target)
        self._restored = self.computer.target / "source"
        self._files = self.computer.first_backups[newest]

    def in_window(self, service, plan):
        place = plan.destinations[0].repository_id
        pick = Pick(service.browse.view(plan, place).at(None))
        request = RestoreRequest((pick,), bytes(self.computer.target), Existing.KEEP_BOTH)
        return [service.restores.start(plan, place, request)]

    def check_ending(self, ended):
        found = snapshot(self._restored) if self._restored.exists() else {}
        if ended.code == 0 or "Outcome.SUCCEEDED" in ended.out:
            assert found == self._files, "a restore that succeeded is not exact"
        for path in found.keys() & self._files.keys():
            is_whole = found[path].get("content") == self._files[path].get("content")
            assert is_whole, f"{path} was restored under its own name, and is wrong"
        for path in self._restored.rglob("*damaged*"):
            path.unlink()

    def check_result(self):
        invariants.compare(snapshot(self._restored), self._files, "the restore")


class Prune(Operation):
    arguments = ("prune", PLAN)

    def prepare(self):
        self.computer.haypile("set", PLAN, "--keep-last", "2")
        self.removable_backups = set(sorted(self.computer.first_backups)[:2])

    def in_window(self, service, plan):
        return service.pruning.start(plan)

    def check_result(self):
        left = {each["name"] for each in self.computer.haypile("list", PLAN, "--json").json}
        assert not left & self.removable_backups, "the old backups are still there"

    def stop_pruning(self):
        self.computer.haypile("set", PLAN, "--keep-all")


class Compact(Prune):
    within = "compact_segments"


class Erase(Operation):
    def prepare(self):
        self._path = self.computer.source / PRIVATE
        self.arguments = ("erase", PLAN, self._path, "--yes", "--exclude")

    def in_window(self, service, plan):
        return service.erasing.start(plan, [bytes(self._path)], exclude=True)

    def check_ending(self, ended):
        if "Erased from" in ended.out and holding(
            self.computer.private_chunks, self.computer.repository
        ):
            raise AssertionError("an erasure that succeeded has left the contents")

    def finish(self):
        """If the erasure is pending, the next backup must complete it."""
        if invariants.pending_erasures(self.computer):
            self.computer.haypile("backup")
        else:
            self.computer.haypile(*self.arguments, codes=(0, 1))

    def check_result(self):
        computer = self.computer
        assert not invariants.pending_erasures(computer), "the erasure is still pending"
        left = holding(computer.private_chunks, computer.repository)
        left += holding([b"diary"], computer.home)
        assert not left, f"what was erased is still in {left}"

    def expected(self, files):
        return {path: file for path, file in files.items() if not path.startswith(PRIVATE.encode())}


class Repair(Operation):
    """From parity."""

    arguments = ("verify", PLAN, "--full", "--repair", "--yes")
    causes = (Reason.DAMAGE_UNREPAIRED, Reason.REPAIR_UNFINISHED, Reason.REPOSITORY_DAMAGED)
    has_workers = True

    def prepare(self):
        for path in (b"photos/0", b"inbox/2"):
            damage.spoil_chunk(self.computer.repository, self.computer.chunks[path][0])

    def in_window(self, service, plan):
        service.checks.start(plan, full=True)[0].wait()
        return [service.repairs.start(plan, plan.destinations[0].repository_id)]


class LossyRepair(Repair):
    """With no parity. One chunk is still in the source, and one is nowhere."""

    loses_data = True

    def prepare(self):
        self.computer.haypile("set", PLAN, "--parity", "0")
        shutil.rmtree(self.computer.repository / "parity", ignore_errors=True)
        for path in (b"photos/0", b"draft"):
            damage.spoil_chunk(self.computer.repository, self.computer.chunks[path][0])

    def in_window(self, service, plan):
        (job,) = super().in_window(service, plan)
        return [service.repairs.start(plan, job.activity.repository_id, job.wait().at_stake)]

    def finish(self):
        self.computer.haypile(*self.arguments, codes=(0, 1))


class Migrate(Operation):
    within = "_migrate"
    has_child = False
    arguments = ("list", PLAN)

    def prepare(self):
        self.computer.upgraded = True

    def in_window(self, service, plan):
        return []


OPERATIONS = {
    "backup": BackUp,
    "restore": Restore,
    "prune": Prune,
    "compact": Compact,
    "erase": Erase,
    "repair": Repair,
    "lossy-repair": LossyRepair,
    "migration": Migrate,
}
