import contextlib

import pytest

from app.service import Service
from tests.integration.cli.conftest import haypile  # noqa: F401
from tests.support.clock import Clock
from tests.support.file_systems import Disk, private_mounts
from tests.support.shelf import Shelf


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def service(home, clock):
    with contextlib.closing(Service(interactive=False, clock=clock)) as service:
        yield service


@pytest.fixture
def shelf(service, source, tmp_path):
    return Shelf.new(service, tmp_path / "repository", source)


@pytest.fixture
def mounts():
    """Takes whatever is to be unmounted afterwards."""
    with private_mounts(), contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def disk(mounts, tmp_path):
    return lambda folder, kind="ext4": mounts(Disk(tmp_path / f"{kind}.img", kind)).mount(folder)


@pytest.fixture
def new_computer(tmp_path, monkeypatch, clock):
    with contextlib.ExitStack() as stack:

        def move():
            (home := tmp_path / "new home").mkdir()
            monkeypatch.setenv("HOME", str(home))
            service = stack.enter_context(contextlib.closing(Service(False, clock)))
            return Shelf.connected(service, tmp_path / "repository")

        yield move
