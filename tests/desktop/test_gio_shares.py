"""A share that the file manager opens, through the real gvfs and a real SFTP server."""

import os
import subprocess
from pathlib import Path

import pytest

from app.desktop.gvfs import GioShare
from app.desktop.mount_table import MountTable
from app.desktop.shares import is_on_share
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.run import Outcome
from app.locations import on_disk
from tests.support import stock
from tests.support.files import contents
from tests.support.plans import PlanDriver
from tests.support.privileges import needs_root
from tests.support.settings_files import pika_backup, save
from tests.support.sshd import HOST
from tests.support.waiting import wait_for

SFTP = "Subsystem sftp internal-sftp"


@pytest.mark.parametrize(
    ("name", "uri"),
    [
        ("smb-share:server=nas.local,share=my%20files", "smb://nas.local/my%20files"),
        ("smb-share:domain=W,port=4455,server=nas,share=b,user=jo", "smb://W;jo@nas:4455/b"),
        ("sftp:host=nas,user=jo%40work", "sftp://jo%40work@nas/"),
        ("sftp:host=%5B%3A%3A1%5D,port=23", "sftp://[::1]:23/"),
        ("sftp:host=-oOption", None),
        ("sftp:host=nas,port=x", None),
        ("mtp:host=phone", None),
    ],
)
def test_the_path_gives_the_address(name, uri):
    share = GioShare.holding(f"/run/user/1000/gvfs/{name}/backups".encode())
    assert (share and share.uri) == uri


@pytest.fixture
def gvfs(desktop, session_bus, home, monkeypatch):
    """The folder in which its mounts appear."""
    ssh = desktop.folder / "ssh"  # By itself, ssh would read the account's real home.
    options = f"-F {home}/.ssh/config -oUserKnownHostsFile={home}/.ssh/known_hosts"
    ssh.write_text(f'#!/bin/sh\nexec /usr/bin/ssh -oControlPath=none {options} "$@"\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{desktop.folder}:{os.environ['PATH']}")
    folder = Path(os.environ["XDG_RUNTIME_DIR"], "gvfs")
    folder.mkdir()
    desktop.serve("SESSION", "org.gtk.vfs.Daemon", "/usr/libexec/gvfsd", "--no-fuse")
    desktop.start("/usr/libexec/gvfsd-fuse", folder, "-f")
    wait_for(lambda: MountTable().is_mounted(bytes(folder)))
    yield folder
    subprocess.run(["fusermount3", "-uz", folder], check=True)


@needs_root
@pytest.mark.slow
def test_pikas_share_is_mounted_when_a_backup_or_a_restore_needs_it(
    gvfs, sshd, service, back_up, source, home, tmp_path
):
    def unmount():
        subprocess.run(["gio", "mount", "--force", "--unmount", share.uri], check=True)
        wait_for(lambda: not share.is_mounted())

    (source / "letter").write_text("Dear hay")
    repository = sshd.home / "repository"
    stock.borg(repository, "init", "--encryption=repokey")
    top = gvfs / f"sftp:host={HOST},port={sshd.port},user={sshd.user}"
    share = GioShare.holding(bytes(top))
    place = {"type": "Local", "mount_path": str(top), "path": str(repository)[1:]}
    theirs = pika_backup(source, repository, on_disk.repository_id(bytes(repository)), repo=place)
    save(home / ".config/pika-backup/backup.json", [theirs])
    found = [each for each in service.imports.find()[0] if each.tool != "borgmatic"]
    plan = service.imports.take(found, PasswordStorage.NOWHERE)[0].plan
    assert is_on_share(plan.destinations[0].address)

    sshd.stop()
    assert back_up(plan).run.problem.reason is Reason.DESTINATION_ABSENT
    sshd.start(SFTP)
    sshd.introduce(home, key=False)
    assert back_up(plan).run.problem.reason is Reason.SHARE_MOUNT_FAILED
    sshd.introduce(home)
    assert service.status.of(plan.id).destinations[0].waiting is None
    assert not share.is_mounted()
    run = back_up(plan).run
    assert run.outcome is Outcome.SUCCEEDED, run

    unmount()
    driver = PlanDriver.of(service, service.plans.get(plan.id))
    driver.restore(source / "letter", to=tmp_path / "restored")
    assert contents(tmp_path / "restored") == contents(source)
    unmount()
    stock.borg(repository, "check", "--verify-data")
