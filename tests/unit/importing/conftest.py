import pytest

from app.desktop.folders import Folders
from app.importers import reading
from tests.support.settings_files import save


@pytest.fixture
def read(home, tmp_path):
    def read(content, name="config.yaml"):
        path = tmp_path / name
        return reading.read(save(path, content), Folders.from_environment())

    return read
