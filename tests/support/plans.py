"""Drives one plan through the service, and asks stock Borg what it has stored."""

import contextlib
import os
import tempfile
import time
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import borg.logger
import msgpack
import pytest
from borg.archive import Archive
from borg.crypto.key import Passphrase
from borg.hashindex import ChunkIndex
from borg.helpers import Manifest
from borg.repository import Repository

from app.catalog import items
from app.desktop.folders import Folders
from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError
from app.domain.location import Folder
from app.domain.plan import Selection, Settings
from app.domain.restore import Existing, Pick, RestoreRequest
from app.domain.run import BackupOptions, Outcome
from app.domain.schedule import Retention
from app.jobs.tasks import BackUp, RepoSpec, SourceScope
from tests.support import PASSWORD, stock
from tests.support.trees import snapshot
from tests.support.waiting import TIMEOUT, wait_for

KEEP_ONE = Retention(within_hours=0, last=1, daily=0, weekly=0, monthly=0)
SETTLING_SECONDS = 0.03
"""Users' backups trust a file after two seconds. Our file systems have finer clocks."""
_CLOCK_TICK_SECONDS = 0.02
_SELECTION_FIELDS = {field.name for field in fields(Selection)}


class PlanDriver:
    """One plan at one destination. `create`, `of` or `connect` gives it its plan."""

    def __init__(self, service, repository, source=None):
        self.service, self.repository, self.source = service, repository, source
        self.scratch = repository.parent
        self.folders = Folders.from_environment()
        self.plan = self.id = None
        self.newest = None
        """The name of the last backup that this driver made."""

    # The plan

    def create(self, *sources, name="Home", encrypt=True, threads=2, **options):
        """`options` are fields of `Settings` or of `Selection`."""
        self.source = self.source or sources[0]
        chosen = {key: options.pop(key) for key in _SELECTION_FIELDS & options.keys()}
        selection = Selection(tuple(map(os.fsencode, sources or [self.source])), **chosen)
        settings = Settings(name, selection, threads=threads, **options)
        self.plan = self.service.plans.create(
            settings, [bytes(self.repository)], None, PasswordStorage.NOWHERE, encrypt
        )
        self.id = self.plan.destinations[0].repository_id
        self.repository = _folder_of(self.plan)  # A folder in use gets a subfolder.
        return self

    @classmethod
    def of(cls, service, plan, source=None):
        """For a plan that exists, at its first destination."""
        driver = cls(service, _folder_of(plan), source)
        driver.plan, driver.id = plan, plan.destinations[0].repository_id
        return driver

    @classmethod
    def connect(cls, service, folder, password=None):
        """Recovers the plan from its repository, as a new computer does."""
        (plan,) = service.recovery.connect(bytes(folder), password, PasswordStorage.NOWHERE)
        driver = cls.of(service, plan)
        driver.refresh()
        return driver

    def with_fixed_chunks(self):
        """Call before any backup. Each key cuts files elsewhere, which sizes the segments."""
        borg.logger.configured = True
        with Repository(str(self.repository), exclusive=True) as repository:
            _, key = Manifest.load(repository, Manifest.NO_OPERATION_CHECK)
            key.chunk_seed = 1
            key.save(key.target, Passphrase(PASSWORD))
        return self

    def change(self, **settings):
        self.plan = self.service.plans.edit(self.plan.id, lambda old: replace(old, **settings))

    def select(self, **selection):
        self.change(selection=replace(self.plan.settings.selection, **selection))

    # Backing up

    def start_backup(self, **options):
        options = BackupOptions(**{"settling_seconds": SETTLING_SECONDS} | options)
        (job,) = self.service.backups.start(self.plan, options)
        return job

    def finish(self, job, outcome=Outcome.SUCCEEDED):
        details = job.wait(TIMEOUT)
        assert details.run.outcome is outcome, details
        self.newest = details.run.backup_name or self.newest
        return details

    def back_up(self, outcome=Outcome.SUCCEEDED, **options):
        """Returns the details of the run."""
        return self.finish(self.start_backup(**options), outcome)

    def add_backup(self, outcome=Outcome.SUCCEEDED):
        """Backs up, and returns the new backup as the catalog lists it."""
        name = self.back_up(outcome).run.backup_name
        return self.view().at(name)

    def task(self, **changes):
        """What the engine would be sent for a backup."""
        plan, folder = self.plan, bytes(self.repository)
        encrypted = plan.destinations[0].encrypted
        repo = RepoSpec(
            Folder(folder), self.id, encrypted, self.folders, PASSWORD, local_key=self.local.key
        )
        scope = SourceScope(plan.settings.selection, self.folders, (folder,))
        now = self.service.now()
        return BackUp(repo, scope, plan.id, plan.settings, now, BackupOptions(), **changes)

    # Browsing and restoring

    @property
    def local(self):
        """The files that this computer keeps about the repository."""
        return self.service._catalogs.local_files(self.plan.at(self.id))

    def view(self):
        return self.service.browse.view(self.plan, self.id)

    def refresh(self):
        self.service.browse.refresh(self.plan, self.id).wait(TIMEOUT)

    def names(self):
        return [backup.name for backup in self.view().backups()]

    def read(self, entry, limit=1000):
        return self.service.browse.read(self.plan, self.id, entry, limit).wait(TIMEOUT)

    def request(self, *paths, to, backup=None, existing=Existing.KEEP_BOTH, **options):
        """`to=None` is in place. With no paths, everything is picked."""
        backup = backup or self.view().at(None)
        picks = tuple(Pick(backup, os.fsencode(path)) for path in paths) or (Pick(backup),)
        return RestoreRequest(picks, to and os.fsencode(to), existing, **options)

    def preview(self, *paths, **options):
        return self.service.restores.preview(self.plan, self.id, self.request(*paths, **options))

    def start_restore(self, *paths, **options):
        return self.service.restores.start(self.plan, self.id, self.request(*paths, **options))

    def restore(self, *paths, outcome=Outcome.SUCCEEDED, **options):
        result = self.start_restore(*paths, **options).wait(TIMEOUT)
        assert result.details.run.outcome is outcome, result
        return result

    def undo(self, outcome=Outcome.SUCCEEDED):
        undoing = self.service.undoing
        result = undoing.start(undoing.last()).wait(TIMEOUT)
        assert result.details.run.outcome is outcome, result
        return result

    # What stock Borg finds

    def borg(self, *arguments, **options):
        return stock.borg(self.repository, *arguments, **options)

    def archives(self):
        with self._opened() as (_, _, manifest):
            return sorted(manifest.archives)

    def items(self, archive=None):
        """The archive's items as Borg's library reads them, part items included."""
        with self._opened() as opened:
            archive = Archive(*opened, archive or self.newest)
            stream = msgpack.Unpacker(raw=True, strict_map_key=False)
            stream.feed(b"".join(archive.pipeline.fetch_many(archive.metadata.items)))
            return list(stream)

    def item(self, path):
        (item,) = (item for item in self.items() if item[b"path"] == os.fsencode(path)[1:])
        return item

    def stored(self, below=None):
        """The newest backup's paths, relative to a folder. One stored twice shows twice."""
        top = os.fsencode(below or self.source)
        paths = (os.path.relpath(b"/" + item[b"path"], top) for item in self.items())
        return sorted(os.fsdecode(path) for path in paths if path != b".")

    def extract(self, *patterns, archive=None, program=stock.BORG_1_4):
        """Returns where the source arrived."""
        into = Path(tempfile.mkdtemp(dir=self.scratch))
        name = f"::{archive or self.newest}"
        self.borg("extract", "--sparse", *patterns, name, cwd=into, program=program)
        return into / self.source.relative_to("/")

    def assert_restores(self, program=stock.BORG_1_4):
        assert snapshot(self.extract(program=program)) == snapshot(self.source)

    def assert_sound(self):
        """Stock Borg finds no damage and no orphan, and counts the references as we did."""
        self.borg("check", "--verify-data")
        with tempfile.TemporaryDirectory(dir=self.scratch) as base:
            self.borg("info", base=base)
            rebuilt = _reference_counts(Path(base, ".cache/borg", self.id))
        assert rebuilt
        assert _reference_counts(self.folders.borg_cache / self.id) == rebuilt

    @contextlib.contextmanager
    def _opened(self):
        borg.logger.configured = True
        with Repository(str(self.repository), lock=False) as repository:
            manifest, key = Manifest.load(repository, Manifest.NO_OPERATION_CHECK)
            yield repository, key, manifest


