"""The fixtures that tests in several folders share. Their helpers are in tests/support."""

import contextlib
import functools
import gc
import logging
import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from app.catalog import local_files
from app.desktop.folders import Folders
from app.domain.destination import PasswordStorage
from app.domain.plan import Selection, Settings
from app.jobs import queue
from app.service import Service
from app.store.store import Store
from tests.support import fast_start, stock
from tests.support.clock import Clock
from tests.support.clouds import WebDav
from tests.support.commands import CommandResult
from tests.support.desktop import Desktop
from tests.support.file_systems import Disk, private_mounts
from tests.support.home import isolate
from tests.support.monitor import Monitor
from tests.support.plans import PlanDriver
from tests.support.sshd import Sshd
from tests.support.waiting import TIMEOUT
from ui.cli.main import execute

UNIT_TESTS = Path(__file__).with_name("unit")
OUR_MODULES = r"(app|ui|resources|__main__)\b"

os.environ["HAYPILE_FAIL_ON_DEPRECATION"] = OUR_MODULES
os.environ["QT_QPA_PLATFORM"] = "offscreen"
# Qt is started before any test has its own environment, and warns of the C locale.
os.environ["LC_ALL"] = "C.UTF-8"
# A shell starts background jobs with Ctrl-C ignored, and every child would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Deriving a key is slow on purpose, and every command that runs in this process would repeat it.
local_files.key_from_password = functools.cache(local_files.key_from_password)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", f"error::DeprecationWarning:{OUR_MODULES}")
    config.addinivalue_line(
        "markers", "quick: runs with `packaging/test --quick`, as unit tests do"
    )
    config.addinivalue_line("markers", "slow: starts first, so that no core is idle at the end")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(UNIT_TESTS):
            item.add_marker("quick")
    items.sort(key=lambda item: not item.get_closest_marker("slow"))


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all the modules that were imported.


@pytest.fixture(scope="session", autouse=True)
def _fork_servers():
    programs = ("engine", stock.BORG_1_4, stock.BORG_1_2)
    with fast_start.ForkServers(*programs) as servers, fast_start.enabled(servers):
        yield


@pytest.fixture(scope="session")
def qapp(qapp):
    """As in the product. It lasts, because later tests inherit the garbage of a window's test."""
    from ui.gui.garbage import collect_only_on_this_thread

    collect_only_on_this_thread()
    return qapp


@pytest.fixture
def real_start():
    """Starts the engine from scratch, for tests about processes, signals, start-up or syncing."""
    with fast_start.real_engine():
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return isolate(monkeypatch, tmp_path)


@pytest.fixture(autouse=True)
def no_logged_errors(caplog):
    """Fails a test that logs an error. A test that expects one calls `caplog.clear()`."""
    yield
    errors = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    assert not errors, [(record.getMessage(), record.exc_text) for record in errors]


@pytest.fixture(autouse=True)
def _patient_stop(monkeypatch):
    """On a busy machine, a checkpoint may take longer than users are made to wait for Stop."""
    monkeypatch.setattr(queue, "SECONDS_TO_STOP", TIMEOUT)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def empty_settings(tmp_path_factory):
    """A folder with a database that is migrated already."""
    folder = tmp_path_factory.mktemp("settings")
    Store(folder / "settings.db").close()
    return folder


@pytest.fixture
def service(home, request, empty_settings):
    """It runs on `clock` if the test uses that fixture, and on the real time otherwise."""
    options = {"clock": request.getfixturevalue("clock")} if "clock" in request.fixturenames else {}
    if not (data := Folders.from_environment().data).exists():
        shutil.copytree(empty_settings, data)
    with contextlib.closing(Service(interactive=False, **options)) as service:
        yield service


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
def driver(service, source, tmp_path):
    """It has no plan until the test calls `create`."""
    return PlanDriver(service, tmp_path / "repository", source)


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


@pytest.fixture
def webdav(tmp_path, home):
    with WebDav(tmp_path / "webdav") as server:
        yield server


@pytest.fixture
def monitor(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Monitor() as server:
        yield server


@pytest.fixture
def haypile(capfd):
    """Runs the command line in the test's process, and checks its exit code."""

    def call(*arguments, code=0):
        capfd.readouterr()
        return CommandResult(
            execute(list(map(os.fsdecode, arguments))), *capfd.readouterr()
        ).checked(code)

    return call


@pytest.fixture
def mounts():
    """Moves to a private mount namespace. Call it with a mount to have that undone afterwards."""
    with private_mounts(), contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def disk(mounts, tmp_path):
    """Call it to mount a new file system at a folder."""
    return lambda folder, kind="ext4": mounts(Disk(tmp_path / f"{kind}.img", kind)).mount(folder)


@pytest.fixture
def desktop(home, monkeypatch):
    made = Desktop(monkeypatch.setenv)
    yield made
    print(made.outputs())
    made.close()
