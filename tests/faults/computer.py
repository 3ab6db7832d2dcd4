"""A computer with one plan and four backups on a drive. Made once, and copied for each trial."""

import os
import random
import shutil
import tempfile

import borg.logger
from borg.archive import Archive
from borg.helpers import Manifest
from borg.repository import Repository

from app.domain.run import BackupOptions
from tests.faults import disks
from tests.faults.front_end import FrontEnd
from tests.faults.processes import Reaper
from tests.faults.server import Server
from tests.support.files import write
from tests.support.plans import let_settle
from tests.support.trees import snapshot

PLAN = "home"
PASSWORD = "a password that must stay secret"
PRIVATE = "private-matters"
_BACKUPS = 4


def isolate(home, run, temporary):
    for name in list(os.environ):
        if name.startswith(("XDG_", "BORG_", "LC_")) or name.endswith("DISPLAY"):
            del os.environ[name]
    os.environ.update(
        HOME=str(home),
        XDG_RUNTIME_DIR=str(run),
        TMPDIR=str(temporary),
        LANG="C.UTF-8",
        LANGUAGE="en",
        QT_QPA_PLATFORM="offscreen",
        DBUS_SESSION_BUS_ADDRESS=f"unix:path={run}/no-bus",
        DBUS_SYSTEM_BUS_ADDRESS=f"unix:path={run}/no-bus",
    )
    tempfile.tempdir = None


class Computer:
    def __init__(self, root, has_server=False):
        """With a server, the drive is the server's."""
        disks.in_memory(root, "600m")
        self.root, self.reaper = root, Reaper()
        self.temporary = root / "temporary"
        self.source, self.home, self.target = root / "source", root / "home", root / "target"
        self.cache, self.data = self.home / ".cache", self.home / ".local/share"
        self.settings = self.data / "haypile/settings.db"
        self.scratch, self.outputs = root / "scratch", root / "outputs"
        self.drive = disks.Drive(root / "drive", root / "drive.img")
        self.repository = self.drive.folder / "backups"
        self.upgraded = False
        self.first_backups = {}
        """What each of the first backups holds, by name."""
        for folder in (self.cache, self.data, self.target, self.temporary):
            disks.in_memory(folder, "24m")
        self._template = root / "template"
        for folder in (self._template, self.scratch, self.outputs, root / "run"):
            folder.mkdir(mode=0o700)
        self._isolate()
        self.server = Server(root / "server") if has_server else None
        if self.server:
            self.server.start()
            self.server.introduce(self.home)
        self.drive.plug_in()
        self._make_backups()
        self.current_files = snapshot(self.source)
        self._read_chunk_ids()
        self.drive.eject()
        disks.run("cp", "-a", "--sparse=always", self.home, self.drive.image, self._template)

    def reset(self):
        self.reaper.end_all()
        self.drive.eject()
        self.drive.image.unlink()
        shutil.rmtree(self.repository, ignore_errors=True)  # Left by a trial that failed.
        self.upgraded = False
        self._isolate()
        folders = (
            self.home,
            self.target,
            self.scratch,
            self.outputs,
            self.temporary,
            self.root / "run",
        )
        removable = ("(", "-type", "d", "-empty", "-o", "!", "-type", "d", ")")
        no_mount = ("!", "-path", self.cache, "!", "-path", self.data)
        disks.run("find", *folders, "-mindepth", "1", *removable, *no_mount, "-delete")
        disks.run("cp", "-a", "--sparse=always", *self._template.iterdir(), self.root)
        self.drive.plug_in()

    def haypile(self, *arguments, codes=(0,), **options):
        ended = FrontEnd.of_command(self, arguments, **options).wait()
        self.reaper.wait_for_all()
        assert codes is None or ended.code in codes, f"{arguments[0]}: {ended}"
        return ended

    def recent_output(self):
        files = sorted(self.outputs.glob("*.[oe]??"), key=lambda path: int(path.stem))
        return [text[-3000:] for path in files if (text := path.read_text(errors="replace"))]

    def _isolate(self):
        isolate(self.home, self.root / "run", self.temporary)

    def _make_backups(self):
        rng = random.Random(0)
        write(self.source, {f"notes/{n % 3}/{n}": b"note %d. " % n * 9 * n for n in range(18)})
        write(self.source, {f"photos/{n}": rng.randbytes(300_000) for n in range(2)})
        os.link(self.source / "notes/1/1", self.source / "notes/link")
        (self.source / "shortcut").symlink_to("notes")
        place = self.server.address(self.repository) if self.server else self.repository
        places = ("--source", self.source, "--to", place, "--password-in", "file")
        options = ("--keep-all", "--parity", "10", "--threads", "2", "--every", "never")
        self.haypile("add", PLAN, *places, *options, password=PASSWORD)
        for number in range(_BACKUPS):
            self._edit(rng, number)
            if number == _BACKUPS - 1:
                # So that the next backup trusts what this one saw.
                let_settle(BackupOptions().settling_seconds)
            (run,) = self.haypile("backup", "--json").json
            self.first_backups[run["backup"]] = snapshot(self.source)
        for name in sorted(self.first_backups)[:2]:  # Leaves a file's name in the history.
            self.haypile("restore", PLAN, self.source / "draft", "--at", name, "--to", self.scratch)
        self._edit(rng, _BACKUPS)
        write(self.source, {f"new/{n}": rng.randbytes(40_000) for n in range(12)})

    def _edit(self, rng, number):
        changed = {"draft": 150_000, f"{PRIVATE}/diary": 20_000, f"inbox/{number}": 30_000}
        write(self.source, {name: rng.randbytes(size) for name, size in changed.items()})
        (self.source / f"notes/0/{3 * number}").unlink()

    def _read_chunk_ids(self):
        """This also derives the key once, so that no fork has to."""
        os.environ["BORG_PASSPHRASE"] = PASSWORD
        borg.logger.configured = True
        self.chunks, self.private_chunks = {}, set()
        """The ids of each file's oldest version, and a piece of each ciphertext to be erased."""
        with Repository(str(self.repository), lock=False) as repository:
            self.repository_id = repository.id_str
            manifest, key = Manifest.load(repository, Manifest.NO_OPERATION_CHECK)
            for name in self.first_backups:
                for item in Archive(repository, key, manifest, name).iter_items():
                    path = os.fsencode(os.path.relpath("/" + item.path, self.source))
                    ids = [chunk.id for chunk in item.get("chunks", [])]
                    self.chunks.setdefault(path, ids)
                    if PRIVATE in item.path:
                        self.private_chunks |= {repository.get(each)[-32:] for each in ids}
        del os.environ["BORG_PASSPHRASE"]
