"""One fault during one operation, then the recovery and the verdict."""

import functools
import os
import random
import shutil
from collections import Counter

from tests.faults import judge
from tests.faults.faults import EVENTS, FAULTS, OTHERS
from tests.faults.front import Front
from tests.faults.moments import CHILD, FRONT, WORKER, Moment
from tests.faults.operations import OPERATIONS
from tests.faults.world import PASSWORD, PLAN
from tests.support.trees import snapshot

_TRIES = 6


@functools.cache
def cases():
    """One round. Where the moment matters most, a pair comes twice."""
    pairs = [
        (name, fault)
        for name, operation in OPERATIONS.items()
        for fault in (*EVENTS, *EVENTS, *OTHERS)
        if FAULTS[fault](None, None).applies_to(name, operation)
    ]
    return random.Random(0).sample(pairs, len(pairs))


@functools.cache
def _steps_of(world, name):
    world.reset()
    operation = OPERATIONS[name](world)
    operation.prepare()
    moment = Moment(world.scratch, FRONT + CHILD + WORKER, operation.within)
    world.haypile(*operation.arguments, codes=(0, 1), moment=moment)
    moment.release()
    return Counter(moment.steps())


class Trial:
    def __init__(self, world, seed, operation, fault):
        self._world, self._rng = world, random.Random(seed)
        self._names = operation, fault
        self.facts = {"seed": seed, "operation": operation, "fault": fault}

    def run(self):
        """Raises AssertionError with what it found."""
        world = self._world
        self._strike()
        try:
            self._recover()
            self._judge()
        finally:
            judge.check_wording(world)
        self._counters.look_at(world.repository)
        self._counters.check()
        judge.check_nothing_is_left(world)
        judge.check_files_for(PASSWORD, world)

    def _strike(self):
        world, (operation, fault) = self._world, self._names
        self._fault = FAULTS[fault](world, self._rng)
        steps = sum(_steps_of(world, operation)[role] for role in self._fault.roles)
        assert steps, "no step to strike at"
        # Runs differ a little, so a late step may never come. A file may not exist at some steps.
        if not any(self._strike_at(self._rng.randrange(steps)) for _ in range(_TRIES)):
            raise AssertionError("the moment never came")
        self._fault.lift()
        self._counters.look_at(world.repository)
        self.facts["code"] = self._ended.code
        judge.check_wording(world)
        if self._fault.spoils not in ("segment", "index"):
            self._operation.check_ending(self._ended)

    def _strike_at(self, step):
        world, fault = self._world, self._fault
        world.reset()
        self._operation = operation = OPERATIONS[self._names[0]](world)
        operation.prepare()
        self._counters = judge.Counters()
        self._counters.look_at(world.repository)
        moment = Moment(world.scratch, fault.roles, operation.within, step)
        if fault.in_window:
            front = Front.of_window(world, operation.in_window, moment=moment)
        else:
            front = Front.of_command(world, operation.arguments, moment=moment)
        world.reaper.wait_for(lambda: moment.has_come() or front.has_ended, "it hangs")
        has_struck = False
        if moment.has_come():
            judge.check_process_list(PASSWORD)
            self._counters.look_at(world.repository)
            has_struck = fault.strike(front, moment) is not False
            self.facts["step"] = step
        moment.release()
        self._ended = front.wait()
        world.reaper.wait_for_all()
        return has_struck

    def _recover(self):
        world, operation = self._world, self._operation
        if operation.optional:  # A crowd's backups push more of the old ones out of the rule.
            operation.optional = set(sorted(world.made.keys() | judge.reported_backups(world))[:-2])
        self._lost_files, self._lost_backups = set(), set(operation.optional)
        self.facts["recovery"] = "alone"
        if self._fault.spoils == "settings":
            self._meet_the_damaged_settings()
        if self._fault.spoils in ("segment", "index"):
            self._find_and_repair()
        elif operation.loses_data:
            self._lost_files = {(min(world.made), b"draft")}
        if self._lost_files or self._lost_backups - operation.optional:
            self.facts["recovery"] = "named"
        if self._fault.spoils in ("segment", "index") and self.facts["recovery"] == "named":
            world.haypile(*operation.arguments, codes=(0, 1))
        else:
            operation.finish()
            operation.check_result()
        if operation.optional:
            operation.stop_pruning()
        (run,) = world.haypile("backup", "--json").json
        self._newest = run["backup"]

    def _meet_the_damaged_settings(self):
        """Damage in the history shows only once it is read, and costs that one try."""
        for arguments in (["status"], ["set", PLAN]):
            ended = self._world.haypile(*arguments, codes=None)
            assert ended.code < 2 or "spare copy" in ended.err, ended

    def _find_and_repair(self):
        """Whatever stock Borg cannot restore, a check has to name."""
        world = self._world
        (checked,) = world.haypile("verify", PLAN, "--full", "--json", codes=(0, 1)).json
        self._take_names(damage := checked["damage"])
        if not (damage and {"commit", "manifest"} & set(damage["parts"])):
            self._check_backups(judge.Stock(world, PASSWORD), may_be_unchanged=True)
        if damage:
            self.facts["recovery"] = "repaired"
            arguments = ("verify", PLAN, "--repair", "--yes", "--full", "--json")
            ended = world.haypile(*arguments, codes=(0, 1))
            self._lost_files, self._lost_backups = set(), set(self._operation.optional)
            self._take_names(ended.json[0]["damage"])
            if not self._operation.loses_data or damage["backups"]:
                self._lost_backups |= {b["name"] for b in damage["backups"] if b["unreadable"]}

    def _take_names(self, damage):
        for file in damage["files"] if damage else ():
            path = os.fsencode(os.path.relpath(file["path"], self._world.source))
            self._lost_files |= {(backup, path) for backup in file["backups"]}
        self._lost_backups |= {
            b["name"] for b in (damage or {}).get("backups", ()) if b["unreadable"]
        }

    def _judge(self):
        world = self._world
        stock = judge.Stock(world, PASSWORD)
        code, output = stock.run("check", "--verify-data")
        assert code == 0, f"stock Borg's check fails: {output}"
        whole = self._check_backups(stock)
        assert self._newest in whole, "the next backup is not whole"
        name = self._rng.choice(sorted(whole))
        shutil.rmtree(target := world.scratch / "restored", ignore_errors=True)
        world.haypile("restore", PLAN, "--at", name, "--to", target)
        judge.compare(snapshot(target / "source"), whole[name], f"Haypile's restore of {name}")

    def _check_backups(self, stock, may_be_unchanged=False):
        """Returns those that are whole, with what they hold."""
        world, whole = self._world, {}
        present = stock.backups()
        lost = (world.made.keys() | judge.reported_backups(world)) - present - self._lost_backups
        assert not lost, f"finished backups are gone: {lost}"
        for name in present - (self._lost_backups - self._operation.optional):
            original = world.made.get(name, world.today)
            expected = self._operation.expected(original)
            excused = {path for backup, path in self._lost_files if backup == name}
            is_fine, found = stock.extract(name)
            if not is_fine and excused:
                continue  # Stock Borg stops at the first damaged chunk.
            if not (may_be_unchanged and found.keys() == original.keys()):
                judge.compare(found, expected, name, excused)
            else:
                judge.compare(found, original, name, excused)
            if not excused:
                whole[name] = expected
        return whole
