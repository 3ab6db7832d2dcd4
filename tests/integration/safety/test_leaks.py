"""Nothing of an encrypted backup lies in clear on this computer, and its state levels off."""

import contextlib
import os
import re
import shutil

from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.run import BackupOptions, NoteKind
from app.service import Service
from tests.integration.backup.rig import let_settle, noise
from tests.support import PASSWORD, stock
from tests.support.damage import spoil_chunk
from tests.support.file_systems import run
from tests.support.privileges import needs_root
from tests.support.shelf import KEEP_ONE, Shelf, contents, first_chunk, refused, write


def test_names_lie_nowhere_in_clear_and_open_only_with_the_password(
    shelf, source, home, tmp_path, monkeypatch
):
    write(source, {"SECRETNAME": noise(5000)})
    (source / "link").symlink_to("/SECRETTARGET")
    os.setxattr(source / "SECRETNAME", "user.origin", b"SECRETVALUE")
    shelf.back_up()
    write(source, {"SECRETNAME": b"edited"})
    restore = shelf.restore(to=None).details.run
    spoil_chunk(tmp_path / "repository", first_chunk(shelf.view, source / "SECRETNAME"))
    assert shelf.service.checks.start(shelf.plan, full=True)[0].wait().damage.paths()
    assert not [name for name, data in contents(home).items() if re.search(b"(?i)secret", data)]

    (tmp_path / "repository").rename(tmp_path / "unplugged")
    monkeypatch.delenv("BORG_PASSPHRASE")
    with contextlib.closing(Service(interactive=False)) as later:
        view = later.browse.view(shelf.plan, shelf.id)
        assert later.status.of(shelf.plan.id).destinations[0].check_state.alarm.files == 1
        assert [n.kind for n in later.history.details(restore.id).notes] == [NoteKind.NAMES_LOCKED]
        with refused(Reason.PASSWORD_NEEDED):
            view.search("secret")
        with refused(Reason.PASSWORD_WRONG):
            later.passwords.supply(shelf.plan.id, shelf.id, "guess", PasswordStorage.NOWHERE)
        later.passwords.supply(shelf.plan.id, shelf.id, PASSWORD, PasswordStorage.NOWHERE)
        assert len(view.search("secret")) == 1
        assert b"SECRETNAME" in later.history.details(restore.id).notes[0].path
        assert later.checks.damage(shelf.id).paths() == [bytes(source / "SECRETNAME")]


def test_a_changed_password_loses_nothing_and_the_old_one_opens_nothing(
    haypile, source, tmp_path, monkeypatch
):
    drive = tmp_path / "drive"
    haypile("add", "p", "--source", write(source, {"secret": b"x"}), "--to", drive)
    let_settle()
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
    first = Shelf.new(service, tmp_path / "repository", home).back_up()
    shelf = new_computer()
    shelf.restore(to=None)
    shelf.plan = shelf.service.recovery.take_over(shelf.plan.id)
    shelf.back_up()
    (job,) = shelf.service.erasing.start(shelf.plan, [bytes(tmp_path / "new home/diary")], False)
    assert job.wait().traces.backups == 2
    assert b"diary" not in stock.borg(shelf.folder, "list", f"::{first.name}")


def test_the_cache_does_not_grow_while_nothing_changes(shelf, source, home):
    write(source, {f"{n // 100}/{n}": b"%d" % n for n in range(5000)})
    let_settle()
    sizes = []
    for _ in range(5):
        shelf.service.backups.start(shelf.plan, BackupOptions(scheduled=True))[0].wait()
        sizes.append(sum(map(len, contents(home / ".cache/haypile").values())))
    assert sizes[-1] < sizes[1] * 1.05


def test_empty_folders_that_come_and_go_leave_nothing_in_the_catalog(service, source, tmp_path):
    shelf = Shelf.new(service, tmp_path / "repository", source, retention=KEEP_ONE)
    counts = []
    for number in range(3):
        (folder := source / f"scratch {number}").mkdir()
        shelf.back_up()
        folder.rmdir()
        with shelf.view.reading() as reader:
            counts.append(reader.db.execute("SELECT count(*) FROM folder").get)
    assert counts == counts[:1] * 3
