"""Each form, from what is typed to a connection that works or to the cause of its failure."""

import pytest

from app.domain.location import DEFAULT_CHECK_BUDGET
from tests.gui.clouds.steps import open_form, sign_in_to_webdav, text_in
from tests.support.clouds import S3, Samba, Sftp, WebDav, make_certificate
from tests.support.http_proxy import HttpProxy
from tests.support.privileges import needs_root
from tests.support.sshd import HOST, free_port

WHAT = "What should be backed up?"


def start_backing_up(user, service):
    """With no keyring, so that what was typed must outlast its failure."""
    user.read(WHAT)
    user.click("Continue")
    user.type("Password", "plough lantern river eight")
    assert not user.sees("parity")
    user.type("The same password again", "plough lantern river eight", enter=True)
    user.click("Keep in a file")
    user.read("Your files are backed up")
    (plan,) = service.plans.all()
    return plan.destinations[0].location


def test_nextcloud_takes_the_address_that_the_browser_shows(user, service, webdav, home):
    (files := webdav.root / "nc/remote.php/webdav").mkdir(parents=True)
    (home / "letter.txt").write_text("Dear you")
    user.launch()
    open_form(user, "Nextcloud")
    user.click("Connect")
    user.read("Fill in “Address”.")
    user.type("Address", f" {HOST}:{webdav.port}/nc/index.php/apps/files/files/7?dir=/My%20own ")
    assert text_in(user, "Folder") == "My own"
    assert not user.sees("unencrypted")
    user.type("User name", webdav.user, enter=True)
    user.read("Fill in “App password”.")
    user.type("App password", webdav.secret + " ", enter=True)
    user.read("does not offer https://")

    user.type("Address", "http://" + text_in(user, "Address").strip())
    user.read("your login travels unencrypted")
    user.click("Connect")
    user.read("The step “Sign in” failed. The login for")
    user.read("begins or ends with a space")
    assert not user.sees("Check its identity")
    user.type("App password", webdav.secret, enter=True)

    assert start_backing_up(user, service).check_budget == DEFAULT_CHECK_BUDGET
    assert (files / "My own" / "config").exists()
    user.open_page("Files to back up")
    user.click("Advanced")
    user.read("Threads")
    assert not user.sees("parity")


def test_a_missing_bucket_is_named(user, tmp_path):
    with S3(tmp_path / "s3") as server:
        user.launch()
        open_form(user, "S3")
        user.type("Endpoint", f"http://{HOST}:{server.port}")
        user.type("Bucket", "bukket")
        user.type("Access key ID", server.user)
        user.type("Secret access key", server.secret, enter=True)
        user.read("The step “Open the folder” failed.")
        user.read("no bucket, share or folder “bukket”")
        user.type("Bucket", "bucket", enter=True)
        user.read(WHAT)


def test_a_server_that_is_down_or_full_says_so(user, webdav):
    def refuse_uploads(exchange):
        exchange.answer(507) if exchange.request.method == "PUT" else exchange.pass_on()

    user.launch()
    sign_in_to_webdav(user, webdav, port=free_port())
    user.read("The step “Reach the server” failed.")
    with HttpProxy(webdav.port, decide=refuse_uploads) as proxy:
        user.type("Address", f"http://{HOST}:{proxy.port}/Backups", enter=True)
        user.read("The step “Write a file” failed. There is not enough space")


def test_a_certificate_is_confirmed_and_another_one_is_a_warning(user, tmp_path):
    with WebDav(tmp_path / "nas", make_certificate(tmp_path / "nas.pem")) as nas:
        user.launch()
        sign_in_to_webdav(user, nas, scheme="")
        user.read("SHA256:")
        assert not user.sees("failed")
        user.click("Trust this server")
        user.read(WHAT)

        nas.stop()
        make_certificate(nas.certificate)
        nas.start()
        user.click("Back")
        user.type("User name", nas.user, enter=True)
        user.read("someone is posing as it")
        assert not user.sees("Trust this server")
        user.click("It was renewed…")
        user.click("Trust")
        user.read(WHAT)


def test_sftp_with_a_password(user, tmp_path):
    with Sftp(tmp_path / "sftp") as server:
        user.launch()
        open_form(user, "SFTP")
        user.type("Server", f"{server.user}@{HOST}:{server.port}")
        user.type("Password", server.secret, enter=True)
        user.read("SHA256:")
        user.click("Trust this server")
        user.read(WHAT)


def test_sftp_with_a_key_file(user, sshd, tmp_path):
    sshd.stop()
    sshd.start("Subsystem sftp internal-sftp")
    (no_key := tmp_path / "notes.txt").write_text("no key")
    user.launch()
    open_form(user, "SFTP")
    user.type("Server", f"sftp://{sshd.user}@{HOST}:{sshd.port}{tmp_path}/Backups")
    user.click("Choose…")
    user.pick(no_key)
    assert not user.named("Password")
    user.click("Connect")
    user.read("cannot be used as an SSH key")
    user.click("Choose…")
    user.pick(sshd.key)
    user.click("Connect")
    user.click("Trust this server")
    user.read(WHAT)


@needs_root
def test_a_windows_share(user, service, tmp_path):
    with Samba(tmp_path / "samba") as server:
        user.launch()
        open_form(user, "Windows share")
        user.type("Server", rf"\\{HOST}:{server.port}\shaer\My backups")
        user.type("User name", server.user)
        user.type("Password", server.secret, enter=True)
        user.read("no bucket, share or folder “shaer”")
        user.type("Share", "share", enter=True)
        assert start_backing_up(user, service).check_budget is None
        assert (server.root / "My backups" / "config").exists()


def test_a_remote_appears_once_it_is_in_rclones_configuration(user, service, webdav):
    user.launch()
    open_form(user, "An rclone remote")
    user.read("rclone config")
    user.click("Connect")
    user.read("Fill in “Remote”.")
    webdav.introduce("my nas")
    user.click("Look again")
    user.choose("Remote", "my nas (webdav)")
    user.click("Connect")
    assert start_backing_up(user, service).url == "rclone:my nas:Haypile"


def test_a_password_stays_with_the_kind_that_it_was_typed_for(user):
    user.launch()
    open_form(user, "WebDAV")
    user.type("Password", "secret")
    user.choose("Storage", "SFTP")
    assert text_in(user, "Password") == ""
    user.choose("Storage", "WebDAV")
    assert text_in(user, "Password") == "secret"


@pytest.mark.parametrize("kind", ["Nextcloud", "An rclone remote"])
def test_without_rclone_the_form_names_the_package(user, monkeypatch, tmp_path, kind):
    user.launch()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        open_form(user, kind)
        user.read("Install the package “rclone”")
        user.settle()
    user.click("Look again")
    user.wait(lambda: not user.sees("Install the package"))
