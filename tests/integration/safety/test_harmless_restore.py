"""A restore widens no access, loses no name, and destroys nothing."""

import os
import stat
from urllib.parse import unquote_to_bytes

import pytest

from app.domain.restore import Existing
from app.domain.run import NoteKind
from tests.support.file_systems import run
from tests.support.files import contents, write
from tests.support.plans import PlanDriver, noted
from tests.support.privileges import needs_root, obey_permissions
from tests.support.trees import snapshot

pytestmark = pytest.mark.usefixtures("clock")


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def test_nobody_gets_more_access_than_the_backup_gave(driver, source):
    driver.create()
    private = ("empty", "used", "untouched")
    write(source, {f"{name}/tax": b"x" for name in private} | {"key": b"k"})
    for name in private:
        (source / name).chmod(0o700)
    (source / "key").chmod(0o600)
    write(source, {"shared/plain": b"p", "shared/sub/plain": b"p"})
    run("setfacl", "--default", "--modify", "u:1234:rwx", source / "shared")
    before = snapshot(source)
    driver.add_backup()
    for name in ("empty/tax", "used/tax", "shared/plain", "shared/sub/plain"):
        (source / name).unlink()
    (source / "shared/sub").rmdir()
    write(source, {"used/new": b"", "shared/new": b""})
    for name in (*private, "key"):
        (source / name).chmod(0o777)

    result = driver.restore(to=None)
    assert [mode(source / name) for name in private] == [0o700, 0o700, 0o777]
    assert noted(result, NoteKind.MADE_PRIVATE) == [bytes(source / "used")]
    after = snapshot(source)
    for name in (b"shared/plain", b"shared/sub", b"shared/sub/plain"):
        assert after[name] == before[name]

    run("setfacl", "--modify", "u:1234:rw", source / "key")
    for name in ("used/new", "shared/new"):
        (source / name).unlink()
    driver.restore(to=None, existing=Existing.REPLACE)
    assert snapshot(source) == before


def test_a_file_returns_to_a_read_only_folder_which_keeps_its_mode(
    driver, source, tmp_path, monkeypatch
):
    driver.create()
    tax = write(source, {"archive/2020/tax": b"x", "archive/other": b"y"}) / "archive/2020/tax"
    driver.add_backup()
    obey_permissions(monkeypatch, tmp_path)
    for paths in ((), (tax,)):
        (source / "archive").chmod(0o755)
        tax.unlink()
        tax.parent.rmdir()
        (source / "archive").chmod(0o555)
        driver.restore(*paths, to=None)
        assert (tax.read_bytes(), mode(source / "archive")) == (b"x", 0o555)


def test_what_is_replaced_goes_to_the_trash_under_a_name_of_its_own(driver, source, home):
    driver.create()
    names = [f"{n}/notes 100%.txt" for n in range(400)]
    write(source, dict.fromkeys(names, b"old"))
    driver.add_backup()
    write(source, {name: name.encode() for name in names})
    result = driver.restore(to=None, existing=Existing.REPLACE)
    assert result.details.run.totals.trashed == len(names)
    assert set(contents(source).values()) == {b"old"}
    trash = home / ".local/share/Trash"
    for name, data in contents(trash / "files").items():
        origin = (trash / f"info/{name}.trashinfo").read_text().splitlines()[1]
        assert unquote_to_bytes(origin) == b"Path=%b/%b" % (bytes(source), data)
    assert len(os.listdir(trash / "files")) == len(names)


@needs_root
def test_another_disk_has_its_own_trash_and_without_one_the_file_stays_beside(
    service, source, tmp_path, disk
):
    disk(source)
    driver = PlanDriver(service, tmp_path / "repository").create(write(source, {"d/a.txt": b"old"}))
    driver.add_backup()
    write(source, {"d/a.txt": b"first edit"})
    driver.restore(to=None, existing=Existing.REPLACE)
    assert contents(source / ".Trash-0/files") == {"a.txt": b"first edit"}
    assert "Path=d/a.txt" in (source / ".Trash-0/info/a.txt.trashinfo").read_text()

    os.chown(source / ".Trash-0", 1234, 1234)
    write(source, {"d/a.txt": b"second edit"})
    result = driver.restore(to=None, existing=Existing.REPLACE)
    assert contents(source / "d") == {"a.txt": b"old", "a (replaced).txt": b"second edit"}
    assert noted(result, NoteKind.REPLACED_KEPT) == [bytes(source / "d/a (replaced).txt")]


@needs_root
def test_names_that_differ_only_in_case_all_arrive_on_exfat(driver, source, tmp_path, disk):
    driver.create()
    names = ("NOTES", "notes", "Docs/a", "docs/a", "docs/Ä", "docs/ä")
    files = {name: name.encode() for name in names}
    write(source, files | {"first": b"7"})
    os.link(source / "first", source / "second")
    driver.add_backup()
    disk(tmp_path / "stick", "exfat")
    (tmp_path / "stick/source").mkdir()
    result = driver.restore(to=tmp_path / "stick", existing=Existing.REPLACE)
    assert sorted(contents(tmp_path / "stick/source").values()) == sorted(contents(source).values())
    assert noted(result, NoteKind.LINK_NOT_MADE) == [bytes(tmp_path / "stick/source/second")]

    write(source, dict.fromkeys(files, b"edited"))
    driver.restore(to=None, existing=Existing.REPLACE)
    assert contents(source) == files | {"first": b"7", "second": b"7"}


@needs_root
def test_hard_links_of_an_immutable_file_come_back_as_one_file(service, source, tmp_path, disk):
    disk(source)
    write(source, {"d/a": b"x"})
    os.link(source / "d/a", source / "d/b")
    run("chattr", "+i", source / "d/a")
    driver = PlanDriver(service, tmp_path / "repository").create(source / "d")
    driver.add_backup()
    assert not driver.restore(to=source / "out").details.notes
    assert (source / "out/d/a").samefile(source / "out/d/b")
    assert "i" in run("lsattr", source / "out/d/b").split()[0]
