"""Runs the command as a process or on a terminal. `haypile` runs it in the test's process."""

import os
import pty
import re
import select
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.commands import CommandResult
from tests.support.waiting import TIMEOUT

PROGRAM = str(Path(sys.executable).with_name("haypile"))


@pytest.fixture
def start():
    started = []

    def begin(*arguments, env=(), **options):
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        process = subprocess.Popen(
            [PROGRAM, *arguments],
            env=os.environ | dict(env),
            start_new_session=True,
            **streams | options,
        )
        started.append(process)
        return process

    yield begin
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def finish():
    def end(process, code=0, encoding="utf-8"):
        streams = [(data or b"").decode(encoding) for data in process.communicate(timeout=TIMEOUT)]
        return CommandResult(process.returncode, *streams).checked(code)

    return end


@pytest.fixture
def program(start, finish):
    def call(*arguments, code=0, encoding="utf-8", **options):
        return finish(start(*arguments, **options), code, encoding)

    return call


class Terminal:
    def __init__(self, start, arguments):
        self._ours, theirs = pty.openpty()
        name = os.ttyname(theirs)
        self.process = start(
            *arguments,
            env={"TERM": "xterm", "COLUMNS": "100"},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            # The first terminal that a session opens becomes the one that sends it Ctrl-C.
            preexec_fn=lambda: os.close(os.open(name, os.O_RDWR)),
        )
        os.close(theirs)
        self._seen, self._consumed = b"", 0

    @property
    def screen(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self._seen.decode(errors="replace"))

    def expect(self, text):
        while (found := self.screen.find(text, self._consumed)) < 0:
            assert self._read(), f"{text!r} never came:\n{self.screen}"
        self._consumed = found + len(text)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def answer(self, prompt, reply):
        self.expect(prompt)
        self.type(reply + "\n")

    def finish(self, code=0):
        while self._read():
            pass
        os.close(self._ours)
        return CommandResult(self.process.wait(TIMEOUT), self.screen, self.screen).checked(code).out

    def _read(self):
        assert select.select([self._ours], [], [], TIMEOUT)[0], self.screen
        try:
            self._seen += os.read(self._ours, 65536)
        except OSError:
            return False
        return True


@pytest.fixture
def terminal(start):
    return lambda *arguments: Terminal(start, arguments)


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "files"
    (folder / "letters").mkdir(parents=True)
    (folder / "letters" / "dear.txt").write_text("first draft")
    (folder / "Café.txt").write_text("soon deleted")
    (folder / "disk.iso").write_bytes(os.urandom(5000))
    return folder


@pytest.fixture
def drive(tmp_path):
    return tmp_path / "drive"


@pytest.fixture
def docs(haypile, files, drive):
    """A plan of that name, with no backup yet."""
    haypile("add", "docs", "--source", files, "--to", drive)


@pytest.fixture
def time_zone(monkeypatch):
    with monkeypatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()
