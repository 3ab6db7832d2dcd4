"""Each way in which a cloud is mistyped, refuses, or belongs to another computer."""

import re
from pathlib import Path

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support import stock
from tests.support.cloud_commands import VARIABLE, url_of
from tests.support.clouds import S3, WebDav, make_certificate, rclone
from tests.support.file_systems import run
from tests.support.http_proxy import Exchange, HttpProxy

IN_A_FILE = ("--password-in", "file")


@pytest.fixture
def secret(monkeypatch):
    """Call it to set the variable, or to unset it."""
    return lambda text: monkeypatch.setenv(VARIABLE, text) if text else monkeypatch.delenv(VARIABLE)


@pytest.fixture
def proxy(scenario, webdav, secret):
    """The plan backs up through it, with a stored login."""
    with HttpProxy(webdav.port) as proxy:
        secret(webdav.secret)
        scenario.add(*IN_A_FILE, place=url_of(webdav, port=proxy.port))
        secret(None)
        yield proxy


@follows(
    Reason.CLOUD_ADDRESS_INVALID,
    Reason.SEGMENT_SIZE_INVALID,
    Reason.LOGIN_NEEDED,
    Reason.LOGIN_REFUSED,
    Reason.CLOUD_PLACE_MISSING,
)
def test_a_bucket_is_typed_until_it_is_right(scenario, webdav, secret, tmp_path):
    with_password = url_of(webdav).replace("@", ":hunter2@")
    told = scenario.meet(Reason.CLOUD_ADDRESS_INVALID, *scenario.adding(with_password))
    assert "hunter2" not in told.text
    adding = scenario.adding(url_of(webdav))
    scenario.meet(Reason.SEGMENT_SIZE_INVALID, *adding, "--segment-size=50")
    scenario.meet(Reason.LOGIN_NEEDED, *adding, "--segment-size=50MB")
    secret("wrong")
    scenario.meet(Reason.LOGIN_REFUSED, *adding)
    secret(webdav.secret)
    scenario.add("--segment-size=50MB", *IN_A_FILE, place=url_of(webdav))
    with S3(tmp_path / "s3") as s3:
        secret(s3.secret)
        bucket = url_of(s3, scheme="s3+http")
        mistyped = bucket.replace("/bucket/", "/bukket/")
        scenario.meet(Reason.CLOUD_PLACE_MISSING, "set", PLAN, "--to", mistyped)
        assert f"Key {s3.user}" in scenario.run("set", PLAN, "--to", bucket).out
        secret(None)
        scenario.work()
        scenario.run("backup", PLAN)
        scenario.restore_and_compare("--from", bucket)
    scenario.restore_and_compare("--from", url_of(webdav))


@follows(
    Reason.RCLONE_MISSING,
    Reason.RCLONE_REMOTE_UNKNOWN,
    Reason.RCLONE_MISCONFIGURED,
    Reason.CLOUD_WITHOUT_BORG,
)
def test_rclone_is_installed_and_given_its_remote(scenario, webdav, uninstalled, tmp_path):
    adding = scenario.adding("rclone:nas:Backups")
    with uninstalled("rclone"):
        scenario.meet(Reason.RCLONE_MISSING, *adding)
    scenario.meet(Reason.RCLONE_REMOTE_UNKNOWN, *adding)
    webdav.introduce("nas")
    config = Path.home() / ".config/rclone/rclone.conf"
    sound = config.read_text()
    config.write_text(sound.replace("type = webdav", "type = web-dav"))
    scenario.meet(Reason.RCLONE_MISCONFIGURED, *adding)
    config.write_text(sound)
    scenario.run(*adding)
    scenario.run("backup", PLAN)

    scenario.meet(Reason.CLOUD_WITHOUT_BORG, "borg", PLAN, "list")
    rclone("--config", config, "copy", "nas:Backups", copy := tmp_path / "copy")
    (name,) = stock.borg(copy, "list", "--short").decode().split()
    (into := tmp_path / "extracted").mkdir()
    stock.borg(copy, "extract", f"::{name}", cwd=into)
    scenario.compare(into / scenario.source.relative_to("/"))


@follows(Reason.CERTIFICATE_INVALID, Reason.CERTIFICATE_UNKNOWN, Reason.HOST_KEY_CHANGED)
def test_a_certificate_is_confirmed_under_its_name_and_when_renewed(scenario, secret, tmp_path):
    def renewed():
        """Returns the fingerprint as openssl prints it."""
        make_certificate(certificate, "DNS:localhost")
        return run("openssl", "x509", "-noout", "-fingerprint", "-sha256", "-in", certificate)

    certificate = tmp_path / "certificate.pem"
    first = renewed()
    with WebDav(tmp_path / "server", certificate) as server:
        secret(server.secret)
        scenario.meet(Reason.CERTIFICATE_INVALID, *scenario.adding(url_of(server, scheme="https")))
        address = url_of(server, scheme="https", host="localhost")
        told = scenario.meet(Reason.CERTIFICATE_UNKNOWN, *scenario.adding(address))
        assert first.partition("=")[2].strip() in told.err
        scenario.add("--fingerprint", first, *IN_A_FILE, place=address)
        secret(None)

        server.stop()
        second = renewed()
        server.start()
        scenario.meet(Reason.CERTIFICATE_UNKNOWN, "backup", PLAN)
        testing = ("server", "test", re.sub("//.*@", "//", address), "--fingerprint")
        scenario.meet(Reason.HOST_KEY_CHANGED, *testing, first)
        scenario.run(*testing, second.partition("=")[2].replace(":", " ").lower())
        scenario.back_up_and_compare()


