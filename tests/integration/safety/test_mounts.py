"""Disks, vaults and shares inside a source."""

import os
import shutil
from dataclasses import replace

import pytest

from app.desktop.mount_table import MountCategory, MountEntry
from app.domain.errors import Reason
from app.domain.notices import NoticeChoices, NoticeKind, troubles
from app.domain.run import NoteKind, Outcome
from app.domain.status import Cause
from tests.support.file_systems import Vault, run
from tests.support.files import contents, write
from tests.support.plans import KEEP_ONE, PlanDriver, noted, refused
from tests.support.privileges import needs_root
from tests.support.shares import share

pytestmark = [needs_root, pytest.mark.usefixtures("clock")]


def news(driver):
    status = driver.service.status.of(driver.plan.id)
    found = troubles([status], NoticeChoices(), driver.service.now())
    return status.cause, [each.notice.kind for each in found]


@pytest.mark.parametrize(
    ("kind", "device", "category"),
    [
        ("fuse.mergerfs", b"a:b", MountCategory.LOCAL),
        ("fuseblk", b"/dev/sdb1", MountCategory.LOCAL),
        ("fuse.cryfs", b"cryfs@/x", MountCategory.VAULT),
        ("nfs4", b"nas:/", MountCategory.SHARE),
        ("fuse.unheard-of", b"x", MountCategory.SHARE),
        ("autofs", b"systemd-1", MountCategory.SHARE),
        ("fuse.gvfsd-fuse", b"gvfsd-fuse", MountCategory.PSEUDO),
        ("fuse.Krita.AppImage", b"Krita.AppImage", MountCategory.PSEUDO),
        ("iso9660", b"/dev/loop0", MountCategory.PSEUDO),
        ("fuse", b"borgfs", MountCategory.PSEUDO),
    ],
)
def test_only_views_of_other_data_pass_in_silence(kind, device, category):
    assert MountEntry(b"/home/x", kind, device, is_read_only=True).category is category


def test_an_absent_disk_is_missed_kept_and_never_restored_into(
    service, source, tmp_path, disk, clock
):
    driver = PlanDriver(service, tmp_path / "repository").create(source, retention=KEEP_ONE)
    point = source / "media/disk"
    mounted = disk(point)
    write(source, {"letter": b"letter", "media/disk/photo": b"photo"})
    whole = driver.add_backup()
    mounted.unmount()
    write(point, {".directory": b"icon"})
    driver.add_backup(Outcome.INCOMPLETE)
    assert news(driver) == (Cause.BACKED_UP, [])
    driver.restore(to=tmp_path / "merged")
    assert sorted(contents(tmp_path / "merged/source/media/disk")) == [".directory", "photo"]

    shutil.rmtree(source / "media")
    clock.advance(days=4)
    latest = driver.add_backup(Outcome.INCOMPLETE)
    assert latest.absent == (bytes(point),)
    assert news(driver) == (Cause.MOUNT_ABSENT, [NoticeKind.MOUNT_LACKED])
    assert driver.names() == [whole.name, latest.name]
    driver.restore(to=tmp_path / "out")
    assert contents(tmp_path / "out/source") == {"letter": b"letter", "media/disk/photo": b"photo"}

    for paths, backup in (((), latest), ((point / "photo",), whole)):
        result = driver.restore(*paths, to=None, backup=backup, outcome=Outcome.INCOMPLETE)
        assert noted(result, NoteKind.NEEDS_DISK) == [bytes(point)]
        assert not point.exists()
    anyway = replace(driver.request(to=None), without_disk=True)
    service.restores.start(driver.plan, driver.id, anyway).wait()
    assert (point / "photo").read_bytes() == b"photo"
    driver.add_backup()
    assert news(driver) == (Cause.BACKED_UP, [])


