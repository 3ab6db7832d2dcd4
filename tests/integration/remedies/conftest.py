"""Every reason's remedy, followed to a restore. Start reading at test_completeness.py."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from app.desktop.folders import Folders
from tests.integration.remedies.marks import followed_by
from tests.integration.remedies.scenario import PLAN, Scenario
from tests.support.commands import CommandResult
from tests.support.desktop_drives import INSIDE
from tests.support.home import isolate

# test_drives.py runs these, in a namespace that hides the machine's disks.
collect_ignore = [] if os.environ.get(INSIDE) else ["with_udisks"]


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Fails a test whose mark does not say what it did."""
    result = yield
    scenario = pyfuncitem.funcargs.get("scenario")
    followed = scenario.followed if scenario else set()
    assert followed == followed_by(pyfuncitem.function), "The mark and the scenario disagree"
    return result


@pytest.fixture
def settings_folder(service):
    """Asking for the service puts migrated settings there, which saves each test the migration."""
    return Folders.from_environment().data


@pytest.fixture
def scenario(haypile, settings_folder, source, tmp_path):
    return Scenario(haypile, source, tmp_path)


@pytest.fixture
def docs(scenario, service):
    """The scenario's plan, with one backup on its drive."""
    scenario.add()
    scenario.run("backup", PLAN)
    return service.plans.named(PLAN)


@pytest.fixture
def new_computer(monkeypatch, tmp_path_factory):
    """Call it to go on in an empty home folder."""
    return lambda: isolate(monkeypatch, tmp_path_factory.mktemp("computer"))


@pytest.fixture
def as_process():
    """Makes a stand-in for `haypile` that starts this command."""

    def make(*command, **variables):
        def call(*arguments, code=0):
            done = subprocess.run(
                [*command, *arguments],
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            return CommandResult(done.returncode, done.stdout, done.stderr).checked(code)

        return call

    return make


@pytest.fixture
def uninstalled(tmp_path_factory):
    """Makes a context in which the PATH has every program but this one."""

    @contextlib.contextmanager
    def without(name):
        folder = tmp_path_factory.mktemp("programs")
        for program in Path("/usr/bin").iterdir():
            if program.name != name:
                (folder / program.name).symlink_to(program)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", str(folder))
            yield

    return without
