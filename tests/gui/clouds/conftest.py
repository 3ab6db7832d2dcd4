import pytest

from tests.support.cloud_plans import CloudDriver
from tests.support.files import write


@pytest.fixture
def cloud(service, webdav, source, tmp_path):
    """It has no plan until the test calls `create`."""
    return CloudDriver(service, webdav, write(source, {"letter.txt": b"Dear you"}), tmp_path)
