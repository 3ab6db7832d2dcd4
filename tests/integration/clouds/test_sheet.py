"""The recovery sheet's own commands, typed into bash, restore from each kind of storage."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from app.domain.addresses import parse_address
from app.domain.location import Cloud, CloudKind
from tests.support import PASSWORD
from tests.support.cloud_plans import CloudDriver
from tests.support.clouds import S3, Samba, Sftp, WebDav, rclone
from tests.support.privileges import needs_root
from tests.support.trees import snapshot
from ui.text import sheet_commands

FOLDER = "Zoë's $HOME  backups #1"


def assert_sheet_restores(haypile, driver, scratch, secret=""):
    driver.back_up()
    sheet = haypile("key", "export", "Home", "-", "--sheet").out
    assert not secret or secret not in sheet
    blocks = [each for each in sheet.split("\n\n") if "rclone copy" in each or "newest=" in each]
    (folder := scratch / "anywhere").mkdir()
    done = subprocess.run(
        ["bash", "-ec", "\n".join(blocks)],
        cwd=folder,
        env={
            "PATH": os.environ["PATH"],
            "HOME": str(Path.home()),
            "LC_ALL": "C.UTF-8",
            "BORG_BASE_DIR": str(folder),
            "BORG_PASSPHRASE": PASSWORD,
        },
        input=f"{secret}\n",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert snapshot(folder / "restored" / driver.source.relative_to("/")) == snapshot(driver.source)


@pytest.mark.parametrize("kind", [WebDav, S3, Sftp, pytest.param(Samba, marks=needs_root)])
def test_from_a_form(haypile, service, files, tmp_path, kind):
    with kind(tmp_path / "server") as server:
        place = server.place(FOLDER)
        if key := service.clouds.test(place).host_key:
            service.clouds.trust(place, key)
        driver = CloudDriver(service, server, files, tmp_path).create(place)
        assert_sheet_restores(haypile, driver, tmp_path, server.secret)


def test_from_a_remote_of_the_users_own(haypile, cloud, webdav, tmp_path):
    cloud.create(parse_address(webdav.introduce("my nas")))
    assert_sheet_restores(haypile, cloud, tmp_path)


def test_the_variables_for_b2_and_for_a_key_file_are_rclones_own():
    b2 = Cloud(CloudKind.B2, "", "bucket/b", "id", secret="hunter2")
    sftp = replace(b2, kind=CloudKind.SFTP, host="nas", port=23, key_file=b"/key")
    lines = sheet_commands.downloading(b2, "x") + sheet_commands.downloading(sftp, "x")
    names = {line.split()[1].partition("=")[0] for line in lines if line.startswith("export")}
    flags = {"--" + name.removeprefix("RCLONE_").lower().replace("_", "-") for name in names}
    assert {"--b2-account", "--b2-key", "--sftp-key-file"} <= flags
    assert flags <= set(rclone("help", "flags").split())
    assert "hunter2" not in "".join(lines)
