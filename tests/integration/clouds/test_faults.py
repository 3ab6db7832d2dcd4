"""Requests that fail, or arrive twice or late. tests/faults/cloud tries them at every step."""

import contextlib
import os
import shutil
import time

import pytest
from borg.repository import LoggedIO

from app.desktop.folders import Folders
from app.domain.errors import Reason
from app.engine.repository.cloud import gaps, lease, storage
from app.engine.repository.cloud.listing import Listing
from app.engine.repository.cloud.remote import connected
from app.jobs.locks import fail_if_busy
from tests.faults.cloud.remote import SEGMENT, Remote
from tests.faults.invariants import Counters
from tests.support.cloud_plans import CloudDriver
from tests.support.clouds import S3, WebDav
from tests.support.files import noise, write
from tests.support.http_proxy import Exchange
from tests.support.plans import refused
from tests.support.waiting import TIMEOUT

on_s3 = pytest.mark.parametrize("remote", [S3], indirect=True)
on_both = pytest.mark.parametrize("remote", [WebDav, S3], indirect=True)


@pytest.fixture
def remote(request, tmp_path):
    with getattr(request, "param", WebDav)(tmp_path / "server") as server, Remote(server) as proxy:
        yield proxy


@pytest.fixture
def cloud(service, remote, source, tmp_path):
    write(source, {str(number): noise(70_000, number) for number in range(3)})
    return CloudDriver(service, remote.server, source, tmp_path)


@pytest.fixture
def connect(remote, monkeypatch):
    monkeypatch.setattr(storage, "_PAUSES", (0,))
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(connected(remote.place(), Folders.from_environment()))[1]


def create(cloud, remote):
    return cloud.create(remote.place(), segment_size=100_000)


@contextlib.contextmanager
def refusing(remote, condition, status=403):
    """Gives the requests that were refused. Haypile does not repeat one after a 403."""
    requests = []

    def fate(exchange):
        if condition(exchange.request):
            requests.append(exchange.request)
            exchange.answer(status, b"<Error><Code>AccessDenied</Code></Error>" * (status == 403))
        else:
            exchange.pass_on()

    remote.fate = fate
    yield requests
    remote.fate = Exchange.pass_on


def is_commit(request):
    return request.method == "PUT" and b"".join(request.body).endswith(LoggedIO.COMMIT)


def assert_nothing_is_reused(remote):
    counters = Counters()
    for (data,) in remote.segments.values():
        counters.note(data)
    counters.check()


@on_both
def test_the_config_is_never_missing_and_never_goes_back(cloud, remote, service):
    sent = []
    remote.fate = lambda exchange: (sent.append(exchange.request), exchange.pass_on())
    create(cloud, remote)
    old, first = remote.download()["config"], len(remote.states) - 1
    (job,) = service.keys.change_password(cloud.plan, "the next password")
    assert not job.wait(TIMEOUT).problem
    new = remote.download()["config"]
    assert {state.files.get("config") for state in remote.states[first:]} == {old, new}

    for request in [each for each in reversed(sent) if "config" in each.path and each.size]:
        remote.send(request)
        assert remote.download()["config"] == new
    cloud.back_up()
    assert {data for name, data in remote.download().items() if "config" in name} == {new}


def test_an_upload_without_the_key_cannot_become_the_config(cloud, remote):
    def fate(exchange):
        if exchange.request.method == "COPY" and not copies:
            copies.append(exchange.request)
            files = (state.files for state in remote.states)
            keyless = next(each["haypile-config"] for each in files if "haypile-config" in each)
            (cloud.files / "haypile-config").write_bytes(keyless)
        exchange.pass_on()

    copies, remote.fate = [], fate
    create(cloud, remote).back_up()
    assert copies
    cloud.assert_whole()


def test_a_rename_that_arrives_twice_removes_no_segment(cloud, remote):
    def fate(exchange):
        if exchange.request.method == "MOVE" and SEGMENT.search(exchange.request.path):
            assert exchange.request.headers["Overwrite"] == "F"
            remote.send(exchange.request)
        exchange.pass_on()

    remote.fate = fate
    create(cloud, remote).back_up()
    segments = [set(filter(SEGMENT.fullmatch, state.files)) for state in remote.states]
    assert segments == sorted(segments, key=len)
    cloud.assert_whole()


