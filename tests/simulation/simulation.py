"""Simulates months of using Haypile on a busy desktop, and checks these rules throughout.

1. A run that says "backed up" restores what was there, and is the latest.
2. A restore leaves every current byte reachable, in place or in the trash.
3. A deleted document is there for 30 days.
4. Ordinary work raises no alarm.
5. The state on the computer levels off, and names no document.
"""

import contextlib
import os
import random
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from app.domain.restore import Existing, Pick, RestoreRequest
from app.domain.run import BackupOptions, NoteKind, Outcome
from app.domain.status import Cause, Health
from app.service import Service
from tests.simulation.desktop import DATABASES, MARK, Desktop, digest
from tests.support import stock
from tests.support.files import contents
from tests.support.plans import PlanDriver
from tests.support.programs import commits, visits

WORK = {
    **{"create": 170, "edit": 220, "delete": 140, "move": 70, "change_a_folder": 20, "commit": 80},
    **{"repack": 15, "build": 20, "browse": 60, "plug_or_unplug": 40, "open_or_close_programs": 25},
}
BACKUPS = {"back_up": 85, "end_the_day": 25, "restore": 12, "wrong_clock": 3, "new_computer": 0.7}
_OWN = (".cache", ".config", ".local/share/haypile", ".local/state")
_STATE_BYTES, _STATE_BYTES_FOR_A_BACKUP = 6_000_000, 100_000


@dataclass
class ExpectedBackup:
    home: Path
    documents: dict
    """Size and digest by path, of those on the disks that were there."""
    absent: set
    databases: dict
    commits: range


