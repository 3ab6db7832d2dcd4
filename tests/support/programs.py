"""Programs at work on the user's files: SQLite, and Git."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.file_systems import run

_WRITER = Path(__file__).with_name("database_writer.py")


class Browser(contextlib.AbstractContextManager):
    """Another process with a database open. Each call returns the number of its last visit."""

    def __init__(self, path, journal="wal", locking="normal", rows=100, pause=0.01):
        command = [sys.executable, "-I", _WRITER, path, journal, locking, str(rows), str(pause)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.rest()

    def commit(self):
        return self._order(b"1")

    def keep_busy(self):
        return self._order(b"+")

    def rest(self):
        return self._order(b"-")

    def crash(self):
        self._process.kill()

    def _order(self, order):
        self._process.stdin.write(order)
        return int(self._process.stdout.readline())

    def __exit__(self, *_):
        self._process.communicate()


def visits(path):
    """Checks a copy of the database with SQLite, and returns the number of its last visit."""
    with tempfile.TemporaryDirectory() as scratch:
        for ending in ("", "-wal", "-journal"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{ending}", f"{scratch}/copy{ending}")
        with contextlib.closing(sqlite3.connect(Path(scratch, "copy"))) as db:
            assert db.execute("pragma integrity_check").fetchall() == [("ok",)]
            ((total, last),) = db.execute("select visits, (select max(id) from visit) from total")
    assert total == last
    return total


def git(folder, *arguments):
    settings = ("user.name=Test", "user.email=test@example.org", "gc.auto=0", "core.fsync=none")
    options = [word for setting in settings for word in ("-c", setting)]
    return run("git", *options, "-C", folder, *arguments)


def commit(folder, name, text):
    (folder / name).write_text(text)
    git(folder, "add", name)
    git(folder, "commit", "--message", name)


def commits(store):
    """Checks the repository with Git, and returns the number of its commits."""
    git(store, "--git-dir=.", "fsck", "--full")
    return int(git(store, "--git-dir=.", "rev-list", "--count", "HEAD", "--"))
