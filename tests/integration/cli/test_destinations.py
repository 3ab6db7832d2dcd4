"""Several destinations for one plan, and several computers for one destination."""

import os
import shutil
import subprocess

import pytest

from app.desktop import hanging
from app.domain.errors import Reason
from tests.support import PASSWORD, stock
from tests.support.privileges import needs_root
from tests.support.shares import dead_share, share
from tests.support.trees import snapshot
from tests.support.waiting import wait_for


@pytest.fixture
def restored(haypile, files, tmp_path_factory):
    def restore(*options, plan="docs"):
        target = tmp_path_factory.mktemp("restored")
        haypile("restore", plan, "--to", target, *options)
        return snapshot(target / files.name)

    return restore


def places(haypile, *options):
    (plan,) = haypile("set", "docs", "--json", *options).json
    return [each["path"] for each in plan["destinations"]]


def test_a_destination_is_added_read_moved_and_removed(
    haypile, docs, files, drive, restored, tmp_path
):
    spare, moved = tmp_path / "spare", tmp_path / "moved"
    assert "only destination" in haypile("set", "docs", "--remove-to", drive, code=2).err
    assert "already a destination" in haypile("set", "docs", "--to", drive, code=2).err
    assert "for a server" in haypile("set", "docs", "--upload-limit", "1MB", code=2).err
    assert places(haypile, "--to", spare) == [str(drive), str(spare)]
    haypile("backup")
    old = snapshot(files)

    (files / "new.txt").write_text("only the spare has this")
    drive.rename(moved)
    assert f"cannot find {drive}" in haypile("backup", code=1).err
    assert not drive.exists()
    assert restored() == snapshot(files)

    assert (
        "are not this destination’s" in haypile("set", "docs", "--moved", drive, spare, code=2).err
    )
    assert "no backups in" in haypile("set", "docs", "--moved", drive, files, code=2).err
    assert places(haypile, "--moved", drive, moved) == [str(moved), str(spare)]
    assert restored() == snapshot(files) != old
    assert len(haypile("list", "docs", "--from", moved, "--json").json) == 1
    spare.rename(away := tmp_path / "away")
    assert f"--from {spare}" in haypile("list", "docs").err
    assert restored() == old
    away.rename(spare)

    assert places(haypile, "--remove-to", spare) == [str(moved)]
    assert "not one of this plan’s" in haypile("list", "docs", "--from", spare, code=2).err
    assert len(stock.borg(spare, "list", "--short").split()) == 2


def test_a_server_is_added_limited_renamed_and_done_without(haypile, docs, files, sshd, restored):
    old, new = sshd.address("old"), sshd.address("new")
    haypile("set", "docs", "--to", old, "--remote-borg", "borg-1.2")
    haypile("set", "docs", "--upload-limit", "50MB/s")
    (sshd.home / "old").rename(sshd.home / "new")
    shown = haypile("set", "docs", "--moved", old, new).out
    assert new in shown
    assert "--remote-borg borg-1.2 --upload-limit 50 MB/s" in shown.replace("\xa0", " ")
    haypile("backup")
    assert restored("--from", new) == snapshot(files)

    sshd.stop()
    (files / "new.txt").write_text("while the server is down")
    haypile("backup", code=1)
    assert restored() == snapshot(files)


def test_two_computers_share_a_repository_and_wait_for_its_lock(
    haypile, docs, program, start, finish, files, drive, restored, tmp_path
):
    laptop = {"HOME": str(tmp_path / "laptop"), "BORG_HOST_ID": "laptop@1"}
    photos = tmp_path / "photos"
    shutil.copytree(files, photos)
    program("add", "docs", "--source", photos, "--to", drive, "--keep-last", "1", env=laptop)
    haypile("backup")

    third = {"BORG_BASE_DIR": str(tmp_path / "third"), "BORG_HOST_ID": "third@2"}
    hold = [stock.BORG_1_4, "with-lock", drive, "cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, env=os.environ | third) as holder:
        wait_for((drive / "lock.roster").exists)
        (files / "new.txt").write_text("stored after the wait")
        backups = [start("backup"), start("backup", env=laptop)]
        for backup in backups:
            assert b"Waiting" in backup.stderr.readline()
    assert holder.returncode == 0
    for backup in backups:
        finish(backup)

    assert len(haypile("list", "docs", "--json").json) == 2
    assert len(program("list", "docs", "--json", env=laptop).json) == 1
    assert restored() == snapshot(files)
    stock.borg(drive, "check", "--verify-data", password=PASSWORD)


def test_a_share_holds_backups_and_is_waited_for(haypile, restored, files, tmp_path):
    mounted = tmp_path / "nas"
    mounted.mkdir()
    with share(files, mounted):
        haypile("add", "docs", "--source", mounted, "--to", mounted / "backups")
    assert "cannot find" in haypile("backup", code=2).err
    assert list(mounted.iterdir()) == []

    with share(files, mounted):
        haypile("backup")
    target = tmp_path / "target"
    with share(files, mounted):
        haypile("restore", "docs", "--to", target)
    stock.borg(files / "backups", "check")
    shutil.rmtree(files / "backups")
    assert snapshot(target / "nas", metadata=False) == snapshot(files, metadata=False)


@needs_root
def test_a_hung_share_holds_up_no_other_destination(
    haypile, service, files, drive, restored, tmp_path, monkeypatch
):
    monkeypatch.setattr(hanging, "TIMEOUT_SECONDS", 0.5)
    haypile("add", "docs", "--source", files, "--to", tmp_path / "nas", "--to", drive)
    with dead_share(tmp_path / "nas"):
        (scheduled,) = service.scheduler.run_due()
        assert scheduled.wait().run.counts_as_backup
        (files / "new.txt").write_text("by hand")
        assert "cannot find" in haypile("backup", code=1).err
        assert restored() == snapshot(files)
        hung, healthy = service.status.all()[0].destinations
        assert hung.waiting.reason is Reason.DESTINATION_ABSENT
        assert healthy.present


@needs_root
def test_a_source_on_a_hung_share_holds_up_no_change(haypile, files, drive, tmp_path, monkeypatch):
    monkeypatch.setattr(hanging, "TIMEOUT_SECONDS", 0.1)
    nas = tmp_path / "nas"
    (nas / "old").mkdir(parents=True)
    haypile("add", "docs", "--source", nas / "old", "--to", drive)
    with dead_share(nas):
        assert "does not answer" in haypile("set", "docs", "--source", nas / "new", code=2).err
        shown = haypile("set", "docs", "--source", files).out
    assert str(files) in shown
    assert str(nas / "old") in shown
