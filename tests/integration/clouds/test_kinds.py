"""Each kind of storage takes backups, prunes them, and gives them back to stock Borg."""

import os

import pytest

from app.domain.addresses import parse_address
from app.domain.location import Cloud, CloudKind
from tests.support.cloud_plans import CloudDriver
from tests.support.clouds import S3, Samba, Sftp, WebDav
from tests.support.files import noise, write
from tests.support.plans import KEEP_ONE
from tests.support.privileges import needs_root
from tests.support.sshd import HOST
from tests.support.waiting import TIMEOUT


def trusted(service, place):
    if key := service.clouds.test(place).host_key:
        service.clouds.trust(place, key)
    report = service.clouds.test(place)
    assert report.inspection, report
    return report.inspection.location


def use(driver, place):
    driver.create(trusted(driver.service, place), segment_size=500_000, retention=KEEP_ONE)
    driver.back_up()
    write(driver.source, {"film.mp4": noise(900_000, 3)})
    driver.back_up()
    assert len(driver.names()) == 1
    driver.lose_local_copy()
    write(driver.source, {"film.mp4": noise(900_000, 4)})
    driver.back_up()
    (checked,) = driver.service.checks.start(driver.plan, full=True)
    assert checked.wait(TIMEOUT).check_state.restored
    driver.assert_whole()
    stored = sum(path.stat().st_size for path in driver.repository.glob("data/*/*"))
    assert stored < 3 * 900_000 + 700_000, "nothing was compacted"


@pytest.mark.slow
@pytest.mark.parametrize("kind", [WebDav, S3, Sftp, pytest.param(Samba, marks=needs_root)])
def test_from_a_form(service, files, tmp_path, kind):
    with kind(tmp_path / "server") as server:
        use(CloudDriver(service, server, files, tmp_path), server.place())


def test_a_remote_of_the_users_own(cloud, webdav):
    use(cloud, parse_address(webdav.introduce("my nas")))
    assert [(each.name, each.kind) for each in cloud.service.clouds.remotes()] == [
        ("my nas", "webdav")
    ]


def test_openssh_with_a_key_and_no_shell(cloud, sshd):
    sshd.stop()
    sshd.start("Subsystem sftp internal-sftp\nForceCommand internal-sftp")
    key = os.fsencode(sshd.key)
    use(cloud, Cloud(CloudKind.SFTP, HOST, str(cloud.files), sshd.user, sshd.port, key_file=key))
