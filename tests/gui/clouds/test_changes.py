"""Editing a cloud, and the buttons that follow its problems."""

from dataclasses import replace

from PySide6.QtWidgets import QSpinBox

from tests.gui.clouds.steps import text_in
from tests.support.cloud_plans import CloudDriver
from tests.support.clouds import Sftp
from tests.support.sshd import HOST
from ui.gui.dialogs.fixes import edit_destination

BACKED_UP = "Your files are backed up"


def location(cloud):
    (destination,) = cloud.service.plans.get(cloud.plan.id).destinations
    return destination.location


def edit(user, cloud):
    edit_destination(user.window, user.bridge, cloud.service.plans.get(cloud.plan.id), cloud.id)
    user.read("Edit the storage")


def back_up_in_vain(user, cloud):
    (job,) = cloud.service.backups.start(cloud.plan)
    assert job.wait().run.problem
    user.launch()


def wait_for_backups(user, cloud, count):
    user.wait(lambda: len(cloud.names()) == count and not cloud.service.jobs.active())
    user.read(BACKED_UP)


def test_limits_change_while_the_server_is_down_and_an_address_needs_it(user, cloud, webdav):
    cloud.create(webdav.place(check_budget=1_500_000_000)).back_up()
    before = location(cloud)
    webdav.stop()
    user.launch()
    edit(user, cloud)
    user.click("Advanced")
    user.control("Upload limit", QSpinBox).setValue(5000)
    user.click("Save")
    user.wait(lambda: user.front is user.window)
    assert location(cloud) == replace(before, upload_limit=5_000_000)

    cloud.files.rename(webdav.root / "Moved")
    webdav.start()
    edit(user, cloud)
    user.click("Advanced")
    user.control("Download budget of checks", QSpinBox).setValue(3)
    user.type("Address", f"http://{HOST}:{webdav.port}/Wrong", enter=True)
    user.read("There are no backups in")
    user.type("Address", f"http://{HOST}:{webdav.port}/Moved", enter=True)
    user.wait(lambda: user.front is user.window)
    moved = replace(before, path="Moved", upload_limit=5_000_000, check_budget=3 * 10**9)
    assert location(cloud) == moved
    cloud.plan = cloud.service.plans.get(cloud.plan.id)
    cloud.assert_restores_itself()


def test_signing_in_again_after_the_password_has_changed(user, cloud, webdav):
    cloud.create().back_up()
    webdav.stop()
    webdav.secret = "another one"
    webdav.start()
    back_up_in_vain(user, cloud)
    user.click("Sign in…")
    assert text_in(user, "Password") == ""
    user.type("Password", "a guess", enter=True)
    user.read("The step “Sign in” failed.")
    user.type("Password", webdav.secret, enter=True)
    wait_for_backups(user, cloud, 2)


def test_a_changed_host_key_is_trusted_only_after_a_warning(user, service, source, tmp_path):
    (source / "letter.txt").write_text("Dear you")
    with Sftp(tmp_path / "sftp") as server:
        service.clouds.trust(server.place(), service.clouds.test(server.place()).host_key)
        cloud = CloudDriver(service, server, source, tmp_path).create()
        cloud.back_up()
        server.stop()
        (server.folder / "keys").rename(server.folder / "old keys")
        server.start()
        back_up_in_vain(user, cloud)
        user.click("Check the fingerprint…")
        user.read("someone is posing as it. Ask whoever runs it whether SHA256:")
        user.click("It was reinstalled…")
        user.read("could go to a stranger")
        user.click("Trust")
        wait_for_backups(user, cloud, 2)


def lose_to_another_computer(cloud):
    (writer,) = cloud.files.glob("haypile-writer-*")
    writer.rename(writer.with_suffix(".0123456789abcdef"))


def test_a_folder_that_was_taken_over_is_taken_back_or_left(user, cloud, webdav):
    cloud.create().back_up()
    lose_to_another_computer(cloud)
    back_up_in_vain(user, cloud)
    user.click("Take over…")
    user.click("Take over")
    wait_for_backups(user, cloud, 2)

    lose_to_another_computer(cloud)
    segments = cloud.segments()
    user.click("Back up now")
    user.click("Choose another folder…")
    user.click("Connect")
    user.read("Another computer backs up to")
    user.type("Address", f"http://{HOST}:{webdav.port}/Mine", enter=True)
    user.wait(lambda: user.front is user.window and not cloud.service.jobs.active())
    user.read(BACKED_UP)
    assert location(cloud).path == "Mine"
    assert cloud.segments() == segments
