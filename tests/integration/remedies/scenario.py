"""Plays a user who meets a problem, and keeps count of the reasons that ended in a good restore."""

import contextlib
import itertools
import sys
from pathlib import Path

from tests.support.files import noise, write
from tests.support.plans import refused
from tests.support.told import is_told
from tests.support.trees import snapshot

PLAN = "docs"
PROGRAM = str(Path(sys.executable).with_name("haypile"))
WITHOUT_PRIVILEGES = ("setpriv", "--bounding-set=-all", "--inh-caps=-all", PROGRAM)
"""File permissions bind this command, even for root."""


class Scenario:
    def __init__(self, haypile, source, scratch):
        self.run, self.source, self.scratch = haypile, source, scratch
        self.drive = scratch / "drive"
        self.met = set()
        self.followed = set()
        """The reasons that were met, and after which a restore was compared."""
        self._numbers = itertools.count()
        write(source, {"letters/dear.txt": b"Dear you", "photo.jpg": noise(50_000)})

    def adding(self, place=None, plan=PLAN):
        """The arguments that make a plan."""
        return "add", plan, "--source", self.source, "--to", place or self.drive

    def add(self, *options, place=None, plan=PLAN):
        self.run(*self.adding(place, plan), *options)

    def meet(self, reason, *arguments, code=2, run=None):
        """Runs a command that must tell of this reason."""
        result = (run or self.run)(*arguments, code=code)
        assert is_told(reason, result.text), f"{reason.name} is not in:\n{result.text}"
        self.met.add(reason)
        return result

    def meet_problem(self, reason, problem):
        """For a problem that the service hands to the window."""
        assert problem.reason is reason, problem
        self.met.add(reason)

    @contextlib.contextmanager
    def meeting(self, reason):
        """For a refusal that the service hands to the window."""
        with refused(reason):
            yield
        self.met.add(reason)

    def correct(self, command, mistakes):
        """`mistakes` maps each reason to the arguments that earn it, and to the corrected ones."""
        for reason, (wrong, right) in mistakes.items():
            self.meet(reason, *command, *wrong)
            self.run(*command, *right)

    def work(self):
        """Changes the source, so that no earlier backup can pass for the next one."""
        write(self.source, {"diary.txt": b"day %d" % next(self._numbers)})

    def back_up_and_compare(self, *options, plan=PLAN, run=None):
        self.work()
        (run or self.run)("backup", plan, *options)
        self.restore_and_compare(*options, plan=plan, run=run)

    def restore_and_compare(self, *options, plan=PLAN, run=None, to=None, expected=None):
        target = to or self.scratch / f"restored-{next(self._numbers)}"
        (run or self.run)("restore", plan, self.source, "--to", target, *options)
        self.compare(target / self.source.name, expected)

    def names(self, plan=PLAN, code=0):
        return [each["name"] for each in self.run("list", plan, "--json", code=code).json]

    def compare(self, restored, expected=None, metadata=True):
        assert snapshot(restored, metadata) == (expected or snapshot(self.source, metadata))
        self.followed |= self.met
