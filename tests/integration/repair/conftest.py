import pytest

from tests.support.repairs import RepairDriver


@pytest.fixture
def driver(service, plan, source):
    return RepairDriver.of(service, plan, source)
