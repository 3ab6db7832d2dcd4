"""Everything that works on a drive works in a cloud."""

import os
import shutil
import time
from pathlib import Path

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.run import Outcome
from tests.support import PASSWORD, stock
from tests.support.endless import Endless
from tests.support.files import contents, noise, write
from tests.support.plans import KEEP_ONE, refused
from tests.support.segments import assert_no_counter_is_reused, counter_ranges
from tests.support.traces import holding
from tests.support.trees import snapshot
from tests.support.waiting import TIMEOUT, wait_for


def stored_bytes(cloud):
    return sum(path.stat().st_size for path in cloud.segments())


def test_previews_and_the_mount_need_nothing_local(cloud, service):
    large = noise(9_000_000, 5) + bytes(20_000_000) + noise(100, 6)
    write(cloud.source, {"large": large})
    cloud.create(segment_size=3_000_000).back_up()
    cloud.lose_local_copy()
    shutil.rmtree(cloud.folders.catalogs)
    before = contents(cloud.files)

    cloud.refresh()
    with cloud.view().reading() as reader:
        entry = reader.entry(cloud.view().at(None).id, bytes(cloud.source / "large"))
    assert cloud.read(entry, 5_000_000) == large[:5_000_000]
    top = Path(os.fsdecode(service.mounts.mount(cloud.plan, cloud.id).folder))
    assert contents(top / "latest" / cloud.source.relative_to("/")) == contents(cloud.source)
    assert contents(cloud.files) == before, "reading has written"

    write(cloud.source, {"later": b"while mounted"})
    cloud.back_up()
    later = top / "latest" / cloud.source.relative_to("/") / "later"
    wait_for(later.exists)
    assert later.read_bytes() == b"while mounted"
    service.mounts.unmount(cloud.plan.id)


def test_a_stopped_backup_goes_on_from_its_checkpoint(cloud):
    write(cloud.source, {"a film": noise(5_000_000, 7)})
    endless = Endless(cloud.source / "z")
    job = cloud.create().start_backup()
    endless.wait_for(job)
    job.stop()
    cloud.finish(job, Outcome.CANCELLED)
    (cloud.source / "z").unlink()
    before = stored_bytes(cloud)
    assert before > 5_000_000
    cloud.back_up()
    assert stored_bytes(cloud) < before + 100_000
    cloud.assert_whole()


def test_no_file_is_larger_than_asked_and_no_copy_stays_here(cloud, home):
    write(cloud.source, {f"more/{number}": noise(90_000, number) for number in range(100)})
    cloud.create(segment_size=1_000_000).back_up()
    assert max(path.stat().st_size for path in cloud.segments()) <= 1_000_000
    assert stored_bytes(cloud) > 9_000_000
    local = (path for path in cloud.folders.cloud_cache(cloud.id).rglob("*") if path.is_file())
    assert sum(path.stat().st_size for path in local) < 200_000
    cloud.assert_whole()


def test_erasing_leaves_nothing_there_or_here(cloud, service, home):
    versions = [f"the secret, version {number}. ".encode() * 20 for number in range(2)]
    cloud.create(encrypt=False, compression="none", segment_size=500_000)
    for version in versions:
        write(cloud.source, {"Geheim/diary": version})
        cloud.back_up()
    needles = [b"Geheim", *versions]
    assert all(holding([needle], cloud.files) for needle in needles)
    assert holding(needles, cloud.folders.cloud_cache(cloud.id))

    (job,) = service.erasing.start(cloud.plan, [bytes(cloud.source / "Geheim")], False)
    report = job.wait(TIMEOUT)
    assert (report.problem, report.occurrences.backups) == (None, 2)
    assert holding(needles, cloud.files, home) == []
    shutil.rmtree(cloud.source / "Geheim")
    cloud.back_up()
    cloud.assert_whole()


def test_only_the_new_password_opens_it(cloud, service, monkeypatch, home):
    cloud.create().back_up()
    service.passwords.supply(cloud.plan.id, cloud.id, PASSWORD, PasswordStorage.FILE)
    monkeypatch.delenv("BORG_PASSPHRASE")
    old_key = (cloud.files / "config").read_bytes().partition(b"key = ")[2].splitlines()[2].strip()
    assert holding([old_key], home)

    (job,) = service.keys.change_password(service.plans.get(cloud.plan.id), "a new one")
    assert job.wait(TIMEOUT).problem is None
    assert holding([old_key], cloud.files, home) == []
    cloud.back_up()
    cloud.assert_restores_itself()
    cloud.download()
    cloud.borg("check", "--verify-data", password="a new one")
    with pytest.raises(AssertionError, match="is incorrect"):
        cloud.borg("list")


def test_a_damaged_config_comes_back_from_its_copy(cloud):
    cloud.create().back_up()
    (cloud.files / "config").write_text("garbage")
    cloud.back_up()
    assert (cloud.files / "config").read_bytes() == (cloud.files / "haypile-config").read_bytes()
    cloud.assert_whole()


def lose_config(cloud):
    for name in ("config", "haypile-config"):
        (cloud.files / name).unlink()


