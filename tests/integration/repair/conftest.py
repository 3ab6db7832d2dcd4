import pytest

from tests.support.repairs import Ward


@pytest.fixture
def ward(service, plan, source):
    return Ward(service, plan, source)
