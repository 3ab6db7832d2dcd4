"""Moving in: an imported plan backs up into the other program's repository, and spares it."""

import os
import shlex
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from app.domain.retention import DAYS_UNTIL_GONE
from app.domain.schedule import Retention
from app.service import Service
from tests.support import PASSWORD, stock
from tests.support.settings_files import borgmatic_config, pika_backup, save, vorta_profile
from tests.support.sshd import Sshd
from tests.support.trees import snapshot


@pytest.fixture(autouse=True)
def _no_password_in_the_environment(home, monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")


def archives(repository):
    return stock.borg(repository, "list", "--short").decode().split()


def test_borgmatic_goes_on_in_its_repository(haypile, files, drive, tmp_path):
    for name in ("keep/a.txt", "keep/a.o", "tmp/b.txt", "tmp/wanted/c.txt", "Vidéos/d.txt"):
        save(files / name, name)
    rules = [f"- {files}/**/*.o", f"+ {files}/tmp/wanted", f"- {files}/tmp"]
    stock.borg(drive, "init", "--encryption=repokey")
    options = [*(f"--pattern={rule}" for rule in rules), "--exclude=*.iso", "--exclude=*/Vidéos"]
    stock.borg(drive, "create", "--timestamp=2020-01-01T00:00:00", *options, "::theirs", files)
    ran, asked = tmp_path / "ran", tmp_path / "asked"
    password_command = f"sh -c {shlex.quote(f'echo >> {asked}; echo {PASSWORD}')}"
    more = (
        f"patterns: {rules}\nencryption_passcommand: {password_command}\n"
        f"after_backup: [touch {ran}]\n"
    )
    config = save(tmp_path / "etc/laptop.yaml", borgmatic_config(files, drive, more))
    before = snapshot(drive), snapshot(tmp_path / "etc")

    assert "Nothing was imported" in haypile("import", config, "--dry-run", code=1).err
    assert haypile("status", "--json").json == []
    assert "was not run" in haypile("import", config, code=1).err
    assert "has this plan already" in haypile("import", config, code=1).err
    assert not asked.exists()
    haypile("remove", "laptop")
    approving = ("--approve", password_command, "--password-in", "file")
    (record,) = haypile("import", config, *approving, "--json", code=1).json
    assert [note["kind"] for note in record["notes"]] == ["no-schedule", "commands"]
    assert asked.read_text() == "\n"
    assert (snapshot(drive), snapshot(tmp_path / "etc")) == before

    assert "approve" in haypile("backup", "laptop", code=2).err
    assert not ran.exists()
    haypile("approve", "laptop", "--yes")
    haypile("set", "laptop", "--keep-last", "1")
    haypile("backup", "laptop")
    haypile("backup", "laptop")
    assert ran.exists()
    theirs, ours = archives(drive)
    stored = [
        {
            path: found["content"]
            for path, found in snapshot(stock.extract(drive, name, tmp_path / name, files)).items()
            if "content" in found
        }
        for name in (theirs, ours)
    ]
    assert theirs == "theirs"
    assert stored[0] == stored[1]
    assert len(stored[0]) == 4


def test_a_drive_that_is_absent_is_identified_by_its_first_backup(haypile, files, drive, tmp_path):
    away, other = tmp_path / "away", tmp_path / "other"
    stock.borg(away, "init", "--encryption=repokey")
    stock.borg(other, "init", "--encryption=none")
    profile = save(tmp_path / "vorta.json", vorta_profile(files, drive, password=PASSWORD))
    assert "waits for them" in haypile("import", profile, "--password-in", "file", code=1).err
    pika = save(tmp_path / "backup.json", [pika_backup(files, drive, "ab" * 32)])
    haypile("import", pika, code=1)
    assert "cannot find" in haypile("backup", "Café", code=2).err
    assert not drive.exists()
    other.rename(drive)
    assert "not encrypted" in haypile("backup", "Café", code=2).err
    drive.rename(other)
    away.rename(drive)
    assert "not this plan’s" in haypile("backup", "Données", code=2).err
    haypile("backup", "Café")
    haypile("restore", "Café", "--to", tmp_path / "back")
    (files / "disk.iso").unlink()
    assert snapshot(tmp_path / "back/files", False) == snapshot(files, False)
    drive.rename(away)
    other.rename(drive)
    assert "not this plan’s" in haypile("backup", "Café", code=2).err
    passwords = tmp_path / "home/.local/share/haypile/passwords"
    assert [len(each.name) for each in passwords.iterdir()] == [64]


def test_a_server_is_left_alone_until_the_first_backup(haypile, files, home, tmp_path):
    with Sshd(tmp_path / "server") as sshd:
        sshd.introduce(home)
        repository = sshd.home / "repository"
        stock.borg(repository, "init", "--encryption=repokey")
        more = f"encryption_passphrase: {PASSWORD}\nremote_path: borg-1.2\n"
        config = save(tmp_path / "nas.yaml", borgmatic_config(files, sshd.address(), more))
        quiet = (sshd.folder / "log").read_text()
        haypile("import", config, "--password-in", "file", code=1)
        haypile("status")
        assert (sshd.folder / "log").read_text() == quiet
        haypile("run-due")
        assert (sshd.folder / "log").read_text() != quiet
    (name,) = archives(repository)
    (files / "disk.iso").unlink()
    restored = stock.extract(repository, name, tmp_path / "back", files)
    assert snapshot(restored) == snapshot(files)


def test_an_export_holds_no_password_and_works_on_a_new_computer(
    haypile, files, drive, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("BORG_PASSPHRASE", PASSWORD)
    haypile("add", "docs", "--source", files, "--to", drive, "--password-in", "file")
    exported = haypile("export", "docs").out
    assert PASSWORD not in exported
    shutil.rmtree(home)
    home.mkdir()
    cut = save(tmp_path / "cut.json", exported[:-20])
    assert os.fsdecode(cut) in haypile("import", cut, code=2).err
    haypile("export", code=2)
    haypile("import", save(tmp_path / "docs.json", exported))
    assert haypile("export").out == exported
    haypile("backup", "docs")
    assert len(archives(drive)) == 1


def test_an_imported_plan_thins_out_the_old_computers_backups_in_time(
    haypile, files, drive, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("BORG_PASSPHRASE", PASSWORD)
    haypile("add", "docs", "--source", files, "--to", drive, "--keep-last", "2")
    haypile("backup")
    haypile("backup")
    exported = save(tmp_path / "docs.json", haypile("export").out)
    shutil.rmtree(home)
    home.mkdir()
    haypile("import", exported)
    haypile("backup")

    one = Retention(within_hours=0, last=1, daily=0, weekly=0, monthly=0)

    def staying(days_later):
        later = datetime.now(UTC) + timedelta(days=days_later)
        with closing(Service(interactive=False, clock=lambda: later)) as service:
            (plan,) = service.plans.all()
            verdicts = service.pruning.preview(plan, plan.destinations[0].repository_id, one)
        return [verdict.stays for verdict in verdicts]

    assert staying(DAYS_UNTIL_GONE - 1) == [True, True, True]
    assert staying(DAYS_UNTIL_GONE + 1) == [False, True, True]
