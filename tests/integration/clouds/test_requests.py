"""Requests cost time, and often money."""

import pytest

from tests.support.cloud_plans import CloudDriver
from tests.support.clouds import S3
from tests.support.files import noise, write
from tests.support.http_proxy import HttpProxy
from tests.support.plans import KEEP_ONE, delete_backups
from tests.support.waiting import TIMEOUT


@pytest.mark.slow
def test_they_are_few_and_do_not_grow_with_the_number_of_files(service, source, tmp_path):
    def count(step, *arguments, **options):
        proxy.requests.clear()
        step(*arguments, **options)
        return len(proxy.requests)

    def prune(name):
        delete_backups(service, cloud.plan, cloud.id, [name]).wait(TIMEOUT)
        assert name not in cloud.names()

    with S3(tmp_path / "server") as server, HttpProxy(server.port) as proxy:
        cloud = CloudDriver(service, server, source, tmp_path)
        cloud.create(server.place(port=proxy.port))
        write(source, {f"{number % 30}/{number}": noise(500, number) for number in range(3000)})
        first = cloud.back_up().run.backup_name
        assert count(cloud.assert_restores_itself) <= 20
        assert count(cloud.restore, source / "7/7", to=tmp_path / "one") <= 10

        write(source, {f"{n % 30}/{n}": noise(500, 3000 + n) for n in range(3000) if n % 3})
        cloud.back_up()
        assert count(prune, first) <= 50

        cloud.change(retention=KEEP_ONE)
        write(source, {"7/7": b"edited"})
        assert count(cloud.back_up) <= 25
        assert len(cloud.names()) == 1
        cloud.assert_whole()


def test_a_backup_and_its_pruning_leave_a_local_index_that_is_current(
    service, webdav, files, tmp_path
):
    with HttpProxy(webdav.port) as proxy:
        cloud = CloudDriver(service, webdav, files, tmp_path)
        cloud.create(webdav.place(port=proxy.port), retention=KEEP_ONE).back_up()
        for text in (b"edited", b"edited again"):
            write(files, {"notes/7.txt": text})
            proxy.requests.clear()
            cloud.back_up()
            assert not [each for each in proxy.requests if str(each).startswith("GET /Backups/d")]
            (index,) = cloud.folders.cloud_cache(cloud.id).glob("index.*")
            assert index.name == f"index.{cloud.segments()[-1].name}"
        assert len(cloud.names()) == 1
        cloud.assert_whole()


def test_a_check_downloads_a_small_backup_once(service, webdav, files, tmp_path):
    with HttpProxy(webdav.port) as proxy:
        cloud = CloudDriver(service, webdav, files, tmp_path).create(webdav.place(port=proxy.port))
        for turn in range(3):
            write(files, {"notes/7.txt": noise(100, turn)})
            cloud.back_up()
        proxy.requests.clear()
        cloud.check()
        download = f"GET /Backups/data/0/{cloud.segments()[-2].name}"
        assert list(map(str, proxy.requests)).count(download) == 1
