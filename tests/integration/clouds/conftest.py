import contextlib

import pytest

from app.service import Service
from tests.support.cloud_plans import CloudDriver
from tests.support.files import noise, write
from tests.support.home import isolate


@pytest.fixture
def files(source):
    small = {f"notes/{number}.txt": noise(300 + number, number) for number in range(60)}
    return write(source, {"photo.jpg": noise(700_000, 1), "film.mp4": noise(900_000, 2), **small})


@pytest.fixture
def cloud(service, webdav, files, tmp_path):
    """It has no plan until the test calls `create`."""
    return CloudDriver(service, webdav, files, tmp_path)


@pytest.fixture
def other_computer(webdav, files, tmp_path):
    """Inside this block, the home folder is that of a second computer, the same each time."""
    folder, variables = tmp_path / "other", {}

    @contextlib.contextmanager
    def using():
        with pytest.MonkeyPatch.context() as patch:
            if not variables:
                folder.mkdir()
                isolate(patch, folder)
                variables.update(HOME=str(folder / "home"), XDG_RUNTIME_DIR=str(folder / "run"))
            for name, value in variables.items():
                patch.setenv(name, value)
            with contextlib.closing(Service(interactive=False)) as service:
                driver = CloudDriver(service, webdav, files, folder)
                for driver.plan in service.plans.all():
                    driver.id = driver.plan.destinations[0].repository_id
                yield driver

    return using