def test_a_share_is_asked_about_and_each_answer_ends_that(haypile, source, tmp_path, mounts):
    far, point = write(tmp_path / "far", {"thesis": b"x"}), source / "Documents"
    point.mkdir()
    haypile("add", "p", "--source", source, "--to", tmp_path / "r", "--keep-last", "1")
    with share(far, point):
        assert f"--source {point}" in haypile("backup", code=1).err
        assert haypile("status", "--json", code=1).json[0]["cause"] == Cause.MOUNT_UNDECIDED
        haypile("backup", code=1)
        assert len(haypile("list", "p", "--json").json) == 1
        haypile("set", "p", "--source", point)
        haypile("backup")
        assert haypile("find", "p", "thesis", "--json").paths == [bytes(point / "thesis")]
    (ended,) = haypile("backup", "--json", code=1).json
    assert [note["kind"] for note in ended["notes"]] == [NoteKind.MOUNT_ABSENT]
    haypile("status")
    haypile("set", "p", "--forget-mount", tmp_path, code=2)
    haypile("set", "p", "--forget-mount", point)
    haypile("backup")
    with share(far, point):
        haypile("set", "p", "--exclude-path", point)
        haypile("backup")


def test_a_vault_goes_only_into_encrypted_backups_and_an_excluded_one_is_not_missed(
    service, source, tmp_path, mounts
):
    vault = mounts(Vault(tmp_path / "vault")).mount(source / "Private")
    write(source, {"Private/diary": b"secret"})
    safe = PlanDriver(service, tmp_path / "safe").create(source)
    open_to_all = PlanDriver(service, tmp_path / "open").create(source, name="Open", encrypt=False)
    safe.add_backup()
    open_to_all.add_backup(Outcome.INCOMPLETE)
    assert (len(safe.view().search("diary")), open_to_all.view().search("diary")) == (1, [])
    assert service.status.of(open_to_all.plan.id).mounts[0].is_vault

    vault.unmount()
    safe.restore(to=None, outcome=Outcome.INCOMPLETE)
    assert not os.listdir(source / "Private")
    safe.add_backup(Outcome.INCOMPLETE)
    selection = replace(safe.plan.settings.selection, patterns=("Private/",))
    service.plans.edit(safe.plan.id, lambda settings: replace(settings, selection=selection))
    safe.add_backup()


def test_a_pool_of_local_disks_is_backed_up(driver, source, tmp_path, mounts):
    driver.create()
    branches = [write(tmp_path / name, {name: b"x"}) for name in ("one", "two")]
    (source / "pool").mkdir()
    run("mergerfs", ":".join(map(str, branches)), source / "pool")
    try:
        driver.add_backup()
    finally:
        run("umount", source / "pool")
    driver.restore(to=tmp_path / "out")
    assert sorted(contents(tmp_path / "out/source")) == ["pool/one", "pool/two"]


def test_files_beside_a_repository_are_backed_up_and_come_back(service, source, tmp_path):
    other = PlanDriver(service, source / "Sync").create(
        write(tmp_path / "x", {"x": b""}), name="Other"
    )
    mine = {"Sync/thesis": b"x", "Sync/index.html": b"y"}
    driver = PlanDriver(service, tmp_path / "repository").create(write(source, mine))
    driver.add_backup()
    driver.restore(to=tmp_path / "out")
    assert contents(tmp_path / "out/source") == mine
    (source / "Sync/thesis").unlink()
    driver.restore(to=None)
    assert (source / "Sync/thesis").exists()
    other.add_backup()


def test_our_own_mount_is_no_source_and_passes_in_silence_inside_one(driver, source, tmp_path):
    driver.create()
    driver.add_backup()
    driver.service.mounts.mount(driver.plan, driver.id, bytes(source / "backups"))
    with refused(Reason.SOURCE_IS_BACKUP):
        PlanDriver(driver.service, tmp_path / "other").create(
            source / "backups/latest", name="Other"
        )
    assert driver.add_backup().files == 0