@on_s3
def test_a_commit_that_arrives_after_its_segments_were_removed_is_void(cloud, remote):
    create(cloud, remote)
    with refusing(remote, is_commit) as commits:
        cloud.failure()
    with refusing(remote, lambda request: request.method == "PUT" and "/data/" in request.path):
        cloud.failure()
    assert [*filter(SEGMENT.fullmatch, remote.download())] == ["data/0/0"]
    remote.send(commits[0])
    cloud.lose_local_copy()
    cloud.back_up()
    assert len(cloud.names()) == 1
    cloud.assert_whole()
    assert_nothing_is_reused(remote)
    assert not [name for name in remote.download() if name.startswith("haypile-gap")]


@on_s3
def test_a_void_commit_counts_for_nothing_although_it_was_seen(cloud, remote):
    create(cloud, remote)
    with refusing(remote, is_commit) as commits:
        cloud.failure()
    remote.send(commits[0])
    cloud.refresh()
    assert len(cloud.names()) == 1
    # What another computer leaves, if its listing was made before that commit arrived.
    files = remote.download() | {gaps.name_of(range(1, 200)): b""}
    del files["data/0/1"]
    remote.reset(files)
    cloud.back_up()
    assert len(cloud.names()) == 1
    cloud.assert_whole()


def test_numbers_are_not_used_again_after_the_storage_was_full(cloud, remote):
    create(cloud, remote)
    with refusing(remote, is_commit, 507):
        assert cloud.failure() is Reason.DESTINATION_FULL
    assert len(cloud.segments()) == 1
    cloud.back_up()
    assert_nothing_is_reused(remote)


def test_an_older_home_folder_does_not_use_the_counters_of_a_failed_backup(cloud, remote, tmp_path):
    create(cloud, remote).back_up()
    folders = (cloud.folders.cloud_cache(cloud.id), cloud.folders.borg_security)
    for folder in folders:
        shutil.copytree(folder, tmp_path / "older" / folder.name)
    write(cloud.source, {"new": noise(150_000, 4), "newer": noise(150_000, 5)})
    with refusing(remote, is_commit):
        cloud.failure()
    for folder in folders:
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "older" / folder.name, folder)
    write(cloud.source, {"new": noise(150_000, 6)})
    cloud.back_up()
    assert_nothing_is_reused(remote)


def test_a_set_up_that_failed_is_repeated_in_the_same_folder(cloud, remote):
    with (
        refusing(remote, lambda request: request.method == "PUT" and "config" in request.path),
        refused(Reason.DESTINATION_UNWRITABLE),
    ):
        create(cloud, remote)
    assert create(cloud, remote).plan.destinations[0].location.path == "Backups"


def test_a_false_404_is_not_taken_for_a_deletion(remote, connect):
    remote.reset({"config": b"x", "data/0/1": b"erased"})
    with refusing(remote, lambda _: True, 404), refused(Reason.SERVER_LACKS_BACKUPS):
        connect().delete("data/0/1")


def test_a_listing_that_breaks_off_shows_no_twins(remote, connect):
    remote.reset({"config": b"x", "nonce": b"y", "index.1": b"z"})
    remote.fate = lambda exchange: exchange.pass_on(0.9 if len(remote.requests) == 1 else 1)
    assert connect().list().files.keys() == {"config", "nonce", "index.1"}


@pytest.fixture
def sleep(remote, monkeypatch):
    """Lets an hour pass."""

    def sleep():
        for path in remote.server.root.glob("*/haypile-lease*"):
            os.utime(path, (time.time() - 3600,) * 2)
        monkeypatch.setattr(lease, "_now", lambda now=lease._now: now() + 3600)

    return sleep


def test_a_writer_that_has_slept_through_a_take_over_renames_nothing(remote, connect, sleep):
    def fate(exchange):
        if exchange.request.method == "PUT" and "/data/" in exchange.request.path:
            sleep()
            next(remote.server.root.glob("*/haypile-lease*")).unlink()
        exchange.pass_on()

    (ours := lease.Lease(files := connect(), "one")).acquire(Listing(), fail_if_busy)
    remote.fate = fate
    with refused(Reason.DESTINATION_BUSY):
        files.write("data/0/1", b"segment")
    ours.release()
    assert "data/0/1" not in remote.download()


def test_a_lease_that_is_renewed_while_it_is_taken_has_one_owner(remote, connect, sleep):
    def fate(exchange):
        if exchange.request.method == "PUT" and "gap" in exchange.request.path:
            sleeper.require_held()
        exchange.pass_on()

    (sleeper := lease.Lease(connect(), "one")).acquire(Listing(), fail_if_busy)
    sleep()
    remote.fate = fate
    with refused(Reason.DESTINATION_BUSY):
        lease.Lease(connect(), "other").acquire(Listing(), fail_if_busy)
    sleeper.require_held()
    sleeper.release()
