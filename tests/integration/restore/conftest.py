import pytest

from tests.support.shelf import Shelf, service_of_its_own


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="module")
def lasting_service(scratch):
    """So that one backup serves all the tests of a file."""
    with service_of_its_own(scratch) as service:
        yield service


@pytest.fixture
def shelf(service, plan):
    return Shelf(service, plan)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"