def test_without_both_an_exported_key_brings_it_back(cloud, service, other_computer, tmp_path):
    cloud.create().back_up()
    cloud.download()
    cloud.borg("key", "export", "::", key := tmp_path / "key")
    lose_config(cloud)
    assert cloud.failure() is Reason.CONFIG_DAMAGED
    service.keys.import_key(cloud.plan, bytes(key)).wait(TIMEOUT)
    cloud.back_up()

    config = (cloud.files / "config").read_text()
    (cloud.files / "config").write_text(config.partition("key = ")[0])
    assert cloud.failure() is Reason.KEY_MISSING
    service.keys.import_key(cloud.plan, bytes(key)).wait(TIMEOUT)
    cloud.back_up()
    cloud.assert_whole()

    lose_config(cloud)
    with other_computer() as new:
        with refused(Reason.CONFIG_DAMAGED):
            new.connect()
        new.service.recovery.connect(new.server.place(), None, PasswordStorage.FILE, bytes(key))
        new.connect().assert_restores_itself()


def test_without_encryption_it_is_made_anew(cloud):
    cloud.create(encrypt=False).back_up()
    lose_config(cloud)
    cloud.assert_restores_itself()
    cloud.back_up()
    cloud.assert_whole()


def test_a_repository_that_stock_borg_made_is_taken_up(cloud, tmp_path):
    stock.borg(made := tmp_path / "made", "init", "--encryption=repokey-blake2")
    stock.borg(made, "create", "::theirs", cloud.source)
    shutil.copytree(made, cloud.files)
    before = stored_bytes(cloud)
    cloud.create(retention=KEEP_ONE).back_up()
    assert stored_bytes(cloud) < before + 100_000
    cloud.assert_whole()
    assert cloud.archives() == sorted([cloud.newest, "theirs"])
    assert_no_counter_is_reused(cloud.files, made)


def test_what_stock_borg_did_to_a_download_can_be_synced_back(cloud):
    first = cloud.create(segment_size=500_000).back_up().run.backup_name
    write(cloud.source, {"film.mp4": noise(900_000, 3)})
    cloud.back_up()
    cloud.download()
    cloud.borg("delete", f"::{first}")
    cloud.borg("compact", "--threshold=0")
    shutil.rmtree(cloud.files)
    shutil.copytree(cloud.repository, cloud.files)

    write(cloud.source, {"film.mp4": noise(900_000, 2)})  # Stock Borg has removed these chunks.
    cloud.back_up()
    assert first not in cloud.names()
    cloud.assert_whole()
    assert_no_counter_is_reused(cloud.files)


def test_an_older_copy_restores_and_takes_backups_once_accepted(cloud, service, tmp_path):
    first = cloud.create().back_up().run.backup_name
    then, older = snapshot(cloud.source), shutil.copytree(cloud.files, tmp_path / "older")
    write(cloud.source, {"film.mp4": noise(900_000, 3)})
    cloud.back_up()
    newer = cloud.files.rename(tmp_path / "newer")
    older.rename(cloud.files)

    assert cloud.failure() is Reason.DESTINATION_ROLLED_BACK
    service.older_copies.accept(cloud.plan, cloud.id).wait(TIMEOUT)
    cloud.back_up()
    assert cloud.names() == [first, cloud.newest]
    cloud.assert_whole()
    assert snapshot(cloud.extract(archive=first)) == then
    assert_no_counter_is_reused(cloud.files, newer)
    assert counter_ranges(cloud.files)[-1].start > counter_ranges(newer)[-1].stop + (1 << 40)


def test_it_is_known_by_its_repository(cloud, service, webdav):
    write(cloud.files, {"theirs": b"stays"})
    cloud.create().back_up()
    assert cloud.plan.destinations[0].location.path == "Backups/Haypile"

    cloud.files.rename(webdav.root / "Renamed")
    assert cloud.failure() is Reason.SERVER_LACKS_BACKUPS
    assert not cloud.files.exists()
    cloud.files.mkdir()
    stock.borg(cloud.files / "Haypile", "init", "--encryption=none")
    before = snapshot(cloud.files)
    assert cloud.failure() is Reason.DESTINATION_REPLACED
    assert snapshot(cloud.files) == before
    with refused(Reason.DESTINATION_OTHER):
        service.destinations.move(cloud.plan.id, cloud.id, webdav.place())

    service.destinations.move(cloud.plan.id, cloud.id, webdav.place("Renamed"))
    cloud.plan = service.plans.get(cloud.plan.id)
    cloud.back_up()
    cloud.assert_restores_itself()


@pytest.mark.parametrize("folder", ["Sauvegardes d'été/№ 1", "100% #1?/a+b&c=d", "a/[x]: y,z"])
def test_any_name_of_a_folder_is_only_a_name(cloud, webdav, folder):
    cloud.create(webdav.place(folder)).back_up()
    assert (webdav.root / folder / "config").exists()
    cloud.lose_local_copy()
    cloud.assert_restores_itself()


def test_uploads_keep_to_their_limit(cloud):
    cloud.create()
    cloud.relocate(upload_limit=1_000_000)
    write(cloud.source, {"more": noise(5_000_000, 9)})
    began = time.monotonic()
    cloud.back_up()
    # rclone starts with an allowance of up to 4 MB.
    assert time.monotonic() - began > (stored_bytes(cloud) - (4 << 20)) / 1_000_000 > 2
