import logging
import os
import signal

import pytest
from hypothesis import settings

from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.service import Service
from tests.support import PASSWORD
from tests.support.sshd import Sshd

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# Qt is started before any test has its own environment, and warns of the C locale.
os.environ["LC_ALL"] = "C.UTF-8"
# A shell starts background jobs with Ctrl-C ignored, and every child would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps every test away from the real home folder, keyring, buses and display."""
    home = tmp_path / "home"
    runtime = tmp_path / "run"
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


@pytest.fixture(autouse=True)
def no_logged_errors(caplog):
    """An error in the log is a bug that was caught at some boundary. Clear those you expect."""
    yield
    errors = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    assert not errors, [(record.getMessage(), record.exc_text) for record in errors]


@pytest.fixture
def service(home):
    service = Service(interactive=False)
    yield service
    service.close()


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    return folder


@pytest.fixture
def plan(service, source, tmp_path):
    settings = Settings("Home", Selection(sources=(os.fsencode(source),)))
    folder = os.fsencode(tmp_path / "repository")
    return service.plans.create(settings, [folder], None, PasswordStorage.NOWHERE)


@pytest.fixture
def back_up(service):
    def back_up(plan, options=None):
        (job,) = service.backups.start(plan, options)
        return job.wait()

    return back_up


@pytest.fixture
def sshd(tmp_path, home):
    """A server that the user's ssh already knows and signs in to."""
    with Sshd(tmp_path / "server") as sshd:
        sshd.introduce(home)
        yield sshd
