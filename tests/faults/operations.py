"""What Haypile is doing when the fault strikes, from the command line or in the window."""

import shutil

from app.domain.restore import Existing, Pick, RestoreRequest
from tests.faults import judge
from tests.faults.world import PLAN, PRIVATE
from tests.support import damage
from tests.support.traces import holding
from tests.support.trees import snapshot


class Operation:
    within = None
    """The function to which the moments are confined."""
    has_child = True
    has_workers = False
    loses_data = False

    def __init__(self, world):
        self.world = world
        self.optional = set()
        """Backups that it may remove."""

    def prepare(self):
        pass

    def check_ending(self, ended):
        """What must hold right after the fault, given what was reported."""

    def finish(self):
        """The next run, which gets no help."""
        self.world.haypile(*self.arguments)

    def check_result(self):
        """It has been done by now."""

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
        newest = max(self.world.made)  # By name, since a crowd makes newer ones.
        self.arguments = ("restore", PLAN, "--at", newest, "--to", self.world.target)
        self._restored = self.world.target / "source"
        self._files = self.world.made[newest]

    def in_window(self, service, plan):
        place = plan.destinations[0].repository_id
        pick = Pick(service.browse.view(plan, place).at(None))
        request = RestoreRequest((pick,), bytes(self.world.target), Existing.KEEP_BOTH)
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
        judge.compare(snapshot(self._restored), self._files, "the restore")


class Prune(Operation):
    arguments = ("prune", PLAN)

    def prepare(self):
        self.world.haypile("set", PLAN, "--keep-last", "2")
        self.optional = set(sorted(self.world.made)[:2])

    def in_window(self, service, plan):
        return service.pruning.start(plan)

    def check_result(self):
        left = {each["name"] for each in self.world.haypile("list", PLAN, "--json").json}
        assert not left & self.optional, "the old backups are still there"

    def stop_pruning(self):
        self.world.haypile("set", PLAN, "--keep-all")


class Compact(Prune):
    within = "compact_segments"


class Erase(Operation):
    def prepare(self):
        self._path = self.world.source / PRIVATE
        self.arguments = ("erase", PLAN, self._path, "--yes", "--exclude")

    def in_window(self, service, plan):
        return service.erasing.start(plan, [bytes(self._path)], exclude=True)

    def check_ending(self, ended):
        if "Erased from" in ended.out and holding(self.world.private_chunks, self.world.repository):
            raise AssertionError("an erasure that succeeded has left the contents")

    def finish(self):
        """Once it is pending, the next backup has to see to it."""
        if judge.pending_erasures(self.world):
            self.world.haypile("backup")
        else:
            self.world.haypile(*self.arguments, codes=(0, 1))

    def check_result(self):
        world = self.world
        assert not judge.pending_erasures(world), "the erasure is still pending"
        left = holding(world.private_chunks, world.repository)
        left += holding([b"diary"], world.home)
        assert not left, f"what was erased is still in {left}"

    def expected(self, files):
        return {path: file for path, file in files.items() if not path.startswith(PRIVATE.encode())}


class Repair(Operation):
    """From parity."""

    arguments = ("verify", PLAN, "--full", "--repair", "--yes")
    has_workers = True

    def prepare(self):
        for path in (b"photos/0", b"inbox/2"):
            damage.spoil_chunk(self.world.repository, self.world.chunks[path][0])

    def in_window(self, service, plan):
        service.checks.start(plan, full=True)[0].wait()
        return [service.repairs.start(plan, plan.destinations[0].repository_id)]


class LossyRepair(Repair):
    """With no parity. One chunk is still in the source, and one is nowhere."""

    loses_data = True

    def prepare(self):
        self.world.haypile("set", PLAN, "--parity", "0")
        shutil.rmtree(self.world.repository / "parity", ignore_errors=True)
        for path in (b"photos/0", b"draft"):
            damage.spoil_chunk(self.world.repository, self.world.chunks[path][0])

    def in_window(self, service, plan):
        (job,) = super().in_window(service, plan)
        return [service.repairs.start(plan, job.activity.repository_id, job.wait().at_stake)]

    def finish(self):
        self.world.haypile(*self.arguments, codes=(0, 1))


class Migrate(Operation):
    within = "_migrate"
    has_child = False
    arguments = ("list", PLAN)

    def prepare(self):
        self.world.upgraded = True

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
