"""A busy desktop: documents, two databases, a Git project, a disk and a vault."""

import contextlib
import hashlib
import itertools
import os
import shutil
import threading
from pathlib import Path

from tests.support.file_systems import Disk, Vault
from tests.support.programs import Browser, commit, git

MARK = "CONFIDENTIAL"
"""A word in every document's name and contents, which must not show in Haypile's state."""
FOLDERS = ("Letters", "Work", "Work/Old", "Pictures", "Notes", "Downloads")
DATABASES = {".browser/places.sqlite": "wal", ".mail/Index": "delete"}
_FEWEST_DOCUMENTS, _MOST_DOCUMENTS = 60, 400


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Desktop(contextlib.ExitStack):
    def __init__(self, scratch, random):
        super().__init__()
        self._random, self._numbers = random, itertools.count(1)
        self.devices = {
            "Disk": self.enter_context(Disk(scratch / "disk.img")),
            "Vault": self.enter_context(Vault(scratch / "vault")),
        }
        self.programs = {}
        self.callback(self.close_programs)
        self.home = scratch / "home 0"
        for name in (*FOLDERS, ".browser", ".mail", "project"):
            (self.home / name).mkdir(parents=True)
        self.plug_in_all()
        git(self.home / "project", "init", "--initial-branch=main")
        self.commit()
        for _ in range(80):
            self.create()
        self.open_programs()

    def plug_in_all(self):
        for name, device in self.devices.items():
            device.unmount()
            device.mount(self.home / name)

    def absent(self):
        return {self.home / name for name, each in self.devices.items() if not each.folder}

    def documents(self):
        return sorted(path for folder in self._folders() for path in folder.glob(f"{MARK}*"))

    def _folders(self):
        found = set()
        for folder, names, _ in os.walk(self.home):
            names[:] = [name for name in names if not name.startswith((".", "project", "lost+"))]
            found.add(Path(folder))
        return sorted(found - self.absent())

    def _contents(self):
        """Each version has a unique size, by which it can be found in the catalog."""
        return f"{MARK} text ".encode().ljust(100 + next(self._numbers), b".")

    def _new_name(self, folder=None):
        folder = folder or self._random.choice(self._folders())
        return folder / f"{MARK} {next(self._numbers)}.txt"

    def create(self):
        self._new_name().write_bytes(self._contents())

    def edit(self):
        self._random.choice(self.documents()).write_bytes(self._contents())

    def delete(self):
        documents = self.documents()
        count = (len(documents) > _FEWEST_DOCUMENTS) + 3 * (len(documents) > _MOST_DOCUMENTS)
        for path in self._random.sample(documents, count):
            path.unlink()

    def move(self):
        shutil.move(self._random.choice(self.documents()), self._new_name())

    def change_a_folder(self):
        """Renames or deletes a folder, or unpacks a large one."""
        spare = [each for each in self._folders() if each.name.startswith("Folder")]
        new = self.home / self._random.choice(FOLDERS) / f"Folder {next(self._numbers)}"
        if not spare:
            new.mkdir()
            for _ in range(self._random.choice([5, 220])):
                self._new_name(new).write_bytes(self._contents())
        elif self._random.random() < 0.3:
            spare[0].rename(new)
        else:
            shutil.rmtree(spare[0])

    def commit(self):
        commit(self.home / "project", f"{self._random.randrange(9)}.c", str(next(self._numbers)))

    def repack(self):
        git(self.home / "project", "gc")

    def build(self):
        """Makes build output, or removes it if there is some."""
        self._fill_or_empty("project", "{}.o")

    def browse(self):
        self._fill_or_empty(".browser/Code Cache", "entry {}")
        for program in self.programs.values():
            program.commit()

    def _fill_or_empty(self, folder, pattern):
        (folder := self.home / folder).mkdir(exist_ok=True)
        if old := list(folder.glob(pattern.format("*"))):
            for path in old:
                path.unlink()
        else:
            for number in range(220):
                (folder / pattern.format(number)).write_bytes(self._random.randbytes(50))

    def plug_or_unplug(self):
        name, device = self._random.choice(sorted(self.devices.items()))
        if device.folder:
            device.unmount()
        else:
            device.mount(self.home / name)

    def open_or_close_programs(self):
        if not self.programs:
            self.open_programs()
            return
        if self._random.random() < 0.3:
            for program in self.programs.values():
                program.crash()
        self.close_programs()

    def open_programs(self):
        for name, journal in DATABASES.items():
            self.programs[name] = Browser(self.home / name, journal)

    def close_programs(self):
        while self.programs:
            self.programs.popitem()[1].__exit__()

    @contextlib.contextmanager
    def busy(self):
        """The databases are written to all the while, and at times Git is at work too."""
        done, project = threading.Event(), self.home / "project"

        def work():
            for turn in itertools.takewhile(lambda _: not done.wait(0.05), itertools.count(1)):
                git(project, "commit", "--allow-empty", "--message", "More")
                if not turn % 5:
                    git(project, "gc")

        worker = threading.Thread(target=work if self._random.random() < 0.15 else None)
        worker.start()
        for program in self.programs.values():
            program.keep_busy()
        try:
            yield
        finally:
            done.set()
            worker.join()
            for program in self.programs.values():
                program.rest()
