"""A cloud's login, its options and its budget, and plans with one that are exported."""

import os
import subprocess

import pytest

from tests.support import PASSWORD
from tests.support.cloud_commands import VARIABLE, url_of
from tests.support.clouds import WebDav, make_certificate
from tests.support.files import noise, write
from tests.support.home import isolate
from tests.support.http_proxy import HttpProxy
from tests.support.traces import holding
from tests.support.trees import snapshot


@pytest.fixture
def assert_restores(haypile, files, tmp_path_factory):
    def check(*options):
        haypile("restore", "docs", "--to", target := tmp_path_factory.mktemp("back"), *options)
        assert snapshot(target / "files") == snapshot(files)

    return check


def test_a_login_and_a_certificate_are_asked_for(
    terminal, haypile, files, home, tmp_path, monkeypatch, assert_restores
):
    monkeypatch.delenv("BORG_PASSPHRASE")
    with WebDav(tmp_path / "server", make_certificate(tmp_path / "own.pem")) as server:
        address = url_of(server, scheme="https")
        asked = terminal("add", "docs", "--source", files, "--to", address, "--password-in=file")
        asked.answer(f"Password of the account {server.user}", "mistyped")
        asked.expect("SHA256:")
        asked.answer("Trust this server?", "y")
        asked.expect("was refused")
        asked.answer("Password of the account", server.secret)
        asked.answer("New password", PASSWORD)
        asked.answer("Type it again", PASSWORD)
        assert server.secret not in asked.finish()

        for file in holding([server.secret.encode(), PASSWORD.encode()], home):
            file.unlink()
        asked = terminal("backup", "docs")
        asked.answer("Password of the account", server.secret)
        asked.answer("Password for", PASSWORD)
        asked.finish()
        assert_restores()


def test_the_variable_serves_a_computer_without_a_keyring_and_one_account_only(
    haypile, webdav, files, home, tmp_path, monkeypatch, assert_restores
):
    monkeypatch.setenv(VARIABLE, webdav.secret)
    adding = ("add", "docs", "--source", files, "--to", url_of(webdav))
    with HttpProxy(webdav.port) as other:
        elsewhere = url_of(webdav, "Other", port=other.port)
        assert "one account" in haypile(*adding, "--to", elsewhere, code=2).err
        assert VARIABLE in haypile(*adding).err
        haypile("backup", "docs")
        assert not holding([webdav.secret.encode()], home)

        exported = haypile("export").out.replace(str(webdav.port), str(other.port))
        own_id = haypile("set", "docs", "--json").json[0]["id"]
        foreign = exported.replace(own_id, "0" * 12).replace(str(files), str(tmp_path))
        (tmp_path / "foreign.json").write_text(foreign)
        haypile("import", tmp_path / "foreign.json")
        assert "no login" in haypile("backup", "docs 2", code=2).err
        assert other.requests == []
    haypile("remove", "docs 2")
    haypile("set", "docs", "--sign-in", "--password-in", "file")
    monkeypatch.delenv(VARIABLE)
    assert_restores()


def test_an_export_has_no_secret_and_its_cloud_waits_for_the_import(
    haypile, webdav, files, tmp_path, tmp_path_factory, monkeypatch, assert_restores
):
    with HttpProxy(webdav.port) as proxy:
        address = url_of(webdav, port=proxy.port)
        monkeypatch.setenv(VARIABLE, webdav.secret)
        options = ("--upload-limit=50MB", "--check-budget=none")
        choices = ("--destination-name=Away", "--destination-every=week")
        haypile("add", "docs", "--source", files, "--to", address, *options, *choices)
        haypile("backup", "docs")
        before = haypile("set", "docs", "--json").json
        (exported := tmp_path / "docs.json").write_text(haypile("export").out)
        assert "s3cret" not in exported.read_text()

        isolate(monkeypatch, tmp_path_factory.mktemp("second"))
        proxy.requests.clear()
        assert address in haypile("import", exported, "--dry-run").out
        haypile("run-due")
        haypile("import", exported)
        assert haypile("set", "docs", "--json").json == before
        assert proxy.requests == []
        haypile("set", "docs", "--sign-in", "--password-in=file")
        monkeypatch.delenv(VARIABLE)
        assert_restores("--from", "Away")

    isolate(monkeypatch, tmp_path_factory.mktemp("third"))
    assert "docs: 1 backup" in haypile("connect", webdav.download(tmp_path / "copy")).out
    assert_restores()


