"""Two computers and a cloud, with what trials start from. Made once, and copied for each."""

import contextlib
import os
import pickle
import random
import shutil
import time
from dataclasses import dataclass, field
from datetime import timedelta
from types import SimpleNamespace

import borg.crypto.key

from app.catalog import local_files
from app.domain.damage import Damage
from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError
from app.domain.plan import Selection, Settings
from app.domain.run import BackupOptions, Outcome
from app.engine.repository.cloud import gaps, lease, storage
from app.operations.backup import reconnect
from app.service import Service
from tests.faults import disks, processes
from tests.faults.cloud.remote import Remote
from tests.faults.computer import PASSWORD, PRIVATE, isolate
from tests.faults.front_end import FrontEnd
from tests.faults.processes import Reaper
from tests.support.clouds import S3, WebDav
from tests.support.files import write
from tests.support.plans import SETTLING_SECONDS, delete_backups, let_settle
from tests.support.trees import snapshot

SERVERS = {"webdav": WebDav, "s3": S3}
FIRST, SECOND = "first", "second"
"""The home folders. The second computer has recovered the plan, and will take it over."""
EMPTY, CREATED, IN_USE = "empty", "created", "in-use"
DIARY_BYTES, PHOTO_BYTES = 20_000, 35_000
"""No other file has about these sizes, so their chunks can be found without the key."""
_SEGMENT_BYTES = 100_000
_KEY_ROUNDS, _SHARE_OF_PAUSES = 1000, 0.02


@dataclass
class Report:
    """What Haypile has told its user."""

    problems: list = field(default_factory=list)
    backups: list = field(default_factory=list)
    damage: Damage = field(default_factory=Damage)
    has_ended: bool = False

    @property
    def has_succeeded(self):
        return self.has_ended and not self.problems


class User:
    """Works with the service, in the process of a front end."""

    def __init__(self, service, computers):
        self.service, self.computers, self.report = service, computers, Report()

    plan = property(lambda self: self.service.plans.all()[0])
    id = property(lambda self: self.plan.destinations[0].repository_id)

    def add(self):
        settings = Settings("Home", Selection((bytes(self.computers.source),)), threads=1)
        places = [self.computers.remote.place()]
        self.service.plans.create(
            settings, places, PASSWORD, PasswordStorage.FILE, True, _SEGMENT_BYTES
        )

    def recover(self):
        if not self.service.plans.all():
            place = self.computers.remote.place()
            self.service.recovery.connect(place, PASSWORD, PasswordStorage.FILE)
        self.service.recovery.take_over(self.plan.id)

    def back_up(self):
        options = BackupOptions(settling_seconds=SETTLING_SECONDS)
        (job,) = self.service.backups.start(self.plan, options)
        if (details := job.wait()).run.outcome is Outcome.SUCCEEDED:
            self.report.backups.append(details.run.backup_name)
        self.require_success(details)

    def delete(self, name):
        self.require_success(delete_backups(self.service, self.plan, self.id, [name]).wait())

    def erase(self):
        paths = [bytes(self.computers.source / PRIVATE)]
        (job,) = self.service.erasing.start(self.plan, paths, exclude=True)
        self.require_none(job.wait().problem)

    def require_success(self, details):
        self.require_none(details.run.problem)
        assert details.run.outcome is Outcome.SUCCEEDED, details

    def require_none(self, problem):
        if problem:
            raise HaypileError.of(problem)


