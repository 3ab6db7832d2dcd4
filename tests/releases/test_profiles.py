"""What each release stored opens whole in this one. `make-profile` says what is in a profile."""

import json
import os
from pathlib import Path

import pytest

from tests.support import stock
from tests.support.file_systems import Disk, private_mounts, run
from tests.support.files import contents
from tests.support.privileges import needs_root

pytestmark = needs_root
PROFILES = sorted(Path(__file__).parent.glob("*.tar.xz"))
TOP, PASSWORD = Path("/mnt"), "released password"


@pytest.fixture(params=PROFILES, ids=lambda path: path.name)
def profile(request, tmp_path, monkeypatch):
    """Gives what that release printed."""
    run("tar", "-C", tmp_path, "-xf", request.param)
    with private_mounts(), Disk(tmp_path / "disk.img") as disk:
        disk.mount(TOP)
        monkeypatch.setenv("HOME", str(TOP / "home"))
        monkeypatch.delenv("BORG_PASSPHRASE")
        yield lambda name: json.loads((TOP / f"{name}.json").read_text())


def assert_same(now, then):
    """Except for keys that are newer than the release, which must be empty."""
    if isinstance(then, dict):
        assert not any(now[key] for key in now.keys() - then.keys())
        for key, value in then.items():
            assert_same(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_same(*pair)
    else:
        assert now == then


def names_in_clear():
    state = contents(TOP / "home/.cache") | contents(TOP / "home/.local")
    return [name for name, data in state.items() if b"PRIVATE-letter" in data]


def test_it_opens_whole_and_goes_on(profile, haypile, tmp_path):
    assert_same(haypile("set", "Home", "--json").json, profile("settings"))
    assert_same(haypile("export").json["plans"], profile("export")["plans"])
    (status,) = haypile("status", "--json", code=1).json
    assert status["mass_change"] == profile("status")[0]["mass_change"]
    listed = haypile("list", "Home", "--json").json
    for now, then in zip(listed, profile("list"), strict=True):
        assert now | {"time": ""} == then | {"time": ""}
    assert not names_in_clear()
    assert haypile("find", "Home", "private-letter.txt", "--from", "/mnt/spare", "--json").json

    haypile("restore", "Home", "--at", listed[0]["name"], "--to", tmp_path / "out")
    restored = contents(tmp_path / "out")
    assert restored["files/letters/PRIVATE-letter.txt"] == b"first draft\n"
    assert (restored["dump.txt"], len(restored)) == (b"dumped\n", 304)

    (TOP / "unplugged").rename(TOP / "spare")
    hooks = (TOP / "home/hooks.log").read_text()
    runs = haypile("backup", "--json", code=1).json
    assert [each["outcome"] for each in runs] == ["succeeded"] * 2
    # Only the folder is read again in which a date before 1970 had been cut off.
    assert runs[0]["files_read"] == len(os.listdir(TOP / "home/files/letters"))
    assert (TOP / "home/hooks.log").read_text() == hooks + "before\nafter\n" * 2
    first = stock.borg(TOP / "spare", "list", "--short", password=PASSWORD).split()[0].decode()
    assert b"diary" not in stock.borg(TOP / "spare", "list", f"::{first}", password=PASSWORD)
    ancient = haypile("versions", "Home", TOP / "home/files/letters/ancient.txt", "--json")
    assert ancient.json[0]["mtime_ns"] < 0

    haypile("that-was-me", "Home")
    haypile("verify", "Home", "--full")
    on_drive = haypile("list", "Home", "--from", "/mnt/drive", "--json").json
    pinned = [each["name"] for each in on_drive if each["pinned"]]
    assert pinned == [listed[0]["name"]]
    assert not names_in_clear()


def test_its_parity_repairs_and_its_export_is_imported(profile, haypile, tmp_path, monkeypatch):
    segment = max((TOP / "drive/data/0").iterdir(), key=os.path.getsize)
    with open(segment, "r+b") as file:
        file.seek(segment.stat().st_size // 2)
        file.write(b"rot")
    (TOP / "home/files").rename(TOP / "home/lost")
    haypile("verify", "Home", "--only", "/mnt/drive", "--full", "--repair", "--yes")
    stock.borg(TOP / "drive", "check", "--verify-data", password=PASSWORD)

    (TOP / "home/lost").rename(TOP / "home/files")
    (tmp_path / "new").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "new"))
    haypile("import", TOP / "export.json", code=1)  # Its commands wait for approval.
    (plan,) = haypile("export").json["plans"]
    assert_same(plan["settings"], profile("export")["plans"][0]["settings"])