def test_a_check_says_that_the_budget_stopped_it(haypile, webdav, files):
    write(files, {f"photo{number}": noise(300_000, number) for number in range(20)})
    write(files, {"small": b"fits into any share"})
    options = ("--segment-size=1MB", "--check-budget=1MB")
    haypile("add", "docs", "--source", files, "--to", webdav.introduce(), *options)
    haypile("backup", "docs")
    stopped = haypile("verify", "docs", "--json")
    assert stopped.json[0]["stopped_by_budget"]
    assert 0 < stopped.json[0]["share_read"] < 1
    assert "download budget" in stopped.err
    assert stopped.json[0]["files_restored"]
    for command in ("set", "status"):
        cloud = haypile(command, "docs", "--json").json[0]["destinations"][0]["cloud"]
        assert cloud["check_budget"] == 10**6
        assert cloud["downloaded_this_month"] >= stopped.json[0]["bytes_read"] > 0
        assert "of 1 MB this month" in " ".join(haypile(command, "docs").out.split())

    haypile("set", "docs", "--check-budget=1TB")
    (whole,) = haypile("verify", "docs", "--json").json
    assert (whole["stopped_by_budget"], whole["share_read"]) == (False, 1)


def test_a_cloud_moves_with_its_settings_and_is_removed(
    haypile, webdav, files, drive, monkeypatch, assert_restores
):
    monkeypatch.setenv(VARIABLE, webdav.secret)
    places = ("--to", drive, "--to", url_of(webdav))
    haypile("add", "docs", "--source", files, *places, "--upload-limit=50MB", "--password-in=file")
    monkeypatch.delenv(VARIABLE)
    for option in ("--append-only", "--ssh-key=/key", "--fingerprint=SHA256:x"):
        assert option.partition("=")[0] in haypile("set", "docs", option, code=2).err
    haypile("backup", "docs")
    (webdav.root / "Backups").rename(webdav.root / "Moved")
    old, new = (f"http://127.0.0.1:{webdav.port}/{path}" for path in ("Backups", "Moved"))
    assert "USER@" in haypile("set", "docs", "--to", new, code=2).err
    moved = haypile("set", "docs", "--moved", old, new, "--json").json[0]["destinations"][1]
    assert (moved["path"], moved["cloud"]["upload_limit"]) == (url_of(webdav, "Moved"), 50 * 10**6)
    assert_restores("--from", new)
    left = haypile("set", "docs", "--remove-to", new, "--json").json[0]["destinations"]
    assert [each["path"] for each in left] == [str(drive)]


def test_sftp_takes_a_key_and_a_fingerprint(haypile, sshd, files, tmp_path, assert_restores):
    sshd.stop()
    sshd.start("Subsystem sftp internal-sftp")
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", sshd.host_key], text=True).split()[
        1
    ]
    address = f"sftp://{sshd.user}@127.0.0.1:{sshd.port}{tmp_path}/stored"
    adding = ("add", "docs", "--source", files, "--to", address, "--ssh-key", sshd.key)
    assert fingerprint in haypile(*adding, code=2).err
    haypile(*adding, "--fingerprint", fingerprint)
    tested = haypile("server", "test", address).out
    assert "Borg" not in tested
    assert "There are backups here" in tested
    haypile("backup", "docs")
    assert_restores()
    assert os.path.exists(tmp_path / "stored/config")
