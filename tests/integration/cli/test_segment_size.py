"""--segment-size, at each kind of destination."""

import pytest

from tests.support import stock
from tests.support.files import noise, write
from tests.support.trees import snapshot

LIMIT, FILE = 500_000, 120_000


@pytest.fixture(params=["folder", "server", "cloud"])
def place(request, drive):
    """Its address, the folder with its files, and by how much a segment may exceed the limit."""
    if request.param == "server":  # Borg there ends a segment only once it is too large.
        sshd = request.getfixturevalue("sshd")
        return sshd.address(), sshd.home / "repository", FILE + 200
    if request.param == "cloud":
        webdav = request.getfixturevalue("webdav")
        return webdav.introduce(), webdav.root / "Backups", 0
    return drive, drive, 0


def sizes(folder):
    return sorted(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_no_file_is_larger_but_for_a_piece_that_is(haypile, files, place, tmp_path):
    address, folder, excess = place
    write(files, {f"photo{number}": noise(FILE, number) for number in range(20)})
    adding = ("add", "docs", "--source", files, "--to", address, "--keep-last=1")
    assert "file of its own" in haypile(*adding, f"--segment-size={LIMIT}").err
    haypile("backup", "docs")
    write(files, {f"photo{number}": noise(FILE, 50 + number) for number in range(20) if number % 4})
    haypile("backup", "docs")  # It prunes and compacts.
    assert LIMIT - FILE < sizes(folder)[-1] <= LIMIT + excess

    write(files, {"one piece": noise(LIMIT + 20_000, 99)})
    haypile("backup", "docs")
    assert sizes(folder)[-2] <= LIMIT + excess
    assert sizes(folder)[-1] > LIMIT
    haypile("restore", "docs", "--to", tmp_path / "back")
    assert snapshot(tmp_path / "back/files") == snapshot(files)


def test_an_existing_repository_keeps_its_size(haypile, docs, files, drive):
    def limit():
        return stock.borg(drive, "config", "::", "max_segment_size")

    before = limit()
    told = haypile("add", "more", "--source", files, "--to", drive, "--segment-size=20MB")
    assert "keeps the segment size" in told.err
    assert limit() == before
    assert "--to" in haypile("set", "docs", "--segment-size=20MB", code=2).err
