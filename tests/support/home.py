"""Keeps tests away from the real home folder, keyring, buses and display."""

import contextlib
import os

import pytest

from app.service import Service
from tests.support import PASSWORD


def isolate(monkeypatch, scratch):
    """Points the environment at a new home folder in `scratch`, and returns that folder."""
    home, runtime = scratch / "home", scratch / "run"
    home.mkdir()
    runtime.mkdir(mode=0o700)
    for name in list(os.environ):
        if name.startswith(("XDG_", "BORG_", "DBUS_", "LC_")) or name.endswith("DISPLAY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(runtime))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.delenv("LANGUAGE", raising=False)
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={runtime}/no-session-bus")
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={runtime}/no-system-bus")
    monkeypatch.setenv("BORG_PASSPHRASE", PASSWORD)
    return home


@contextlib.contextmanager
def isolated_service(scratch):
    """For a fixture that outlives one test, and so cannot use that test's home folder."""
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, scratch)
        with contextlib.closing(Service(interactive=False)) as service:
            yield service
