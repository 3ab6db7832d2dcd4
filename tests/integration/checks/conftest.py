import pytest

from app.service import Service
from tests.support.clock import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def service(home, clock):
    made = Service(interactive=False, clock=clock)
    yield made
    made.close()
