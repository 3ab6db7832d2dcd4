"""The home folder and all settings are gone. The cloud is all that is left."""

import contextlib
import os
import select
import shutil
import socket

import pytest
from PySide6.QtWidgets import QCheckBox, QSpinBox

from app.domain.destination import PasswordStorage
from app.domain.plan import Role, Selection, Settings
from app.service import Service
from tests.gui.clouds.steps import sign_in_to_webdav, text_in
from tests.gui.user import User
from tests.support import PASSWORD, stock
from tests.support.home import isolated_service
from tests.support.sshd import HOST
from tests.support.trees import snapshot
from ui.gui.bridge import Bridge


def own_files(home):
    return {path: each for path, each in snapshot(home).items() if not path.startswith(b".")}


def wait_for_backups_everywhere(user, service):
    def done():
        (status,) = service.status.all()
        runs = [each.last_run for each in status.destinations]
        return not service.jobs.active() and all(run and run.counts_as_backup for run in runs)

    user.wait(lambda: user.front is user.window and done())


@pytest.mark.slow
def test_the_address_its_login_and_the_password_bring_everything_back(
    user, bridge, service, webdav, home, tmp_path, monkeypatch
):
    monkeypatch.delenv("BORG_PASSPHRASE")
    (home / "Letters").mkdir()
    (home / "Letters" / "to <b>you [1].txt").write_text("Dear you")
    (home / os.fsdecode(b"caf\xe9.jpg")).write_bytes(os.urandom(3_000_000))
    (home / "latest").symlink_to("Letters")
    files, drive = own_files(home), tmp_path / "drive"
    settings = Settings("Home", Selection((bytes(home),)))
    plan = service.plans.create(settings, [bytes(drive)], PASSWORD, PasswordStorage.FILE)
    service.backups.start(plan)[0].wait()
    user.launch()
    user.click("Add destination")
    sign_in_to_webdav(user, webdav, secret="wrong")
    user.click("Advanced")
    user.control("Download budget of checks", QSpinBox).setValue(2)
    user.type("Password", webdav.secret, enter=True)
    wait_for_backups_everywhere(user, service)
    (before,) = service.plans.all()
    (old_writer,) = webdav.root.glob("Backups/haypile-writer-*")

    user.window.hide()
    user.settle()
    bridge.close()
    service.close()
    shutil.rmtree(drive)
    shutil.rmtree(home)
    home.mkdir()

    with (
        contextlib.closing(Service(interactive=False)) as service,
        contextlib.closing(Bridge(service)) as bridge,
    ):
        user = User(bridge)
        user.launch()
        user.click("I already have a backup")
        sign_in_to_webdav(user, webdav)
        user.read("Enter the backup’s password")
        user.type("Password", PASSWORD, enter=True)
        user.read("The same applies to the storage’s login")
        user.click("Keep in a file")
        user.click("Restore everything…")
        user.click("Restore")
        user.read("Show in folder")
        assert own_files(home) == files
        (after,) = service.plans.all()
        assert (after.id, after.settings, after.role) == (
            before.id,
            before.settings,
            Role.RECOVERED,
        )
        assert after.destinations[0].location == before.destinations[1].location
        assert after.destinations[0].location.check_budget == 2 * 10**9

        user.click("Take over…")
        user.read("Only one computer backs up to a folder in the cloud")
        user.click("Take over")
        user.click("Back up now")
        wait_for_backups_everywhere(user, service)
    (writer,) = webdav.root.glob("Backups/haypile-writer-*")
    assert writer != old_writer


@pytest.fixture
def lost(webdav, source, tmp_path):
    """The plan of another computer, with a drive and a cloud."""
    (source / "letter.txt").write_text("Dear you")
    (old := tmp_path / "old").mkdir()
    with isolated_service(old) as service:
        places = [bytes(tmp_path / "drive"), webdav.place(upload_limit=9_000_000)]
        settings = Settings("Home", Selection((bytes(source),)))
        plan = service.plans.create(settings, places, None, PasswordStorage.FILE)
        assert all(job.wait().run.counts_as_backup for job in service.backups.start(plan))
    return plan


def test_a_recovered_plans_cloud_is_contacted_only_when_asked(
    lost, user, service, webdav, tmp_path
):
    service.recovery.connect(bytes(tmp_path / "drive"), PASSWORD, PasswordStorage.FILE)
    webdav.stop()
    with listening(webdav.port) as has_caller:
        user.launch()
        user.click("Take over…")
        box = user.control("127.0.0.1", QCheckBox)
        assert not box.isChecked()
        user.click("127.0.0.1")
        user.read("This address was read from the backup")
        user.settle()
        user.click("Cancel")
        assert not box.isChecked()
        assert not has_caller()
    webdav.start()
    user.click("127.0.0.1")
    assert text_in(user, "User name") == webdav.user
    user.type("Password", webdav.secret, enter=True)
    user.wait(box.isChecked)
    user.click("Take over")
    user.click("Back up now")
    wait_for_backups_everywhere(user, service)
    assert service.plans.get(lost.id).destinations[1].location == lost.destinations[1].location


def test_a_cloud_that_was_left_out_is_taken_over_later(lost, user, service, webdav, tmp_path):
    service.recovery.connect(bytes(tmp_path / "drive"), PASSWORD, PasswordStorage.FILE)
    service.backups.start(service.recovery.take_over(lost.id))[0].wait()
    user.launch()
    user.click("Add destination")
    sign_in_to_webdav(user, webdav)
    user.click("Take over…")
    user.click("Take over")
    wait_for_backups_everywhere(user, service)
    assert service.plans.get(lost.id).destinations[1].location == lost.destinations[1].location


def test_set_up_offers_to_restore_from_another_computers_folder(lost, user, webdav):
    user.launch()
    sign_in_to_webdav(user, webdav)
    user.click("Restore from them")
    user.read("Enter the backup’s password")
    user.type("Password", PASSWORD)
    user.click("Open backup")
    user.click("Keep in a file")
    user.read("Restore everything…")


def test_an_exported_key_brings_back_a_cloud_that_lost_its_config(lost, user, webdav, tmp_path):
    stock.borg(webdav.root / "Backups", "key", "export", "::", key := str(tmp_path / "key"))
    for config in webdav.root.glob("Backups/*config"):
        config.unlink()
    user.launch()
    user.click("I already have a backup")
    sign_in_to_webdav(user, webdav)
    user.click("Choose the key file…")
    user.pick(key)
    user.type("Password", PASSWORD)
    user.click("Import")
    user.click("Keep in a file")
    user.read("The newest backup was made")


@contextlib.contextmanager
def listening(port):
    with socket.create_server((HOST, port)) as listener:
        yield lambda: bool(select.select([listener], [], [], 0)[0])
