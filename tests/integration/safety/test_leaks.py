"""Nothing of an encrypted backup lies in clear on this computer, and its state levels off."""

import contextlib
import os
import re
import shutil

import pytest

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.run import BackupOptions, NoteKind
from app.service import Service
from tests.support import PASSWORD, stock
from tests.support.damage import spoil_chunk
from tests.support.file_systems import run
from tests.support.files import contents, noise, write
from tests.support.plans import KEEP_ONE, PlanDriver, first_chunk, let_settle, refused
from tests.support.privileges import needs_root

pytestmark = pytest.mark.usefixtures("clock")


def test_names_lie_nowhere_in_clear_and_open_only_with_the_password(
    driver, source, home, tmp_path, monkeypatch
):
    driver.create()
    write(source, {"SECRETNAME": noise(5000)})
    (source / "link").symlink_to("/SECRETTARGET")
    os.setxattr(source / "SECRETNAME", "user.origin", b"SECRETVALUE")
    driver.add_backup()
    write(source, {"SECRETNAME": b"edited"})
    restore = driver.restore(to=None).details.run
    spoil_chunk(tmp_path / "repository", first_chunk(driver.view(), source / "SECRETNAME"))
    assert driver.service.checks.start(driver.plan, full=True)[0].wait().damage.paths()
    assert not [name for name, data in contents(home).items() if re.search(b"(?i)secret", data)]

    (tmp_path / "repository").rename(tmp_path / "unplugged")
    monkeypatch.delenv("BORG_PASSPHRASE")
    with contextlib.closing(Service(interactive=False)) as later:
        view = later.browse.view(driver.plan, driver.id)
        assert later.status.of(driver.plan.id).destinations[0].check_state.alarm.files == 1
        assert [n.kind for n in later.history.details(restore.id).notes] == [NoteKind.NAMES_LOCKED]
        with refused(Reason.PASSWORD_NEEDED):
            view.search("secret")
        with refused(Reason.PASSWORD_WRONG):
            later.passwords.supply(driver.plan.id, driver.id, "guess", PasswordStorage.NOWHERE)
        later.passwords.supply(driver.plan.id, driver.id, PASSWORD, PasswordStorage.NOWHERE)
        assert len(view.search("secret")) == 1
        assert b"SECRETNAME" in later.history.details(restore.id).notes[0].path
        assert later.checks.damage(driver.id).paths() == [bytes(source / "SECRETNAME")]


def test_a_changed_password_loses_nothing_and_the_old_one_opens_nothing(
    haypile, source, tmp_path, monkeypatch
):
    drive = tmp_path / "drive"
    haypile("add", "p", "--source", write(source, {"secret": b"x"}), "--to", drive)
    let_settle(BackupOptions().settling_seconds)
    haypile("backup")
    stock.borg(drive, "key", "change-passphrase", BORG_NEW_PASSPHRASE="changed elsewhere")
    monkeypatch.setenv("BORG_PASSPHRASE", "changed elsewhere")
    assert haypile("backup", "--json").json[0]["files_read"] == 0
    monkeypatch.setenv("BORG_PASSPHRASE", PASSWORD)
    assert not haypile("find", "p", "secret", code=2).out
    drive.rename(tmp_path / "unplugged")
    assert not haypile("find", "p", "secret", code=2).out
    monkeypatch.setenv("BORG_PASSPHRASE", "changed elsewhere")
    assert len(haypile("find", "p", "secret", "--json").json) == 1


@needs_root
@pytest.mark.usefixtures("real_start")
def test_a_check_without_a_runtime_folder_puts_nothing_decrypted_on_the_disk(
    haypile, source, home, tmp_path, disk, monkeypatch
):
    home_disk = disk(home)
    run("mount", "-t", "tmpfs", "none", "/dev/shm")
    monkeypatch.delenv("XDG_RUNTIME_DIR")
    monkeypatch.setenv("TMPDIR", str(home))
    write(source, {"TOPSECRET": b"TOPSECRET"})
    haypile("add", "p", "--source", source, "--to", tmp_path / "r")
    haypile("backup")
    shutil.rmtree(home / ".cache/haypile")
    assert haypile("verify", "p", "--json").json[0]["files_compared"] == 1
    home_disk.unmount()
    assert b"TOPSECRET" not in (tmp_path / "ext4.img").read_bytes()


def test_erasing_reaches_the_backups_of_an_earlier_home_folder(
    service, home, tmp_path, new_computer
):
    write(home, {"diary": b"x", "y": b""})
    first = PlanDriver(service, tmp_path / "repository").create(home).add_backup()
    driver = new_computer()
    driver.restore(to=None)
    driver.plan = driver.service.recovery.take_over(driver.plan.id)
    driver.add_backup()
    (job,) = driver.service.erasing.start(driver.plan, [bytes(tmp_path / "new home/diary")], False)
    assert job.wait().occurrences.backups == 2
    assert b"diary" not in stock.borg(driver.repository, "list", f"::{first.name}")


def test_the_cache_does_not_grow_while_nothing_changes(driver, source, home):
    driver.create()
    write(source, {f"{n // 100}/{n}": b"%d" % n for n in range(5000)})
    let_settle()
    sizes = []
    for _ in range(5):
        driver.back_up(scheduled=True)
        sizes.append(sum(map(len, contents(home / ".cache/haypile").values())))
    assert sizes[-1] - sizes[1] <= 6 * 16384 < sizes[1] / 5  # A few pages come and go.


def test_empty_folders_that_come_and_go_leave_nothing_in_the_catalog(service, source, tmp_path):
    driver = PlanDriver(service, tmp_path / "repository").create(source, retention=KEEP_ONE)
    counts = []
    for number in range(3):
        (folder := source / f"scratch {number}").mkdir()
        driver.add_backup()
        folder.rmdir()
        with driver.view().reading() as reader:
            counts.append(reader.db.execute("SELECT count(*) FROM folder").get)
    assert counts == counts[:1] * 3