@follows(Reason.LOGIN_EXPIRED, Reason.LOGIN_REFUSED)
def test_a_login_that_was_withdrawn_is_given_anew(scenario, webdav, proxy, secret):
    old = proxy.requests[-1].headers["Authorization"]

    def withdrawn(exchange):
        if exchange.request.headers.get("Authorization") == old:
            return exchange.answer(401, b"The access token has expired")
        return exchange.pass_on()

    webdav.stop()
    webdav.secret, proxy.decide = "the new one", withdrawn
    webdav.start()
    assert "--sign-in" in scenario.meet(Reason.LOGIN_EXPIRED, "backup", PLAN).err
    secret("the new onw")
    scenario.meet(Reason.LOGIN_REFUSED, "set", PLAN, "--sign-in")
    scenario.meet(Reason.LOGIN_EXPIRED, "backup", PLAN)  # What was refused is not stored.
    secret("\ufeffthe new one\r\n")
    scenario.run("set", PLAN, "--sign-in")
    secret(None)
    scenario.back_up_and_compare()


@follows(Reason.CLOUD_BUSY, Reason.CLOUD_FAILING, Reason.CLOUD_TWINS)
def test_backups_go_on_once_the_provider_answers_properly(scenario, proxy):
    def with_two_configs(exchange):
        if exchange.request.method != "PROPFIND":
            return exchange.pass_on()
        with proxy.sending(exchange.whole()) as answer:
            entry = rb"<D:response><D:href>[^<]*/config</D:href>.*?</D:response>"
            return exchange.answer(answer.status, re.sub(entry, rb"\g<0>\g<0>", answer.read()))

    proxy.decide = lambda exchange: exchange.answer(429, b"Too Many Requests")
    scenario.meet(Reason.CLOUD_BUSY, "backup", PLAN)
    proxy.decide = lambda exchange: exchange.answer(402, b"Your invoice is unpaid")
    assert "invoice" in scenario.meet(Reason.CLOUD_FAILING, "backup", PLAN).err
    proxy.decide = with_two_configs
    scenario.meet(Reason.CLOUD_TWINS, "backup", PLAN)
    proxy.decide = Exchange.pass_on
    scenario.back_up_and_compare()


@follows(Reason.CLOUD_FOLDER_TAKEN, Reason.CLOUD_TAKEN_OVER)
def test_a_second_computer_takes_over_and_the_first_takes_back(
    scenario, webdav, home, new_computer, monkeypatch
):
    scenario.add(place=webdav.introduce())
    scenario.run("backup", PLAN)

    new_computer()
    address = webdav.introduce()
    scenario.meet(Reason.CLOUD_FOLDER_TAKEN, *scenario.adding(address, "other"))
    scenario.run("connect", address)
    scenario.run("set", PLAN, "--activate")
    scenario.back_up_and_compare()

    monkeypatch.setenv("HOME", str(home))
    assert "--activate" in scenario.meet(Reason.CLOUD_TAKEN_OVER, "backup", PLAN).err
    scenario.run("set", PLAN, "--activate", "--only", address)
    scenario.back_up_and_compare()


@follows(Reason.SEGMENT_SIZE_REFUSED)
def test_a_server_that_runs_only_borg_serve_is_added_without_a_segment_size(scenario, sshd, home):
    sshd.introduce(home, key=False)
    sshd.authorized_keys.write_text(scenario.run("server", "key", sshd.address()).out)
    (public,) = (home / ".ssh").glob("haypile-*.pub")
    adding = (*scenario.adding(sshd.address()), "--ssh-key", public.with_suffix(""))
    scenario.meet(Reason.SEGMENT_SIZE_REFUSED, *adding, "--segment-size=10MB")
    scenario.run(*adding)
    stock.borg(sshd.home / "repository", "config", "::", "max_segment_size", "10000000")
    scenario.back_up_and_compare()


@follows(Reason.CLOUD_FILE_TOO_LARGE, Reason.CHECK_BUDGET_SPENT)
def test_limits_on_uploads_and_on_checks_are_raised(scenario, proxy):
    def limited(exchange):
        exchange.answer(413) if exchange.request.size > 2000 else exchange.pass_on()

    proxy.decide = limited
    scenario.meet(Reason.CLOUD_FILE_TOO_LARGE, "backup", PLAN)
    proxy.decide = Exchange.pass_on
    scenario.back_up_and_compare()

    scenario.run("set", PLAN, "--check-budget=0")
    proxy.requests.clear()
    scenario.meet(Reason.CHECK_BUDGET_SPENT, "verify", PLAN)
    assert proxy.requests == []
    scenario.run("verify", PLAN, "--full")
    scenario.run("set", PLAN, "--check-budget=1GB")
    scenario.run("verify", PLAN)
    scenario.restore_and_compare()
