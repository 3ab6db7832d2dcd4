"""One plan with its repository, and the questions that the tests ask of them."""

import contextlib
import ctypes
import os
import random
import struct
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import borg.logger
import msgpack
import psutil
from borg.archive import Archive
from borg.hashindex import ChunkIndex
from borg.helpers import Manifest
from borg.repository import Repository

from app.desktop.folders import Folders
from app.domain.destination import PasswordStorage
from app.domain.location import Folder
from app.domain.plan import Selection, Settings
from app.domain.run import BackupOptions, Outcome
from app.jobs.tasks import BackUp, RepoSpec, SourceScope
from tests.support import PASSWORD, stock
from tests.support.endless import make_endless
from tests.support.local_files import local_files
from tests.support.trees import snapshot

MIB = 1 << 20
ENDLESS_HEAD = 12 * MIB


class Rig:
    def __init__(self, service, source, scratch):
        self.service, self.source, self.scratch = service, source, scratch
        self.repository = scratch / "repository"
        self.folders = Folders.from_environment()
        self.newest = None

    def create(self, *sources, encrypt=True, threads=2, compression="auto", **selection):
        sources = tuple(map(os.fsencode, sources or [self.source]))
        settings = Settings(
            "Home", Selection(sources, **selection), compression=compression, threads=threads
        )
        self.plan = self.service.plans.create(
            settings, [os.fsencode(self.repository)], None, PasswordStorage.NOWHERE, encrypt
        )
        self.id = self.plan.destinations[0].repository_id

    def change(self, **settings):
        self.plan = self.service.plans.edit(self.plan.id, lambda old: replace(old, **settings))

    def select(self, **selection):
        self.change(selection=replace(self.plan.settings.selection, **selection))

    def start(self, **options):
        (job,) = self.service.backups.start(self.plan, BackupOptions(**options))
        return job

    def back_up(self, expected=Outcome.SUCCEEDED, **options):
        return self.finish(self.start(**options), expected)

    def finish(self, job, expected=Outcome.SUCCEEDED):
        details = job.wait()
        assert details.run.outcome is expected, details
        self.newest = details.run.backup_name or self.newest
        return details

    def task(self, **fields):
        plan, folder = self.plan, os.fsencode(self.repository)
        repo = RepoSpec(
            Folder(folder),
            self.id,
            plan.destinations[0].encrypted,
            self.folders,
            PASSWORD,
            local_key=self.local.key,
        )
        scope = SourceScope(plan.settings.selection, self.folders, (folder,))
        now = self.service.now()
        return BackUp(repo, scope, plan.id, plan.settings, now, BackupOptions(), **fields)

    @property
    def local(self):
        return local_files(self.service, self.plan)

    def view(self):
        return self.service.browse.view(self.plan, self.id)

    def borg(self, *arguments, **options):
        return stock.borg(self.repository, *arguments, **options)

    def archives(self):
        with self._opened() as (_, _, manifest):
            return sorted(manifest.archives)

    def items(self, archive=None):
        """As Borg's library reads them, part items included."""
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


def fill(folder, *paths):
    """Small files that hold their own names."""
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(os.fsencode(path))


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def notes_of(details):
    return [(note.kind, Path(os.fsdecode(note.path))) for note in details.notes]


def let_settle():
    """Until what has been written so far is old enough to be trusted as unchanged."""
    time.sleep(BackupOptions().settling_seconds + 0.05)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Endless:
    """A sparse file that keeps a backup busy until it is cut short."""

    def __init__(self, path):
        self.path = path
        path.write_bytes(noise(ENDLESS_HEAD, seed=99))
        make_endless(path, ENDLESS_HEAD)

    def is_reached_by(self, progress):
        return progress.path == os.fsencode(self.path) and progress.bytes_done > ENDLESS_HEAD

    def wait_for(self, job):
        wait_until(lambda: self.is_reached_by(job.activity.progress))

    def cut(self):
        os.utime(self.path)  # Truncating moves the ctime last, after a reader may have ended.
        os.truncate(self.path, ENDLESS_HEAD)


def engine_process():
    children = psutil.Process().children()
    (child,) = (c for c in children if c.status() != "zombie" and "--engine" in c.cmdline())
    return child


@contextlib.contextmanager
def watching_opens(folder):
    """Gives a set that afterwards holds the files in the folder that any process opened."""
    in_open, in_folder, header = 0x20, 0x40000000, struct.Struct("iIII")
    libc = ctypes.CDLL(None)
    opened = set()
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), os.fsencode(folder), in_open) > 0
        yield opened
        data, at = events.read(1 << 20) or b"", 0
    while at < len(data):
        _, mask, _, length = header.unpack_from(data, at)
        at += header.size + length
        if not mask & in_folder:
            opened.add(data[at - length : at].rstrip(b"\0").decode())


@contextlib.contextmanager
def small_disk(folder, megabytes=8):
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", f"-osize={megabytes}m", "none", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", "--quiet", folder], check=False)
