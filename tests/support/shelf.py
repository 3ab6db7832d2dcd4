"""One plan at one destination, in the few words that a test of restoring needs."""

import contextlib
import os
import subprocess
import time

import pytest

from app.catalog import items
from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError
from app.domain.plan import Selection, Settings
from app.domain.restore import Existing, Pick, RestoreRequest
from app.domain.run import Outcome
from app.domain.schedule import Retention
from app.service import Service
from tests.support import PASSWORD

PATIENCE = 200
KEEP_ONE = Retention(within_hours=0, last=1, daily=0, weekly=0, monthly=0)


class Shelf:
    def __init__(self, service, plan):
        self.service, self.plan = service, plan
        self.id = plan.destinations[0].repository_id
        self.folder = plan.destinations[0].address
        self.view = service.browse.view(plan, self.id)

    @classmethod
    def new(cls, service, folder, *sources, name="Home", encrypt=True, **settings):
        selection = Selection(sources=tuple(map(os.fsencode, sources)))
        chosen = Settings(name, selection, **settings)
        plan = service.plans.create(chosen, [bytes(folder)], None, PasswordStorage.NOWHERE, encrypt)
        return cls(service, plan)

    @classmethod
    def connected(cls, service, folder, password=None):
        (plan,) = service.recovery.connect(os.fsencode(folder), password, PasswordStorage.NOWHERE)
        shelf = cls(service, plan)
        shelf.refresh()
        return shelf

    def back_up(self, outcome=Outcome.SUCCEEDED):
        (job,) = self.service.backups.start(self.plan)
        details = job.wait(PATIENCE)
        assert details.run.outcome is outcome, details
        return self.view.at(details.run.backup_name)

    def refresh(self):
        self.service.browse.refresh(self.plan, self.id).wait(PATIENCE)

    def names(self):
        return [backup.name for backup in self.view.backups()]

    def request(self, *paths, to, backup=None, existing=Existing.KEEP_BOTH):
        """`to=None` is in place. With no paths, everything is picked."""
        backup = backup or self.view.at(None)
        picks = tuple(Pick(backup, os.fsencode(path)) for path in paths) or (Pick(backup),)
        return RestoreRequest(picks, to and os.fsencode(to), existing)

    def preview(self, *paths, **options):
        return self.service.restores.preview(self.plan, self.id, self.request(*paths, **options))

    def start(self, *paths, **options):
        return self.service.restores.start(self.plan, self.id, self.request(*paths, **options))

    def restore(self, *paths, outcome=Outcome.SUCCEEDED, **options):
        result = self.start(*paths, **options).wait(PATIENCE)
        assert result.details.run.outcome is outcome, result
        return result

    def read(self, entry, limit=1000):
        return self.service.browse.read(self.plan, self.id, entry, limit).wait(PATIENCE)


@contextlib.contextmanager
def service_of_its_own(folder):
    """For a fixture that outlives one test, and so cannot use that test's home folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("XDG_", "BORG_")):
                patch.delenv(name)
        (folder / "home").mkdir()
        patch.setenv("HOME", str(folder / "home"))
        patch.setenv("BORG_PASSPHRASE", PASSWORD)
        for bus in ("SESSION", "SYSTEM"):
            patch.setenv(f"DBUS_{bus}_BUS_ADDRESS", f"unix:path={folder}/no-bus")
        with contextlib.closing(Service(interactive=False)) as service:
            yield service


@contextlib.contextmanager
def small_disk(folder, size):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def refused(reason):
    with pytest.raises(HaypileError) as caught:
        yield caught
    assert caught.value.reason is reason, caught.value.problem


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return folder


def contents(folder):
    """Of every regular file below the folder."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def first_chunk(view, path):
    """Its id, in the latest backup."""
    with view.reading() as reader:
        return items.chunks_of(reader.item(view.at(None).id, bytes(path))[3])[0][0]


def noted(result, kind):
    return sorted(note.path for note in result.details.notes if note.kind is kind)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