class Computers:
    upgraded = False

    def __init__(self, root, kind):
        disks.in_memory(root, "300m")
        self.root, self.reaper = root, Reaper()
        self.source, self.scratch, self.outputs = (root / n for n in ("source", "scratch", "out"))
        self.slept = self.scratch / "slept"
        """Once this file exists, an hour has passed."""
        self._homes, self._templates = root / "homes", {}
        self.first_backups = {}
        """What each of the first backups holds, by name."""
        self._clear()
        server = SERVERS[kind](root / "server").__enter__()  # It ends with the suite's namespace.
        processes.DAEMONS.add(server.process.pid)
        self.remote = Remote(server).__enter__()
        self._make_templates()

    def reset(self, template):
        self.reaper.end_all()
        self._clear()
        self.put_back_homes(template)
        self.remote.reset(self._templates[template])

    def put_back_homes(self, template):
        shutil.rmtree(self._homes)
        shutil.copytree(self.root / template, self._homes)

    def home(self, name=FIRST):
        return self._homes / name

    def start(self, work, home=FIRST, stop_point=None, first=lambda: None):
        """`work` is given a `User`."""

        def main():
            with contextlib.closing(Service(interactive=False)) as service:
                report = (user := User(service, self)).report
                try:
                    work(user)
                except HaypileError as error:
                    report.problems.append(error.problem)
                if service.plans.all():
                    report.damage = service._context.store.state.damage(user.id).get()
                report.has_ended = True
                (self.scratch / f"report-{os.getpid()}").write_bytes(pickle.dumps(report))

        return FrontEnd(self, main, stop_point, first=lambda: (self._enter(home), first()))

    def report_of(self, front_end):
        ended = front_end.wait()
        assert ended.code <= 0, ended.err
        path = self.scratch / f"report-{front_end.process_id}"
        return pickle.loads(path.read_bytes()) if ended.code == 0 else Report()

    def run(self, work, home=FIRST):
        report = self.report_of(self.start(work, home))
        self.reaper.wait_for_all()
        assert report.has_succeeded, f"it fails without a fault: {report.problems}"
        return report

    def recent_output(self):
        return [*map(str, self.remote.requests[-60:])]

    def _clear(self):
        for folder in (self.scratch, self.outputs, self._homes):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()

    def _enter(self, name):
        """Keys open sooner, pauses are shorter, and the clock of leases can be moved."""
        (run := self.scratch / f"run-{name}").mkdir(0o700, exist_ok=True)
        self.home(name).mkdir(exist_ok=True)
        isolate(self.home(name), run, self.scratch)
        borg.crypto.key.PBKDF2_ITERATIONS = local_files._ITERATIONS = _KEY_ROUNDS
        reconnect.RETRY_DELAYS = ()
        hurried = {"sleep": lambda seconds: time.sleep(seconds * _SHARE_OF_PAUSES)}
        storage.time = lease.time = SimpleNamespace(**vars(time) | hurried)
        now = lease._now
        lease._now = lambda: now() + 3600 * self.slept.exists()
        if self.slept.exists():
            is_dead = lease.Lease._is_dead
            lease.Lease._is_dead = lambda *how: is_dead(*how[:-1], how[-1] + timedelta(hours=1))

    def _make_templates(self):
        rng = random.Random(0)

        def add(sizes):
            write(self.source, {name: rng.randbytes(size) for name, size in sizes.items()})
            let_settle()

        def back_up():
            (name,) = self.run(User.back_up).backups
            self.first_backups[name] = snapshot(self.source)

        # Without the first backup, some segments are half unused, and one is worth compacting for.
        old = {"film": 1_100_000, **{f"mixed/{n}-old": 60_000 for n in range(2)}}
        kept = {f"mixed/{n}-kept": 28_000 for n in range(2)}
        add({"draft": 90_000})
        self._keep(EMPTY)
        self.run(User.add)
        self._keep(CREATED)
        (draft,) = self.run(User.back_up).backups
        (self.source / "draft").unlink()
        add(old | kept | {f"{PRIVATE}/diary": DIARY_BYTES, "photo": PHOTO_BYTES})
        add({f"notes/{n}": 100 * n for n in range(20)})
        back_up()
        # With a gap comes an index. Compacting drops only the deletions that an index knows of.
        self.remote.reset(self.remote.download() | {gaps.DUE: b""})
        self.run(lambda user: user.delete(draft))
        for name in old:
            (self.source / name).unlink()
        back_up()
        self.run(User.recover, SECOND)
        self._keep(IN_USE)
        add({f"new/{n}": 70_000 for n in range(3)})
        self.current_files = snapshot(self.source)

    def _keep(self, template):
        shutil.copytree(self._homes, self.root / template)
        self._templates[template] = self.remote.download()