class Simulation(contextlib.ExitStack):
    def __init__(self, scratch, seed, set_home):
        super().__init__()
        self._scratch, self._random, self._set_home = scratch, random.Random(seed), set_home
        self.now = self.began = datetime(2030, 1, 7, 9, tzinfo=UTC)
        self._clock_error = timedelta()
        self.desktop = self.enter_context(Desktop(scratch, self._random))
        self.driver = PlanDriver(self._start(), scratch / "drive").create(self.desktop.home)
        self._expected, self._last_seen, self._deleted = {}, {}, {}
        self._paths_by_size = defaultdict(set)
        self.done, self.state_sizes, self._most_backups = Counter(), [], 0

    def run(self, operations):
        weights = WORK | BACKUPS
        self.do("back_up")
        for name in self._random.choices([*weights], [*weights.values()], k=operations):
            self.do(name)

    def do(self, name):
        self.now += timedelta(minutes=self._random.randrange(1, 15))
        self.done[name] += 1
        getattr(self.desktop if name in WORK else self, name)()

    def finish(self):
        self._check_restore(self.driver.view().at(None))
        stock.borg(self.driver.repository, "check", "--verify-data")
        assert not [name for name, data in self._state().items() if MARK.encode() in data]

    def end_the_day(self):
        days = 3 if self.now.weekday() >= 4 else 1
        self.now = self.now.replace(hour=8) + timedelta(days=days)

    def wrong_clock(self):
        self._clock_error = timedelta(days=self._random.choice([-400, -35, 35, 400]))
        for name in ("back_up", "edit", "delete", "back_up"):
            self.do(name)
        self._clock_error = timedelta()

    def back_up(self):
        desktop, driver, service = self.desktop, self.driver, self.driver.service
        documents = {path: (path.stat().st_size, digest(path)) for path in desktop.documents()}
        before = self._progress()
        with desktop.busy():
            details = service.backups.start(driver.plan, BackupOptions(scheduled=True))[0].wait()
        *databases, history = (
            range(a, b + 1) for a, b in zip(before, self._progress(), strict=True)
        )
        lacked = {(n.kind, n.path) for n in details.notes if n.kind.is_shortfall}
        assert lacked == {(NoteKind.MOUNT_ABSENT, bytes(p)) for p in desktop.absent()}, details
        assert details.run.outcome is (Outcome.INCOMPLETE if lacked else Outcome.SUCCEEDED), details
        status = service.status.of(driver.plan.id)
        is_overdue = lacked and status.cause is Cause.MOUNT_ABSENT
        assert status.health is Health.SAFE or is_overdue, status

        backups = driver.view().backups()
        assert backups[-1].name == details.run.backup_name
        by_name = dict(zip(DATABASES, databases, strict=True))
        self._expected[backups[-1].name] = ExpectedBackup(
            desktop.home, documents, desktop.absent(), by_name, history
        )
        self._expected = {each.name: self._expected[each.name] for each in backups}
        self._check_deleted(documents)
        if self._random.random() < 0.4:
            self._check_restore(self._random.choice([backups[-1], self._random.choice(backups)]))
        self.state_sizes.append(size := sum(map(len, self._state().values())))
        # A database uses its free pages again, but keeps the size that it once needed.
        self._most_backups = most = max(self._most_backups, len(backups))
        assert size < _STATE_BYTES + most * _STATE_BYTES_FOR_A_BACKUP, (size, most)

    def restore(self):
        """Restores in place, over whatever is there."""
        driver, desktop, home = self.driver, self.desktop, self.desktop.home
        backup = self._random.choice(driver.view().backups()[-10:])
        expected_backup = self._expected[backup.name]
        choices = [*expected_backup.documents][:3] + [
            expected_backup.home / name for name in ("project", *DATABASES)
        ]
        path = self._random.choice([None, bytes(self._random.choice(choices))])
        request = RestoreRequest((Pick(backup, path),), None, self._random.choice(list(Existing)))
        held, counts = self._user_data(), self._progress()
        details = driver.service.restores.start(driver.plan, driver.id, request).wait().details
        lacks = {note.kind for note in details.notes if note.kind.is_shortfall}
        assert not details.run.problem, details
        assert lacks <= {NoteKind.NEEDS_DISK, NoteKind.IN_USE}, details
        assert held <= self._user_data()
        assert not any(os.listdir(point) for point in desktop.absent() if point.exists())
        now = self._progress()
        assert now == counts or request.existing is Existing.REPLACE
        assert now[:-1] == counts[:-1] or not desktop.programs
        for copy in home.glob("project/.git (restored*"):
            assert commits(copy) in expected_backup.commits
            shutil.rmtree(copy)
        for name in DATABASES:
            copies = sorted((home / name).parent.glob(f"{Path(name).stem} (restored*"))
            assert all(visits(copy) in expected_backup.databases[name] for copy in copies[:1])
            for copy in copies:
                copy.unlink()
        for trash in (".local/share/Trash", *(f"{name}/.Trash-0" for name in desktop.devices)):
            shutil.rmtree(home / trash, ignore_errors=True)
        self.do("back_up")

    def new_computer(self):
        """The old computer is lost, but its extra disk and its vault's encrypted files are not."""
        self.do("back_up")
        desktop, old_home = self.desktop, self.desktop.home
        desktop.close_programs()
        self.driver.service.close()
        desktop.home = self._scratch / f"home {self.done['new_computer']}"
        desktop.plug_in_all()
        shutil.rmtree(old_home)
        self.driver = driver = PlanDriver.connect(self._start(), self._scratch / "drive")
        expected_backup = self._expected[driver.view().at(None).name]
        driver.restore(to=None)
        self._compare(expected_backup, desktop.home)
        driver.plan = driver.service.recovery.take_over(driver.plan.id)
        self._last_seen = {}
        self.do("back_up")

    def _start(self):
        self._set_home(self.desktop.home)
        service = Service(interactive=False, clock=self._tick)
        return self.enter_context(contextlib.closing(service))

    def _tick(self):
        self.now += timedelta(microseconds=1)
        return self.now + self._clock_error

    def _progress(self):
        """The last visit in each database, then the number of commits. Checks them all first."""
        home = self.desktop.home
        return [*(visits(home / name) for name in DATABASES), commits(home / "project/.git")]

    def _check_restore(self, backup):
        out = self._scratch / "out"
        driver, expected_backup = self.driver, self._expected[backup.name]
        request = RestoreRequest((Pick(backup, None),), bytes(out), Existing.KEEP_BOTH)
        details = driver.service.restores.start(driver.plan, driver.id, request).wait().details
        assert not details.run.problem, details
        lacks = {(note.kind, note.path) for note in details.notes if note.kind.is_shortfall}
        assert lacks <= {
            (NoteKind.NOT_IN_BACKUP, bytes(each)) for each in expected_backup.absent
        }, details
        self._compare(expected_backup, out / expected_backup.home.name)
        shutil.rmtree(out)

    def _compare(self, expected_backup, home):
        for path, (_, expected) in expected_backup.documents.items():
            assert digest(home / path.relative_to(expected_backup.home)) == expected, path
        for name, possible in expected_backup.databases.items():
            assert visits(home / name) in possible
        assert commits(home / "project/.git") in expected_backup.commits

    def _check_deleted(self, documents):
        away, sizes = self.desktop.absent(), {size for size, _ in documents.values()}
        for path, (size, _) in documents.items():
            self._paths_by_size[size].add(path)
            self._deleted.pop(path, None)
        for path, size in list(self._last_seen.items()):
            if path not in documents and away.isdisjoint(path.parents):
                del self._last_seen[path]
                if size not in sizes:  # Otherwise it was moved.
                    self._deleted[path] = size, self.now
        self._last_seen |= {path: size for path, (size, _) in documents.items()}
        self._deleted = {p: e for p, e in self._deleted.items() if self.now - e[1] < timedelta(30)}
        with self.driver.view().reading() as reader:
            for path, (size, when) in self._deleted.items():
                versions = (v for p in self._paths_by_size[size] for v in reader.versions(bytes(p)))
                assert any(each.size == size for each in versions), (path, when, self.now)

    def _user_data(self):
        found = contents(self.desktop.home).items()
        return {data for name, data in found if not name.startswith(_OWN) and "-shm" not in name}

    def _state(self):
        home = self.desktop.home
        return {(top, name): data for top in _OWN for name, data in contents(home / top).items()}