def _reference_counts(cache):
    # Borg goes back to this snapshot when a transaction was left unfinished.
    cache = cache / "txn.active" if (cache / "txn.active").exists() else cache
    return {key: tuple(entry) for key, entry in ChunkIndex.read(str(cache / "chunks")).iteritems()}


def _folder_of(plan):
    return Path(os.fsdecode(plan.destinations[0].address))


def delete_backups(service, plan, repository_id, names):
    """As when they are ticked on the Storage page, but without measuring first."""
    work = partial(service.pruning.delete_chosen, names=names)
    return service.pruning.submit(plan, plan.at(repository_id), work)


def let_settle(seconds=SETTLING_SECONDS):
    """Waits until the files written so far are old enough for a backup to trust their times."""
    old_enough = time.time() + seconds + _CLOCK_TICK_SECONDS
    wait_for(lambda: time.time() > old_enough)


@contextlib.contextmanager
def refused(reason):
    """Expects a HaypileError with this reason."""
    with pytest.raises(HaypileError) as caught:
        yield caught
    assert caught.value.reason is reason, caught.value.problem


def first_chunk(view, path):
    """The id of the file's first chunk in the latest backup."""
    with view.reading() as reader:
        return items.chunks_of(reader.item(view.at(None).id, bytes(path))[3])[0][0]


def noted(result, kind):
    """The paths that a restore has notes of this kind about."""
    return sorted(note.path for note in result.details.notes if note.kind is kind)


def notes_of(details):
    return [(note.kind, Path(os.fsdecode(note.path))) for note in details.notes]
