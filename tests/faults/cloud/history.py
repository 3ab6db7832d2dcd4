"""What must hold for every state that a cloud repository has been in."""

import functools
from dataclasses import dataclass

from borg.repository import LoggedIO

from tests.faults import invariants, processes
from tests.faults.cloud.remote import SEGMENT
from tests.faults.cloud.stock import StockBorg


@dataclass
class History:
    computers: object
    operation: object

    def __post_init__(self):
        self._remote = self.computers.remote
        first = self.computers.first_backups if self.operation.has_backups else ()
        self._finished = dict.fromkeys(first, 0)
        """For each backup, the number of the state in which it was reported as finished."""
        self._succeeded = None
        self.facts = {}

    def note_backups(self, names):
        self._finished |= dict.fromkeys(names, len(self._remote.states) - 1)

    def note_success(self):
        if self._succeeded is None:
            self._succeeded = len(self._remote.states) - 1

    def check(self):
        remote = self._remote
        assert remote.download() == remote.states[-1].files, "a change has escaped the proxy"
        reused = [number for number, contents in remote.segments.items() if len(contents) > 1]
        assert not reused, f"the segments {reused} had two contents"
        counters = invariants.Counters()
        for contents in remote.segments.values():
            counters.note(*contents)
        counters.check()
        finding, self.facts = processes.in_a_fork(self._judge)
        assert not finding, finding

    def _judge(self):
        self._stock = StockBorg(self.computers.scratch, self.operation.passwords)
        self._verdicts, self._strays = {}, 0
        try:
            self._check_each_state()
            self._check_the_last()
        except AssertionError as error:
            return str(error), {}
        return None, {"states": len(self._verdicts), "strays": self._strays}

    def _check_each_state(self):
        """A finished backup is in every state from the first that shows it."""
        operation, seen, is_repository = self.operation, set(), False
        for number, state in enumerate(self._remote.states):
            where = f"after change {number}, {state.cause}, with {sorted(state.files)}"
            has_succeeded = self._succeeded is not None and number >= self._succeeded
            is_repository = is_repository or has_succeeded or _has_commit(state.files)
            if not is_repository:  # Until its first commit, there is nothing that Borg could open.
                continue
            verdict = self._verdict_on(self._as_if_sound(state.files))
            if complaint := verdict.complaint:
                complaint = self._complaint_without_late_segments(state.files, complaint)
            assert not complaint, f"stock Borg's check fails {where}: {complaint}"
            seen |= verdict.backups
            due = {name for name, at in self._finished.items() if at <= number or name in seen}
            lost = due - verdict.backups - operation.removable_backups
            assert not lost, f"finished backups are gone {where}: {lost}"
            is_current = verdict.password == operation.passwords[-1]
            assert is_current or not has_succeeded, f"the old password is back {where}"

    def _as_if_sound(self, files):
        """Where the trial has planted damage, all else must be right."""
        planted, start = self.operation.planted, self._remote.states[0].files
        return files | {n: sound for n, sound in planted.items() if files.get(n) == start[n]}

    def _complaint_without_late_segments(self, files, complaint):
        """Nothing can stop an upload to a bucket that is under way. If it lands among later
        segments, stock Borg's check finds more than the index knows, until the next backup."""
        if not (late := self._remote.late_segments & files.keys()):
            return complaint
        self._strays += 1
        rest = {name: data for name, data in files.items() if name not in late}
        return self._verdict_on(self._as_if_sound(rest)).complaint

    def _verdict_on(self, files):
        key = frozenset(each for each in files.items() if _is_read_by_borg(each[0]))
        if key not in self._verdicts:
            self._verdicts[key] = self._stock.judge(files)
        return self._verdicts[key]

    def _check_the_last(self):
        computers, operation = self.computers, self.operation
        files = self._remote.states[-1].files
        verdict = self._stock.judge(files, "--verify-data")
        assert not verdict.complaint, f"stock Borg's check fails in the end: {verdict.complaint}"
        assert not verdict.backups & operation.removable_backups, "an old backup is still there"
        for name in verdict.backups:
            found = self._stock.extract(name, computers.source)
            assert isinstance(found, dict), f"stock Borg cannot extract {name}: {found}"
            original = computers.first_backups.get(name, computers.current_files)
            operation.compare(found, original, name)


def _has_commit(files):
    return any(SEGMENT.fullmatch(n) and data.endswith(LoggedIO.COMMIT) for n, data in files.items())


@functools.cache
def _is_read_by_borg(name):
    """States that differ only in other files, such as leases, are checked once."""
    kind, _, commit = name.partition(".")
    is_index = kind in ("index", "hints", "integrity") and commit.isdigit()
    return name == "config" or is_index or bool(SEGMENT.fullmatch(name))
