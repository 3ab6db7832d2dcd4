"""conda's and uv's Python lack some of Linux's calls, and newer ones drop what is deprecated."""

import os
import subprocess
import sys
import warnings

import pytest

from app import compat
from app.desktop.shell import Shell
from app.domain.commands import Purpose, Script
from app.domain.errors import Reason
from tests.support.plans import refused


@pytest.fixture
def shell(monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)

    def start(text, seconds=200):
        return Shell(Script(Purpose.OUTPUT, text), seconds, {}, lambda: None, lambda _line: None)

    return start


def test_a_command_runs_without_pidfd(shell):
    with shell("echo hay") as running:
        assert running.read(100) == b"hay\n"
    with shell("sleep 500 & exit 3") as running, refused(Reason.COMMAND_FAILED):
        running.finish()
    with shell("sleep 500", seconds=0) as running, refused(Reason.COMMAND_TIMED_OUT):
        running.finish()


def test_a_file_in_memory_is_made_without_memfd(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with open(compat.memfd_create("name"), "w+b", buffering=0) as file:
        file.write(b"hay")
        assert os.pread(file.fileno(), 9, 0) == b"hay"
        assert not os.get_inheritable(file.fileno())


def test_our_use_of_something_deprecated_fails_the_tests_in_every_process():
    with pytest.raises(DeprecationWarning):
        warnings.warn_explicit("old", DeprecationWarning, "file", 1, "app.engine")
    script = """
import sys, types, warnings, ui.main
warn = lambda _: warnings.warn_explicit("old", DeprecationWarning, "file", 1, "ui.cli")
sys.modules["ui.cli.main"] = types.SimpleNamespace(run=warn)
ui.main.main()"""
    child = subprocess.run([sys.executable, "-I", "-c", script, "status"], capture_output=True)
    assert child.returncode
    assert b"DeprecationWarning: old" in child.stderr
