import os
import stat

from app.desktop.trash import Trash
from tests.support.files import write


def test_the_folders_above_a_new_trash_are_private_whatever_the_umask(tmp_path):
    write(tmp_path, {"file": b"old"})
    before = os.umask(0)
    try:
        assert Trash(bytes(tmp_path / "new/.local/share")).put(bytes(tmp_path / "file"))
    finally:
        os.umask(before)

    made = [tmp_path / "new", *(tmp_path / "new").rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in made if path.is_dir()} == {0o700}
    assert (tmp_path / "new/.local/share/Trash/files/file").read_bytes() == b"old"
