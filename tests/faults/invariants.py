"""What must hold after every fault."""

import contextlib
import json
import logging
import os
import re
import shutil
import struct
import sys
import zlib
from itertools import pairwise

import psutil
from borg import archiver

from app.store.store import Store
from tests.faults import processes
from tests.support.trees import snapshot

_HEADER = struct.Struct("<IIB")
_MAGIC_BYTES, _PUT, _ID_BYTES = 8, 0, 32
_COUNTER = slice(33, 41)
_REPORTED = re.compile(r"""(?:"backup": "|backup_name=')([0-9a-f]{12}-[^"']+Z)""")


def borg(*arguments):
    """Stock Borg's command line, unpatched. Call it in a fork."""
    logging.getLogger().handlers.clear()
    sys.argv = ["borg", *map(str, arguments)]
    try:
        archiver.main()
    except SystemExit as ending:
        return ending.code
    raise AssertionError("Borg's main() returned")


def in_store(computer, ask):
    def look():
        if computer.upgraded:
            sys.modules["app.store.database"].REVISIONS += ("next",)
        with contextlib.closing(Store(computer.settings)) as store:
            return ask(store)

    return processes.in_a_fork(look)


def pending_erasures(computer):
    def pending(store):
        places = (
            (plan.id, d.repository_id) for plan in store.plans.all() for d in plan.destinations
        )
        return [path for place in places for path in store.state.pending_erase(*place).get().paths]

    return in_store(computer, pending)


def reported_backups(computer):
    return {
        name
        for path in computer.outputs.glob("*.out")
        for name in _REPORTED.findall(path.read_text())
    }


def compare(found, expected, what, known_lost=()):
    """Compares two snapshots, except for the files that a check has reported as lost."""
    wrong = [
        path
        for path in found.keys() | expected.keys()
        if found.get(path) != expected.get(path) and path not in known_lost
    ]
    assert not wrong, f"{what} differs in {sorted(wrong)[:5]}"


class StockBorg:
    """What stock Borg makes of a copy of the repository, with no state from Haypile's runs."""

    def __init__(self, computer, password):
        self._computer, self._password = computer, password
        self._folder = computer.scratch / "stock"
        shutil.rmtree(self._folder, ignore_errors=True)
        others = shutil.ignore_patterns("haypile-reserve", "parity")
        shutil.copytree(computer.repository, self._folder / "copy", ignore=others)

    def run(self, *arguments, cwd=None):
        output = self._folder / "output"

        def main():
            os.chdir(cwd or self._folder)
            descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(descriptor, 1)
            os.dup2(descriptor, 2)
            os.environ.update(
                BORG_BASE_DIR=str(self._folder),
                BORG_REPO=str(self._folder / "copy"),
                BORG_PASSPHRASE=self._password,
            )
            return borg(*arguments)

        return self._computer.reaper.code_of(processes.fork(main)), output.read_text(
            errors="replace"
        )

    def backups(self):
        return set(re.findall(r"^[0-9a-f]{12}-\S+Z$", self.run("list", "--short")[1], re.MULTILINE))

    def extract(self, name):
        """Returns whether it went well, and what arrived."""
        into = self._folder / name
        into.mkdir()
        code, _ = self.run("extract", f"::{name}", cwd=into)
        arrived = into / self._computer.source.relative_to("/")
        return code == 0, snapshot(arrived) if arrived.exists() else {}


class Counters:
    """Remembers every ciphertext that was ever on the drive, committed or not."""

    def __init__(self):
        self._payloads = set()

    def look_at(self, repository):
        for segment in repository.glob("data/*/*"):
            with contextlib.suppress(FileNotFoundError):
                self.note(segment.read_bytes())

    def note(self, segment):
        self._payloads.update(sound_payloads(segment))

    def check(self):
        ranges = sorted(
            (int.from_bytes(each[_COUNTER]), (len(each) - _COUNTER.stop + 15) // 16)
            for each in self._payloads
        )
        assert ranges
        for (first, count), (following, _) in pairwise(ranges):
            assert first + count <= following, f"the counter {following} was used twice"


def sound_payloads(data):
    at = _MAGIC_BYTES
    while at + _HEADER.size <= len(data):
        crc, size, tag = _HEADER.unpack_from(data, at)
        if tag == _PUT and zlib.crc32(data[at + 4 : at + size]) == crc and size > _HEADER.size:
            yield data[at + _HEADER.size + _ID_BYTES : at + size]
        at += max(size, _HEADER.size)


def check_process_list(password):
    for process in processes.descendants():
        with contextlib.suppress(psutil.Error):
            outputs = f"{process.cmdline()} {process.environ()}"
            assert password not in outputs, f"{process.name()} shows the password"


def check_files_for(password, computer):
    """The password may be only in the file in which the user chose to keep it."""
    for folder in (
        computer.home,
        computer.outputs,
        computer.target,
        computer.repository,
        computer.root / "run",
    ):
        for path in folder.rglob("*"):
            if not path.is_file() or path.name == "haypile-reserve":
                continue
            if path.parent.name == "passwords":
                assert not path.stat().st_mode & 0o077, "others can read the password"
            else:
                assert password.encode() not in path.read_bytes(), f"{path} has the password"


def check_nothing_is_left(computer):
    for folder in (computer.repository, computer.cache / "borg" / computer.repository_id):
        assert not (folder / "lock.exclusive").exists(), f"{folder} is still locked"
        with contextlib.suppress(FileNotFoundError):
            assert not any(json.loads((folder / "lock.roster").read_text()).values()), (
                "a lock is left"
            )
    unfinished = in_store(computer, lambda store: store.runs.unfinished())
    assert not unfinished, f"the history still shows {unfinished}"


def check_wording(computer):
    check_output(computer.outputs, computer.home)


def check_output(outputs, home):
    for path in outputs.iterdir():
        text = path.read_text(errors="replace")
        for sign in ("Traceback", "went wrong inside", "report.unexpected"):
            bug = home / ".local/state/haypile/last-bug.txt"
            assert sign not in text, f"a bug: {bug.read_text() if bug.exists() else text}"
