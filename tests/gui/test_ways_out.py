"""The window's way past an older copy, an abandoned lock, and a home folder that is full."""

import shutil
from contextlib import closing

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from app.domain.errors import Reason
from app.service import Scratch, Service
from tests.faults.disks import BALLAST, fill
from tests.gui.user import User
from tests.support.damage import leave_lock
from tests.support.file_systems import small_disk
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, refused
from tests.support.privileges import needs_root
from ui.gui import restart
from ui.gui.bridge import Bridge


def test_an_older_copy_restores_and_is_accepted_with_its_erasure_repeated(
    user, driver, source, tmp_path
):
    write(source, {"letter": b"first", "secret": b"hidden"})
    driver.create().back_up()
    spare = shutil.copytree(driver.repository, tmp_path / "spare")
    (source / "secret").unlink()
    driver.back_up()
    driver.service.erasing.start(driver.plan, [bytes(source / "secret")], False)[0].wait()
    shutil.rmtree(driver.repository)
    spare.rename(driver.repository)
    (source / "letter").unlink()

    user.launch_on_restore_page()
    user.read("are an older copy")
    user.select("letter")
    user.click("Restore")
    assert "Restored “letter”" in user.report()
    assert "older copy" in user.report()
    assert (source / "letter").read_bytes() == b"first"

    user.open_page("Overview")
    user.click("Back up now")
    user.click("Accept it…")
    user.read("It lacks 1 later backup")
    user.read("secret")
    user.click("Accept this copy")
    user.read("Your files are backed up")
    first, last = driver.archives()
    for name in (first, last):
        assert contents(driver.extract(archive=name)) == contents(source)


def test_a_lost_computers_lock_is_removed_after_a_question(user, driver, source):
    write(source, {"letter": b"first"})
    leave_lock(driver.create().repository, hours_ago=30)
    user.launch()
    user.click("Back up now")
    user.read("The computer “laptop” locked")
    user.click("Unlock…")
    user.click("Unlock")
    user.read("Your files are backed up")
    assert contents(driver.extract(archive=driver.archives()[0])) == contents(source)


@needs_root
@pytest.mark.usefixtures("qtbot")
def test_with_a_full_home_it_restores_and_later_goes_back_by_itself(
    mounts, home, source, tmp_path, monkeypatch
):
    mounts(small_disk(home))
    write(source, {"letter": b"first"})
    with closing(Service(interactive=False)) as service:
        plan = PlanDriver(service, tmp_path / "drive", source).create().plan
        PlanDriver.of(service, plan).back_up()
    (source / "letter").unlink()
    fill(home, leaving=0)
    restarts = []
    monkeypatch.setattr(restart, "restart", lambda **how: restarts.append(how))

    with (
        closing(Service(False, scratch=Scratch.IF_NEEDED)) as service,
        closing(Bridge(service)) as bridge,
    ):
        user = User(bridge)
        user.launch_on_restore_page()
        user.read("Until then it can restore files")
        user.select("letter")
        user.click("Restore")
        assert "Restored “letter”" in user.report()
        assert (source / "letter").read_bytes() == b"first"
        with refused(Reason.LOCAL_STATE_UNWRITABLE):  # The change would be lost.
            PlanDriver.of(service, plan).change(name="Another")

        watch = restart.HomeWatch(bridge)
        for step in (user.window.hide, (home / BALLAST).unlink):
            assert not restarts
            step()
            watch.look()
            user.settle()
        assert restarts == [{"background": True}]
        user.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
