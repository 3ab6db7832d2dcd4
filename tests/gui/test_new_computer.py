"""After a total loss, the window brings back the plan and every file from a server."""

import shutil
from dataclasses import replace

import pytest

from app.desktop import new_account
from app.domain.destination import PasswordStorage
from app.domain.plan import Role, Selection, Settings
from app.service import Service
from tests.support import PASSWORD
from tests.support.files import write
from tests.support.trees import snapshot

KEYRING = ".local/share/keyrings/login.keyring"


@pytest.fixture
def lost(sshd, tmp_path, monkeypatch):
    """The plan and the files of a computer that is gone, along with its drive."""
    old, drive = tmp_path / "old home", tmp_path / "drive"
    (old / "Documents").mkdir(parents=True)
    (old / "Documents" / "Café.txt").write_text("menu")
    (old / "notes").symlink_to("Documents/Café.txt")
    write(old, {".bashrc": b"alias ll='ls -l'", ".profile": b"old", KEYRING: b"old passwords"})
    other = write(tmp_path / "other", {"hosts": b""})
    sshd.introduce(old)
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(old))
        service = Service(interactive=False)
        settings = Settings("Home", Selection((bytes(old), bytes(other))), compression="lz4")
        places = [bytes(drive), sshd.server()]
        plan = service.plans.create(settings, places, None, PasswordStorage.FILE)
        assert all(job.wait().run.counts_as_backup for job in service.backups.start(plan))
        service.close()
    files = {name: each for name, each in snapshot(old).items() if not name.startswith(b".")}
    shutil.rmtree(old)
    shutil.rmtree(drive)
    (other / "hosts").unlink()
    monkeypatch.delenv("BORG_PASSPHRASE")
    return plan, files


def test_everything_comes_back_under_another_home_folder(
    lost, user, service, sshd, home, tmp_path, monkeypatch
):
    plan, files = lost
    sshd.introduce(home)
    skeleton = {".bashrc": b"the distribution's", ".profile": b"the distribution's"}
    monkeypatch.setattr(new_account, "SKELETON", write(tmp_path / "skel", skeleton))
    write(home, skeleton | {".profile": b"edited already", KEYRING: b"empty"})
    user.launch()
    user.click("I already have a backup")
    user.click("A NAS or another computer")
    user.click("A server with Borg")
    user.type("Address", sshd.address(), enter=True)
    user.type("Password", PASSWORD, enter=True)
    user.click("Keep in a file")
    user.read(f"goes to your home folder, {home}")
    assert not user.sees("Back up now")
    assert not user.nameless_controls()
    user.click("Take over…")
    user.read("No restore has finished here yet")
    user.click("Not now")

    user.click("Restore everything…")
    user.read("Each goes back to its folder.")
    user.click(str(tmp_path / "other"))
    user.read("Goes back to your home folder.")
    user.read(".bashrc, login.keyring")
    user.click("Restore")
    user.read("Restored ")

    assert files.items() <= snapshot(home).items()
    assert (home / ".bashrc").read_text() == "alias ll='ls -l'"
    assert (home / KEYRING).read_text() == "old passwords"
    assert (home / ".profile").read_text() == "edited already"
    assert (home / ".profile (restored)").read_text() == "old"
    assert not (tmp_path / "other/hosts").exists()
    assert service.plans.get(plan.id).role is Role.RECOVERED
    assert service.scheduler.run_due() == []

    user.click("Take over…")
    user.read("neither removes the other’s backups")
    assert not user.sees("No restore has finished")
    user.click("drive")
    user.click("Take over")
    user.read("Back up now")
    back = service.plans.get(plan.id)
    assert back.settings == replace(
        plan.settings, selection=Selection((bytes(home), bytes(tmp_path / "other")))
    )
    assert [each.address for each in back.destinations[::-1]] == [
        each.address for each in plan.destinations
    ]
    (job,) = service.backups.start(back, repository_id=back.destinations[0].repository_id)
    assert job.wait().run.counts_as_backup
