"""What Haypile is doing in a cloud when the fault strikes."""

import functools
import shutil

from app.domain.errors import Reason
from app.domain.repair import DataLoss
from app.domain.restore import Existing, Pick, RestoreRequest
from app.engine.runtime.meter import ProgressMeter
from app.operations.backup import run as backup_run
from tests.faults import invariants
from tests.faults.cloud.computers import CREATED, DIARY_BYTES, EMPTY, IN_USE, PHOTO_BYTES
from tests.faults.computer import PASSWORD, PRIVATE
from tests.support.trees import snapshot

_MOST_OVERHEAD = 100


class Operation:
    """`work` and `finish` run in a front end, and are given a `User`."""

    template = IN_USE
    has_backups = property(lambda self: self.template == IN_USE)
    writes = True
    has_rivals = True
    """Whether a second computer, and an older copy of this one, can open the backups."""
    erases = False
    passwords = (PASSWORD,)
    """One of them opens each state, and only the last once it has succeeded."""
    causes = ()
    """The reasons that it may give, whatever the fault."""

    def __init__(self, computers):
        self.computers = computers
        self.removable_backups = set()
        self.planted = {}
        """For each segment that the trial has damaged, the sound contents."""

    def prepare(self):
        pass

    def before_start(self):
        """Runs in the front end, before it can start an engine."""

    def finish(self, user):
        self.work(user)

    def check_success(self):
        """What must hold whenever it has reported success."""

    def compare(self, found, original, what):
        private = {path for path in original if path.startswith(PRIVATE.encode())}
        erased = private - found.keys() if self.erases else ()
        invariants.compare(found, original, what, erased)

    def _chunk_of(self, size):
        """The name of its segment, and the chunk as it is stored."""
        (found,) = (
            (name, payload)
            for name, data in self.computers.remote.states[0].files.items()
            if name.startswith("data/")
            for payload in invariants.sound_payloads(data)
            if size < len(payload) < size + _MOST_OVERHEAD
        )
        return found


class SetUp(Operation):
    template, has_rivals = EMPTY, False

    def work(self, user):
        if not user.service.plans.all():
            user.add()


class BackUp(Operation):
    def work(self, user):
        user.back_up()

    def finish(self, user):
        """Every trial ends with a backup."""


class FirstBackUp(BackUp):
    template, has_rivals = CREATED, False


class Checkpoints(BackUp):
    """One is due whenever something has been read."""

    def before_start(self):
        backup_run.BackUp = functools.partial(backup_run.BackUp, checkpoint_seconds=0)
        ProgressMeter.is_due = lambda _: True


class TakeOver(Operation):
    """On a new computer."""

    has_rivals = False

    def prepare(self):
        shutil.rmtree(self.computers.home())

    def work(self, user):
        user.recover()
        user.back_up()

    def finish(self, user):
        user.recover()


class Prune(Operation):
    def prepare(self):
        self.removable_backups = {min(self.computers.first_backups)}

    def work(self, user):
        user.delete(*self.removable_backups)

    def finish(self, user):
        user.service.browse.refresh(user.plan, user.id).wait()
        names = {each.name for each in user.service.browse.view(user.plan, user.id).backups()}
        if names & self.removable_backups:
            self.work(user)
        else:
            user.require_success(user.service.pruning.start(user.plan)[0].wait())


class Erase(Operation):
    erases = True

    def work(self, user):
        user.erase()

    def check_success(self):
        piece, files = self._chunk_of(DIARY_BYTES)[1][-32:], self.computers.remote.states[-1].files
        left = {name for name, data in files.items() if piece in data}
        assert left <= self.computers.remote.late_segments, f"what was erased is still in {left}"


class ChangePassword(Operation):
    passwords, has_rivals = (PASSWORD, "the next password"), False

    def work(self, user):
        (job,) = user.service.keys.change_password(user.plan, self.passwords[-1])
        user.require_none(job.wait().problem)


class Check(Operation):
    writes = False

    def work(self, user):
        (job,) = user.service.checks.start(user.plan, full=True)
        user.require_success(job.wait().details)


class Repair(Operation):
    """Of a chunk that is still in the source."""

    causes = (Reason.DAMAGE_UNREPAIRED, Reason.REPAIR_UNFINISHED)
    has_rivals = False

    def prepare(self):
        remote, (name, chunk) = self.computers.remote, self._chunk_of(PHOTO_BYTES)
        files = remote.states[0].files
        self.planted = {name: files[name]}
        spoilt = chunk[:-1] + bytes([chunk[-1] ^ 1])
        remote.reset(files | {name: files[name].replace(chunk, spoilt)})

    def work(self, user):
        (job,) = user.service.checks.start(user.plan, full=True)
        if not (checked := job.wait()).damage.needs_repair:
            user.require_none(checked.details.run.problem)
        result = user.service.repairs.start(user.plan, user.id).wait()
        assert result.at_stake == result.given_up == DataLoss(), f"a repair gives up: {result}"
        user.require_none(result.problem)

    def check_success(self):
        assert not self.planted.keys() & self.computers.remote.states[-1].files, "damage is left"


class Restore(Operation):
    writes = False

    def prepare(self):
        self._name, self._target = min(self.computers.first_backups), self.computers.scratch / "to"

    def work(self, user):
        shutil.rmtree(self._target, ignore_errors=True)
        self._target.mkdir()
        pick = Pick(user.service.browse.view(user.plan, user.id).at(self._name))
        request = RestoreRequest((pick,), bytes(self._target), Existing.KEEP_BOTH)
        details = user.service.restores.start(user.plan, user.id, request).wait().details
        assert not [note for note in details.notes if note.kind.value == "damaged"], details
        user.require_success(details)

    def finish(self, user):
        user.service.browse.refresh(user.plan, user.id).wait()
        self.work(user)

    def check_success(self):
        found = snapshot(self._target / "source")
        self.compare(found, self.computers.first_backups[self._name], "the restore")


OPERATIONS = {
    "set-up": SetUp,
    "first-backup": FirstBackUp,
    "backup": BackUp,
    "checkpoints": Checkpoints,
    "take-over": TakeOver,
    "prune": Prune,
    "erase": Erase,
    "password": ChangePassword,
    "check": Check,
    "repair": Repair,
    "restore": Restore,
}
