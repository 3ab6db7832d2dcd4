"""A year of sleeps, clock changes, failures and absent drives, through the pure rules.

The checks use only what a user could observe, and none of the rules' own arithmetic.
"""

import random
from collections import Counter
from dataclasses import replace
from datetime import time, timedelta

import pytest

from app.domain.due import RUNS_NEEDED, next_run, obstacle
from app.domain.errors import Reason
from app.domain.health import assess, standing_problem
from app.domain.retention import RetentionInput, judge
from app.domain.run import Outcome
from app.domain.schedule import Frequency, Retention, Schedule, StartConditions
from app.domain.status import DestinationStatus, Health
from tests.support.timeline import (
    BERLIN,
    DAY,
    DISK,
    HOUR,
    MINUTE,
    berlin,
    make_backup,
    make_plan,
    make_run,
)

START = berlin("2025-01-01 00:00")
FILE = b"/home/diary"
LAST_TWO = Retention(within_hours=0, last=2, daily=0, weekly=0, monthly=0)
# With each schedule, the longest time between two regular backups, an extra hour included.
PLANS = [
    (Schedule(), Retention(), HOUR),
    (Schedule(hours=5, needs_mains=True), LAST_TWO, 5 * HOUR),
    (Schedule(Frequency.DAILY, at=time(2, 30)), Retention(), 25 * HOUR),
    (Schedule(Frequency.DAILY, at=time(18), needs_mains=True), LAST_TWO, 25 * HOUR),
    (Schedule(Frequency.WEEKLY, weekday=6), Retention(monthly=3), 7 * DAY + HOUR),
    (Schedule(Frequency.MONTHLY, day_of_month=31), LAST_TWO, 31 * DAY + HOUR),
]
# How often each spell begins, in days, and how many hours it lasts at most.
SPELLS = {
    "asleep": (1, 30),
    "away": (90, 24 * 20),
    "unplugged": (12, 24 * 6),
    "battery": (3, 8),
    "failing": (20, 48),
    "source missing": (40, 72),
    "unreadable": (30, 24 * 10),
}


class Year:
    def __init__(self, seed, schedule, retention, longest):
        self.dice = random.Random(seed)
        self.plan = make_plan(schedule, START)
        self.retention, self.longest = retention, longest
        self.real, self.clock_error = START, timedelta()
        self.spells = dict.fromkeys(SPELLS, START)
        self.attempts, self.backups, self.pinned = [], [], []
        self.last_backup = self.last_complete = self.last_with_file = None
        self.seen = Counter()

    @property
    def now(self):
        return self.real + self.clock_error

    def during(self, spell):
        return self.real < self.spells[spell]

    def pass_time(self):
        step = self.dice.randint(1, 90) * MINUTE
        self.real += step
        for spell, (days, hours) in SPELLS.items():
            if self.dice.random() < step / (days * DAY):
                self.spells[spell] = self.real + self.dice.uniform(0, hours) * HOUR
        self.real = max(self.real, self.spells["asleep"], self.spells["away"])
        if self.dice.random() < step / (10 * DAY):
            wrong = self.dice.choice([10 * MINUTE, 2 * HOUR, 3 * DAY, 365 * DAY])
            self.clock_error = (
                timedelta() if self.clock_error else self.dice.choice([-1, 1]) * wrong
            )
            self.seen["clock change"] += 1

    def tick(self):
        due = self.due()
        around = StartConditions(not self.during("unplugged"), on_battery=self.during("battery"))
        waiting = obstacle(self.plan.settings.schedule, DISK, around) if due == self.now else None
        self.check_nothing_is_put_off(due)
        self.check_health(due, waiting)
        if waiting:
            self.seen["waiting"] += 1
        elif due == self.now:
            assert not self.during("unplugged")
            self.back_up()

    def due(self):
        return next_run(self.plan, self.last_backup, self.attempts, self.now, BERLIN)

    def back_up(self):
        luck = self.dice.random()
        if self.during("failing"):
            run = make_run(self.now, Outcome.FAILED, Reason.DESTINATION_FAILING)
        elif luck < 0.06:
            run = make_run(self.now, Outcome.CANCELLED if luck < 0.02 else Outcome.INTERRUPTED)
        else:
            run = self.store_backup()
        self.attempts = [run, *self.attempts[: RUNS_NEEDED - 1]]
        self.seen[run.outcome] += 1
        if run.outcome is not Outcome.INTERRUPTED:
            assert self.due() > self.now, "one run settles everything that was missed"

    def store_backup(self):
        missing, skipped = self.during("source missing"), self.during("unreadable")
        backup = make_backup(self.now, complete=not missing, gaps=[FILE] * (skipped or missing))
        self.backups.append(backup)
        outcome = Outcome.INCOMPLETE if missing or skipped else Outcome.SUCCEEDED
        run = make_run(self.now, outcome, missing_sources=int(missing), shortfalls=int(skipped))
        if not missing:
            self.last_backup, self.last_complete = run, backup
        if not backup.gaps:
            self.last_with_file = backup
        if self.dice.random() < 0.005:
            self.pinned.append(backup.name)
        self.prune(backup)
        return run

    def prune(self, made):
        names = [backup.name for backup in reversed(self.backups)]
        driver = RetentionInput(
            self.backups, lambda backup, path: backup.covers(path), self.pinned, names
        )
        verdicts = judge(driver, self.retention, self.now, BERLIN)
        gone = {verdict.backup.name for verdict in verdicts if not verdict.stays}
        complete = [backup for backup in self.backups if backup.complete]
        newest = max(complete, key=lambda backup: backup.time, default=None)
        precious = (made, newest, self.last_complete, self.last_with_file)
        assert gone.isdisjoint(backup.name for backup in precious if backup)
        assert gone.isdisjoint(self.pinned)
        assert made.complete or not gone
        self.backups = [backup for backup in self.backups if backup.name not in gone]
        self.seen["pruned"] += len(gone)

    def check_nothing_is_put_off(self, due):
        assert due >= self.now
        last = self.attempts[0] if self.attempts else None
        if last is None or last.started > self.now + 5 * MINUTE:
            assert due == self.now
        elif last.outcome in (Outcome.FAILED, Outcome.INTERRUPTED):
            assert due <= max(self.now, last.started + HOUR)
        elif last.counts_as_backup:
            assert due <= max(self.now, last.started + self.longest)
        else:
            regular = self.last_backup.started + self.longest if self.last_backup else self.now
            assert due <= max(self.now, regular, last.started + DAY)

    def check_health(self, due, waiting):
        place = DestinationStatus(DISK, last_backup=self.last_backup, next_run=due)
        place = replace(place, waiting=waiting, problem=standing_problem(self.attempts))
        status = assess(self.plan, [place], self.now)
        age = abs(self.now - (self.last_backup.started if self.last_backup else START))
        if age > self.longest + 3 * DAY:
            assert status.overdue
            assert status.health is Health.ATTENTION
        elif age <= self.longest:
            assert not status.overdue


@pytest.mark.parametrize("seed", range(8))
def test_every_due_backup_runs_and_the_newest_is_never_pruned(seed):
    year = Year(seed, *PLANS[seed % len(PLANS)])
    while year.real < START + 365 * DAY:
        year.pass_time()
        year.tick()
    assert all(year.seen[what] for what in ("clock change", "waiting", "pruned", Outcome.SUCCEEDED))
    assert len(year.backups) < 250
