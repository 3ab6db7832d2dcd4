"""One fault during one operation, then the recovery, then the checks."""

import functools
import os
import random
import re
import shutil
from collections import Counter

from tests.faults import invariants
from tests.faults.cases import FAULTS, operation_named
from tests.faults.computer import PASSWORD, PLAN
from tests.faults.front_end import FrontEnd
from tests.faults.stop_points import CHILD, FRONT_END, WORKER, StopPoint
from tests.support.told import reasons_in
from tests.support.trees import snapshot

_TRIES = 6


@functools.cache
def _steps_of(computer, name):
    computer.reset()
    operation = operation_named(name)(computer)
    operation.prepare()
    stop_point = StopPoint(computer.scratch, FRONT_END + CHILD + WORKER, operation.within)
    computer.haypile(*operation.arguments, codes=(0, 1), stop_point=stop_point)
    stop_point.release()
    return Counter(stop_point.steps())


class Trial:
    def __init__(self, computer, seed, operation, fault):
        self._computer, self._rng = computer, random.Random(seed)
        self._names = operation, fault
        self.facts = {"seed": seed, "operation": operation, "fault": fault}

    def run(self):
        """Raises AssertionError with what it found."""
        computer = self._computer
        self._strike()
        try:
            self._recover()
            self._check_invariants()
        finally:
            invariants.check_wording(computer)
        self._counters.look_at(computer.repository)
        self._counters.check()
        invariants.check_nothing_is_left(computer)
        invariants.check_files_for(PASSWORD, computer)

    def _strike(self):
        computer, (operation, fault) = self._computer, self._names
        self._fault = FAULTS[fault](computer, self._rng)
        steps = sum(_steps_of(computer, operation)[role] for role in self._fault.roles)
        assert steps, "no step to strike at"
        # Runs differ a little, so a late step may never come. A file may not exist at some steps.
        if not any(self._strike_at(self._rng.randrange(steps)) for _ in range(_TRIES)):
            raise AssertionError("the stop point was never reached")
        self._check_causes(self._ended, self._fault.causes)
        steps = (self._restore_meanwhile, self._fault.undo)
        for step in steps if self._fault.lasts else reversed(steps):
            step()
        self._counters.look_at(computer.repository)
        self.facts["code"] = self._ended.code
        invariants.check_wording(computer)
        if self._fault.damages not in ("segment", "index"):
            self._operation.check_ending(self._ended)

    def _check_causes(self, ended, allowed):
        invariants.check_wording(self._computer)
        told = reasons_in(ended.text)
        self.facts.setdefault("told", sorted(told))
        wrong = told - {*allowed, *self._operation.causes}
        assert not wrong, f"it blames {sorted(wrong)}: {ended.text}"
        is_damaged = self._fault.damages == "segment" or self._operation.causes
        assert is_damaged or "Damaged in the backup" not in ended.text, ended.text

    def _restore_meanwhile(self):
        """Before the fault is undone, a file comes back, or Haypile names the fault."""
        computer, fault, target = self._computer, self._fault, self._computer.scratch / "meanwhile"
        wanted = computer.source / "photos" / "1"
        ended = computer.haypile("restore", PLAN, wanted, "--to", target, codes=None)
        self._check_causes(ended, fault.causes)
        self.facts["restored"] = (target / "1").exists()
        if self.facts["restored"]:
            assert (target / "1").read_bytes() == wanted.read_bytes(), "a restore is wrong"
        else:
            is_explained = reasons_in(ended.text) or "Damaged in the backup" in ended.text
            is_damaged = self._operation.causes and reasons_in(ended.text) & {
                *self._operation.causes
            }
            assert fault.may_block_restore or is_damaged, f"no restore: {ended}"
            assert is_explained, f"no restore, and no cause: {ended}"

    def _strike_at(self, step):
        computer, fault = self._computer, self._fault
        computer.reset()
        self._operation = operation = operation_named(self._names[0])(computer)
        operation.prepare()
        self._counters = invariants.Counters()
        self._counters.look_at(computer.repository)
        stop_point = StopPoint(computer.scratch, fault.roles, operation.within, step)
        if fault.in_window:
            front_end = FrontEnd.of_window(computer, operation.in_window, stop_point=stop_point)
        else:
            options = {"stop_point": stop_point, "first": fault.before_start}
            front_end = FrontEnd.of_command(computer, operation.arguments, **options)
        computer.reaper.wait_for(lambda: stop_point.is_reached() or front_end.has_ended, "it hangs")
        has_struck = False
        if stop_point.is_reached():
            invariants.check_process_list(PASSWORD)
            self._counters.look_at(computer.repository)
            has_struck = fault.strike(front_end, stop_point) is not False
            self.facts["step"] = step
        stop_point.release()
        self._ended = front_end.wait()
        computer.reaper.wait_for_all()
        return has_struck

    def _recover(self):
        computer, operation = self._computer, self._operation
        if operation.removable_backups:  # Concurrent backups let pruning remove more old ones.
            operation.removable_backups = set(
                sorted(computer.first_backups.keys() | invariants.reported_backups(computer))[:-2]
            )
        self._lost_files, self._lost_backups = set(), self._known_to_be_gone()
        self.facts["recovery"] = "alone"
        if self._fault.damages == "settings":
            self._open_the_damaged_settings()
        if self._fault.damages in ("segment", "index"):
            self._find_and_repair()
        elif operation.loses_data:
            self._lost_files = {(min(computer.first_backups), b"draft")}
        if self._lost_files or self._lost_backups - operation.removable_backups:
            self.facts["recovery"] = "named"
        if self._fault.damages in ("segment", "index") and self.facts["recovery"] == "named":
            computer.haypile(*operation.arguments, codes=(0, 1))
        else:
            operation.finish()
            operation.check_result()
        if operation.removable_backups:
            operation.stop_pruning()
        (run,) = computer.haypile("backup", "--json").json
        self._newest = run["backup"]

    def _known_to_be_gone(self):
        """A repair without parity may have met the fault's damage itself, and named the loss."""
        may_lose = self._operation.loses_data and self._fault.damages == "segment"
        named = re.findall(r"The whole backup +(\S+)", self._ended.text) if may_lose else ()
        return {*self._operation.removable_backups, *named}

    def _open_the_damaged_settings(self):
        """Damage in the history shows only when it is read, and fails that one command."""
        for arguments in (["status"], ["set", PLAN]):
            ended = self._computer.haypile(*arguments, codes=None)
            assert ended.code < 2 or "spare copy" in ended.err, ended

    def _find_and_repair(self):
        """Whatever stock Borg cannot restore, a check has to name."""
        computer = self._computer
        (checked,) = computer.haypile("verify", PLAN, "--full", "--json", codes=(0, 1)).json
        self._record_losses(damage := checked["damage"])
        if not (damage and {"commit", "manifest"} & set(damage["parts"])):
            self._check_backups(invariants.StockBorg(computer, PASSWORD), may_be_unchanged=True)
        if damage:
            self.facts["recovery"] = "repaired"
            arguments = ("verify", PLAN, "--repair", "--yes", "--full", "--json")
            ended = computer.haypile(*arguments, codes=(0, 1))
            self._lost_files, self._lost_backups = set(), self._known_to_be_gone()
            self._record_losses(ended.json[0]["damage"])
            if not self._operation.loses_data or damage["backups"]:
                self._lost_backups |= {b["name"] for b in damage["backups"] if b["unreadable"]}

    def _record_losses(self, damage):
        for file in damage["files"] if damage else ():
            path = os.fsencode(os.path.relpath(file["path"], self._computer.source))
            self._lost_files |= {(backup, path) for backup in file["backups"]}
        self._lost_backups |= {
            b["name"] for b in (damage or {}).get("backups", ()) if b["unreadable"]
        }

    def _check_invariants(self):
        computer = self._computer
        stock = invariants.StockBorg(computer, PASSWORD)
        code, output = stock.run("check", "--verify-data")
        assert code == 0, f"stock Borg's check fails: {output}"
        whole = self._check_backups(stock)
        assert self._newest in whole, "the next backup is not whole"
        name = self._rng.choice(sorted(whole))
        shutil.rmtree(target := computer.scratch / "restored", ignore_errors=True)
        computer.haypile("restore", PLAN, "--at", name, "--to", target)
        invariants.compare(snapshot(target / "source"), whole[name], f"Haypile's restore of {name}")

    def _check_backups(self, stock, may_be_unchanged=False):
        """Returns the backups that are whole, each with the files that it holds."""
        computer, whole = self._computer, {}
        present = stock.backups()
        lost = (
            (computer.first_backups.keys() | invariants.reported_backups(computer))
            - present
            - self._lost_backups
        )
        assert not lost, f"finished backups are gone: {lost}"
        for name in present - (self._lost_backups - self._operation.removable_backups):
            original = computer.first_backups.get(name, computer.current_files)
            expected = self._operation.expected(original)
            known_lost = {path for backup, path in self._lost_files if backup == name}
            is_fine, found = stock.extract(name)
            if not is_fine and known_lost:
                continue  # Stock Borg stops at the first damaged chunk.
            if not (may_be_unchanged and found.keys() == original.keys()):
                invariants.compare(found, expected, name, known_lost)
            else:
                invariants.compare(found, original, name, known_lost)
            if not known_lost:
                whole[name] = expected
        return whole
