import pytest

from tests.support.home import isolated_service


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="module")
def module_service(scratch):
    """So that one backup serves all the tests of a file."""
    with isolated_service(scratch) as service:
        yield service


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"
