"""The computer and the drive beside it are gone. The server is all that is left."""

import os
import shutil

from PySide6.QtWidgets import QPlainTextEdit

from app.domain.plan import Role
from app.service import Service
from tests.gui.user import User
from tests.support.sshd import Sshd
from tests.support.trees import snapshot
from ui.gui.bridge import Bridge

PASSWORD = "plough lantern river eight"


def sign_in(user, sshd):
    """As someone who has never used ssh on this computer."""
    user.click("A NAS or another computer")
    user.click("A server with Borg")
    user.type("Address", sshd.address())
    user.click("Make a key…")
    line = user.control("The line for the server", QPlainTextEdit).toPlainText()
    sshd.authorized_keys.write_text(line + "\n")
    user.click("Done")
    user.click("Connect")
    user.read("SHA256:")
    assert user.nameless_controls() == []
    user.click("Trust this server")


def own_files(home):
    found = snapshot(home)
    return {path: each for path, each in found.items() if not path.startswith(b".")}


def test_the_window_brings_back_the_plan_and_every_file_from_the_server(
    user, bridge, service, home, tmp_path, monkeypatch
):
    monkeypatch.delenv("BORG_PASSPHRASE")
    drive = tmp_path / "drive"
    drive.mkdir()
    (home / "Letters").mkdir()
    (home / "Letters" / "to <b>you [1].txt").write_text("Dear you")
    (home / os.fsdecode(b"caf\xe9.jpg")).write_bytes(os.urandom(3_000_000))
    (home / "latest").symlink_to("Letters")
    (home / ".profile").write_text("umask 077")
    files = own_files(home)

    with Sshd(tmp_path / "server") as sshd:
        user.launch()
        user.click("A folder")
        user.pick(drive)
        user.click("Continue")
        user.click("Continue")
        user.type("Password", PASSWORD)
        user.type("The same password again", PASSWORD, enter=True)
        user.click("Keep in a file")
        user.read("Your files are backed up")
        user.click("Add destination")
        sign_in(user, sshd)
        user.read(" used")
        user.wait(lambda: not service.jobs.active())
        (before,) = service.status.all()
        assert [bool(each.last_backup) for each in before.destinations] == [True, True]

        user.window.hide()
        user.settle()
        bridge.close()
        service.close()
        shutil.rmtree(drive)
        shutil.rmtree(home)
        home.mkdir()

        service = Service(interactive=False)
        bridge = Bridge(service)
        try:
            user = User(bridge)
            user.launch()
            user.click("I already have a backup")
            sign_in(user, sshd)
            user.type("Password", PASSWORD, enter=True)
            user.click("Keep in a file")
            user.click("Restore everything…")
            user.click("Restore")
            user.read("Show in folder")
            (after,) = service.plans.all()
        finally:
            bridge.close()
            service.close()

    assert own_files(home) == files
    assert (home / ".profile").read_text() == "umask 077"
    assert (after.id, after.settings) == (before.plan.id, before.plan.settings)
    assert after.role is Role.RECOVERED
