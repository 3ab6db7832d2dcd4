"""Who is contacted, who gets the secret, and what rclone is made to do."""

import os
import socket
import urllib.error
import urllib.request
from dataclasses import replace

import psutil
import pytest

from app.domain.connection import ConnectionStep
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.location import Cloud, CloudKind
from app.domain.run import Outcome
from tests.support.cloud_plans import CloudDriver
from tests.support.clouds import SECRET, Sftp, WebDav, make_certificate
from tests.support.endless import Endless
from tests.support.plans import refused
from tests.support.sshd import HOST, free_port
from tests.support.traces import holding
from tests.support.waiting import wait_for


def outcome(service, place):
    report = service.clouds.test(place)
    return report.failed, report.problem and report.problem.reason


def test_a_certificate_counts_once_confirmed_and_only_that_one(service, files, tmp_path):
    certificate = make_certificate(tmp_path / "first.pem")
    with WebDav(tmp_path / "server", certificate) as server:
        place = server.place(plain_http=False)
        assert outcome(service, place) == (ConnectionStep.IDENTIFY, Reason.CERTIFICATE_UNKNOWN)
        service.clouds.trust(place, service.clouds.test(place).host_key)
        cloud = CloudDriver(service, server, files, tmp_path).create(place)
        cloud.back_up()
        cloud.assert_restores_itself()

        server.stop()
        server.certificate = make_certificate(tmp_path / "second.pem")
        server.start()
        assert cloud.failure() is Reason.CERTIFICATE_UNKNOWN


def test_the_users_variables_do_not_turn_verifying_off(service, tmp_path, monkeypatch):
    monkeypatch.setenv("RCLONE_NO_CHECK_CERTIFICATE", "true")
    with WebDav(tmp_path / "server", make_certificate(tmp_path / "own.pem")) as server:
        place = server.place(plain_http=False)
        assert outcome(service, place) == (ConnectionStep.IDENTIFY, Reason.CERTIFICATE_UNKNOWN)


def test_a_host_key_counts_once_confirmed_and_only_that_one(service, files, tmp_path):
    with Sftp(tmp_path / "server") as server:
        place = server.place()
        assert outcome(service, place) == (ConnectionStep.IDENTIFY, Reason.HOST_KEY_UNKNOWN)
        service.clouds.trust(place, service.clouds.test(place).host_key)
        wrong = replace(place, secret="wrong")
        assert outcome(service, wrong) == (ConnectionStep.SIGN_IN, Reason.LOGIN_REFUSED)
        cloud = CloudDriver(service, server, files, tmp_path).create(place)

        server.stop()
        for key in (server.folder / "keys").rglob("id_*"):
            key.unlink()
        server.start()
        assert cloud.failure() is Reason.HOST_KEY_CHANGED


def test_an_own_sftp_remote_is_verified_too(service, tmp_path):
    with Sftp(tmp_path / "server") as server:
        server.introduce()
        place = Cloud(CloudKind.RCLONE, "remote", "Backups")
        assert outcome(service, place) == (ConnectionStep.IDENTIFY, Reason.HOST_KEY_UNKNOWN)
        service.clouds.trust(place, service.clouds.test(place).host_key)
        assert outcome(service, place) == (None, None)

        server.stop()
        for key in (server.folder / "keys").rglob("id_*"):
            key.unlink()
        server.start()
        assert outcome(service, place) == (ConnectionStep.IDENTIFY, Reason.HOST_KEY_CHANGED)


def test_the_secret_is_in_one_file_and_rclone_serves_nobody_else(cloud, service, home):
    endless = Endless(cloud.source / "z")
    job = cloud.create(encrypt=False, compression="none").start_backup()
    endless.wait_for(job)
    children = psutil.Process().children(recursive=True)
    ours = {each: each.as_dict(["cmdline"], [])["cmdline"] for each in children}
    (rclone,) = (each for each, words in ours.items() if words[:2] == ["rclone", "rcd"])
    assert not [words for words in ours.values() if SECRET in " ".join(words)]
    assert SECRET not in " ".join(rclone.environ().values())
    (listening,) = (each for each in rclone.net_connections() if each.status == "LISTEN")
    assert listening.laddr.ip == HOST
    with pytest.raises(urllib.error.HTTPError, match="401") as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{HOST}:{listening.laddr.port}/rc/noop", b""
        )
    refusal.value.close()

    job.stop()
    cloud.finish(job, Outcome.CANCELLED)
    wait_for(lambda: not rclone.is_running() or rclone.status() == psutil.STATUS_ZOMBIE)
    (cloud.source / "z").unlink()
    cloud.back_up()
    (kept,) = holding([SECRET.encode(), SECRET.partition(" ")[0].encode()], home, cloud.files)
    assert kept.stat().st_mode & 0o077 == 0
    service.plans.remove(cloud.plan.id)
    assert not kept.exists()


def test_a_stored_secret_goes_to_its_own_account_alone(cloud, service, webdav):
    cloud.create()
    known = replace(webdav.place("Other"), secret=None)
    assert outcome(service, known) == (None, None)
    for change in ({"port": free_port()}, {"host": "localhost"}, {"user": "another"}):
        assert outcome(service, replace(known, **change))[1] is Reason.LOGIN_NEEDED


def test_a_recovered_plans_other_clouds_are_not_contacted(cloud, service, other_computer, tmp_path):
    with WebDav(tmp_path / "second") as second:
        cloud.create()
        service.destinations.add(cloud.plan.id, second.place(), None, PasswordStorage.FILE)
        plan = service.plans.get(cloud.plan.id)
        assert all(job.wait().run.backup_name for job in service.backups.start(plan))
    with socket.create_server((HOST, second.port)) as listener, other_computer() as new:
        new.connect()
        assert len(new.service.recovery.origin(new.plan).destinations) >= 1
        new.plan = new.service.recovery.take_over(new.plan.id)
        new.back_up()
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "remote", [":sftp,ssh='{}'", "remote,bearer_token_command='{}'", "--password-command={}"]
)
def test_a_location_cannot_give_rclone_options(service, webdav, tmp_path, remote):
    webdav.introduce()
    command = f"touch {tmp_path}/ran"
    with refused(Reason.CLOUD_ADDRESS_INVALID):
        service.clouds.test(Cloud(CloudKind.RCLONE, remote.format(command), "Backups"))
    odd = remote.format(command).replace("/", " ")
    assert outcome(service, Cloud(CloudKind.RCLONE, "remote", f"a/{odd}")) == (None, None)
    assert outcome(service, webdav.place(user=odd))[1] is Reason.LOGIN_REFUSED
    assert not os.path.exists(tmp_path / "ran")
