import contextlib

import pytest

from app.service import Service
from tests.support.plans import PlanDriver


@pytest.fixture
def new_computer(tmp_path, monkeypatch, clock):
    """Call it to move to an empty home folder and connect to the repository from there."""
    with contextlib.ExitStack() as stack:

        def move():
            (home := tmp_path / "new home").mkdir()
            monkeypatch.setenv("HOME", str(home))
            service = stack.enter_context(contextlib.closing(Service(False, clock)))
            return PlanDriver.connect(service, tmp_path / "repository")

        yield move
