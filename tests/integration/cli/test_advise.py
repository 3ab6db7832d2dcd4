import random
from pathlib import Path

import pytest

from app.locations.on_disk import segment_sizes
from tests.support.files import write
from tests.support.trees import snapshot


@pytest.fixture
def mixed(source):
    """Text, noise, copies, a hard link and a hole."""
    rng = random.Random(0)
    code = [path.read_bytes() for path in sorted(Path(random.__file__).parent.glob("*.py"))]
    write(source, {f"code/{number}": text for number, text in enumerate(code)})
    write(source, {f"copy/{number}": text for number, text in enumerate(code[::2])})
    write(source, {f"{folder}/photo": rng.randbytes(900_000) for folder in "ab"})
    write(source, {"c/photo": (source / "a/photo").read_bytes()})
    (source / "link").hardlink_to(source / "b/photo")
    return source


def test_the_sizes_are_within_a_tenth_of_real_backups(haypile, mixed, tmp_path):
    haypile("add", "first", "--source", mixed, "--to", tmp_path / "first")
    before = snapshot(tmp_path / "first")

    rows = haypile("advise", "first", "--json").json

    assert [row["name"] for row in rows] == ["none", "lz4", "zstd,1", "zstd,3", "zstd,10"]
    assert sum(row["recommended"] for row in rows) == 1
    assert rows[0]["destination_speed"] > 0
    assert snapshot(tmp_path / "first").keys() == before.keys()
    for row in rows[:2] + rows[3:]:
        name, drive = row["name"], tmp_path / f"drive {row['name']}"
        haypile("add", name, "--source", mixed, "--to", drive, "--compression", row["compression"])
        haypile("backup", name)
        assert row["size"] == pytest.approx(sum(segment_sizes(bytes(drive))), rel=0.1), name


def test_a_slow_line_calls_for_smaller(haypile, mixed, sshd):
    haypile("add", "far", "--source", mixed / "code", "--to", sshd.address())
    haypile("set", "far", "--upload-limit", "200kB")

    rows = haypile("advise", "far", "--json").json

    assert rows[0]["destination_speed"] < 400_000
    assert [row["name"] for row in rows if row["recommended"]] == ["zstd,10"]


def test_advice_needs_neither_files_nor_the_drive(haypile, source, drive):
    haypile("add", "empty", "--source", source, "--to", drive)
    drive.rename(drive.with_name("unplugged"))
    said = haypile("advise", "empty").out
    assert "could not be measured" in said
    assert "Choose “Balanced”" in said


@pytest.mark.usefixtures("docs")
def test_the_valid_ranges_are_named_and_gentle_is_kept(haypile):
    assert "1 to 64" in haypile("set", "docs", "--threads", "0", code=2).err
    assert "zstd,1 to zstd,22" in haypile("set", "docs", "--compression", "zstd,99", code=2).err
    assert haypile("set", "docs", "--gentle", "--json").json[0]["gentle"] is True
    assert haypile("set", "docs", "--fast", "--json").json[0]["gentle"] is False
