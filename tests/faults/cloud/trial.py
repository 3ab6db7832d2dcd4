"""One fault during one operation in a cloud, then the next run, then the checks."""

import functools
import random

from app.domain.damage import Damage
from app.domain.errors import Reason
from tests.faults import invariants
from tests.faults.cloud.computers import EMPTY, User
from tests.faults.cloud.faults import FAULTS, kind_of
from tests.faults.cloud.history import History
from tests.faults.cloud.operations import OPERATIONS
from tests.faults.stop_points import CHILD, FRONT_END, StopPoint

_TRIES = 6
_ROLES = FRONT_END + CHILD


def _prepared(computers, name):
    operation = OPERATIONS[name](computers)
    computers.reset(operation.template)
    operation.prepare()
    return operation


def _weight(kind):
    """Most can go wrong where the segments or the config change."""
    method, name = kind
    is_vital = name.startswith("/data") or "config" in name
    return 5 if is_vital and method in ("PUT", "MOVE", "COPY", "DELETE") else 1


@functools.cache
def _rehearsal(computers, name):
    """The requests and the number of steps that it takes without a fault."""
    operation, stop_point = _prepared(computers, name), StopPoint(computers.scratch, _ROLES)
    front_end = computers.start(operation.work, stop_point=stop_point, first=operation.before_start)
    report = computers.report_of(front_end)
    stop_point.release()
    assert report.has_succeeded, f"it fails without a fault: {report.problems}"
    return computers.remote.requests, len(stop_point.steps())


class CloudTrial:
    def __init__(self, computers, seed, operation, fault):
        self.computers, self.rng = computers, random.Random(seed)
        self._names = operation.partition("-")[2], fault
        self.facts = {"seed": seed, "operation": operation, "fault": fault}

    def run(self):
        """Raises AssertionError with what it found."""
        # Runs differ a little, so a late request may never come.
        assert any(self._strike() for _ in range(_TRIES)), "the moment never came"
        self._check_report(self._report)
        if self._report.has_succeeded:
            self._history.note_success()
            self.operation.check_success()
        if self.rival and self._fault.kills is False:
            self._await_rival()
        self.computers.reaper.wait_for_all()
        self._fault.undo()
        self._await_rival()
        self._recover()
        self._history.check()
        self.facts |= self._history.facts
        invariants.check_output(self.computers.outputs, self.computers.home())

    def _strike(self):
        computers, (name, fault) = self.computers, self._names
        requests, steps = _rehearsal(computers, name)
        self.operation = operation = _prepared(computers, name)
        self._history, self._fault = History(computers, operation), FAULTS[fault](self)
        self.rival, self._has_had_rival, fault, stop_point = None, False, self._fault, None
        if fault.at_step:
            self.facts["step"] = self.rng.randrange(steps)
            stop_point = StopPoint(computers.scratch, _ROLES, at=self.facts["step"])
        else:
            # By kind, since most requests only look at a file.
            kinds = [kind_of(each) for each in requests if fault.suits(each)]
            choices = sorted(set(kinds))
            (kind,) = self.rng.choices(choices, list(map(_weight, choices)))
            self.facts["request"] = [*kind, number := self.rng.randrange(kinds.count(kind))]
            fault.aim(kind, number)
        is_reached = stop_point.is_reached if stop_point else lambda: fault.is_reached
        front_end = computers.start(
            operation.work,
            stop_point=stop_point,
            first=lambda: (operation.before_start(), fault.before_start()),
        )
        computers.reaper.wait_for(lambda: is_reached() or front_end.has_ended, "it hangs")
        if has_struck := is_reached():
            fault.strike()
        if stop_point:
            stop_point.release()
        self._report = computers.report_of(front_end)
        return has_struck

    def _check_report(self, report):
        self._history.note_backups(report.backups)
        self.facts["told"] = told = [problem.reason for problem in report.problems]
        causes = self._fault.causes
        allowed = {*causes, *(self.operation.causes if causes else ())}
        assert allowed.issuperset(told), f"it blames {report.problems}"
        assert report.has_ended or self._fault.kills, "it has died"
        damage, planted = report.damage, {int(n.rpartition("/")[2]) for n in self.operation.planted}
        is_planted = planted and planted.issuperset(damage.segments) and len(damage.chunks) < 2
        is_planted = is_planted and not (damage.index or damage.forbids_opening)
        assert is_planted or damage == Damage(), f"a failed request is taken for damage: {damage}"

    def _await_rival(self):
        if self.rival:
            report, self.rival = self.computers.report_of(self.rival), None
            self._has_had_rival = True
            self._history.note_backups(report.backups)
            assert report.has_succeeded, f"the second computer fails: {report.problems}"

    def _recover(self):
        def work(user):
            if self._has_had_rival:
                user.service.clouds.take_over(user.id)
            if not self._report.has_succeeded:
                self.operation.finish(user)
            user.back_up()

        first = self.computers.report_of(self.computers.start(work))
        self.computers.reaper.wait_for_all()
        # A set-up gives way when the commit of the one before it arrives.
        is_met = self.operation.template == EMPTY and self.computers.remote.late_segments
        if is_met and [each.reason for each in first.problems] == [Reason.DESTINATION_BUSY]:
            first = self.computers.run(work)
        self._require_success(first)
        self._history.note_success()
        if self._fault.settle():
            self._require_success(self.computers.run(User.back_up))
        self.operation.check_success()
        self.facts["recovery"] = "overcome" if self._report.has_succeeded else "next run"

    def _require_success(self, report):
        assert report.has_succeeded, f"the next run fails: {report.problems}"
        self._history.note_backups(report.backups)
        assert report.damage == Damage(), f"damage is left: {report.damage}"
