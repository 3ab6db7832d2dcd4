"""What this account cannot read is told when it is added, and not only by the first backup."""

from tests.support.files import write
from tests.support.privileges import obey_permissions


def test_adding_a_folder_warns_of_what_cannot_be_read(haypile, files, drive, tmp_path, monkeypatch):
    obey_permissions(monkeypatch, tmp_path)
    (files / "disk.iso").chmod(0)
    said = haypile("add", "docs", "--source", files, "--to", drive).err
    assert f"Your account cannot read {files}/disk.iso, so backups will skip it." in said

    closed = write(tmp_path / "root", {"file": b"x"})
    closed.chmod(0)
    said = haypile("set", "docs", "--source", closed).err
    assert f"Your account cannot read {closed}. Change its permissions" in said
    assert "disk.iso" not in said
    haypile("backup", code=1)
    assert f"Your account cannot read {closed}." in haypile("status", code=1).out
