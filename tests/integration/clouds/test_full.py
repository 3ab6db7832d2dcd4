"""A cloud whose quota is used up."""

import shutil
import subprocess

import pytest

from app.domain.errors import Reason
from app.domain.run import Outcome
from tests.support.cloud_plans import CloudDriver
from tests.support.clouds import Sftp
from tests.support.file_systems import small_disk
from tests.support.files import noise, write
from tests.support.http_proxy import HttpProxy
from tests.support.plans import delete_backups
from tests.support.privileges import needs_root
from tests.support.waiting import TIMEOUT

QUOTA = 10 << 20


def used(folder):
    """Files may be renamed meanwhile."""
    return int(subprocess.run(["du", "-sb", folder], capture_output=True).stdout.split()[0])


def fill_and_free(cloud):
    write(cloud.source, {f"old/{number}": noise(400_000, 100 + number) for number in range(12)})
    first = cloud.back_up().run.backup_name
    shutil.rmtree(cloud.source / "old")
    cloud.back_up()
    before = used(cloud.files)

    write(cloud.source, {f"new/{number}": noise(400_000, 200 + number) for number in range(12)})
    assert cloud.failure() is Reason.DESTINATION_FULL
    assert used(cloud.files) < before + 50_000, "the failed backup still takes up room"
    deleted = delete_backups(cloud.service, cloud.plan, cloud.id, [first]).wait(TIMEOUT)
    assert deleted.run.outcome is Outcome.SUCCEEDED
    cloud.back_up()
    cloud.assert_whole()


def test_a_quota_is_named_and_deleting_a_backup_makes_room(cloud, webdav):
    def within_quota(exchange):
        size = exchange.request.size if exchange.request.method == "PUT" else 0
        if size and used(webdav.root) + size > QUOTA:
            exchange.answer(507)
        else:
            exchange.pass_on()

    with HttpProxy(webdav.port, decide=within_quota) as proxy:
        fill_and_free(cloud.create(webdav.place(port=proxy.port), segment_size=500_000))


@needs_root
@pytest.mark.slow
def test_so_is_a_full_disk_where_the_server_says_only_that_it_failed(
    service, files, mounts, tmp_path
):
    with Sftp(mounts(small_disk(tmp_path / "disk", QUOTA))) as server:
        service.clouds.trust(server.place(), service.clouds.test(server.place()).host_key)
        fill_and_free(CloudDriver(service, server, files, tmp_path).create(segment_size=500_000))
