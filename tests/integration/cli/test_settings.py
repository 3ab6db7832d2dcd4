import os
import shutil

import pytest

from tests.support import PASSWORD


@pytest.fixture
def change(haypile, docs):
    return lambda *options: haypile("set", "docs", "--json", *options).json[0]


def test_every_setting_can_be_changed_and_changed_back(change, files, tmp_path):
    before = change()
    after = change(
        *("--source", tmp_path, "--exclude", "*.iso", "--exclude-path", files / "letters"),
        *("--preset", "games", "--no-preset", "cachedir-tag", "--max-file-size", "1.5GiB"),
        *("--one-file-system", "--every", "week", "--time", "18:30", "--weekday", "Friday"),
        *("--day-of-month", "31", "--wait-for-mains", "--wait-for-unmetered", "--keep-last", "3"),
        *("--compression", "zstd,9", "--threads", "3", "--stock-borg"),
    )
    assert after == before | {
        "sources": [str(files), str(tmp_path)],
        "patterns": ["*.iso"],
        "excluded_paths": [str(files / "letters")],
        "presets": ["caches", "trash", "snapshots", "games"],
        "max_file_size": 1_610_612_736,
        "one_file_system": True,
        "schedule": {
            "frequency": "weekly",
            "hours": 1,
            "at": "18:30",
            "weekday": 4,
            "day_of_month": 31,
            "needs_mains": True,
            "needs_unmetered": True,
        },
        "retention": dict.fromkeys(before["retention"], 0) | {"enabled": True, "last": 3},
        "compression": "zstd,9",
        "threads": 3,
        "stock_borg": True,
    }
    assert before == change(
        *("--remove-source", tmp_path, "--remove-exclude", "*.iso"),
        *("--remove-exclude", files / "letters", "--no-preset", "games"),
        *("--preset", "cachedir-tag", "--max-file-size", "none", "--no-one-file-system"),
        *("--every", "hour", "--time", "12:00", "--weekday", "monday", "--day-of-month", "1"),
        *("--no-wait-for-mains", "--no-wait-for-unmetered", "--keep-default"),
        *("--compression", "auto", "--threads", "auto", "--no-stock-borg"),
    )
    assert change("--keep-daily", "3")["retention"] == before["retention"] | {"daily": 3}
    assert not change("--keep-all")["retention"]["enabled"]
    assert change("--rename", "papers") == before | {
        "name": "papers",
        "retention": before["retention"] | {"daily": 3, "enabled": False},
    }


def test_exclusions_leave_files_out_and_an_idle_one_is_pointed_out(haypile, docs, files, tmp_path):
    listed = tmp_path / "excludes.txt"
    listed.write_bytes("\ufeff# mine\r\n\r\nCafé.txt\r\n".encode())
    patterns = ("--exclude", "*.iso", "--exclude", "disk.*", "--exclude", "*.isoo")
    said = haypile("set", "docs", *patterns, "--exclude-from", listed, "--time", "09:00").err
    assert said.splitlines() == [
        "--time has no effect on this schedule. See --every.",
        "“*.isoo” matches nothing in the plan’s folders at present.",
    ]
    haypile("backup")
    haypile("restore", "docs", "--to", tmp_path / "out")
    assert os.listdir(tmp_path / "out" / "files") == ["letters"]
    cleared = haypile("set", "docs", "--clear-excludes", "--exclude-from", os.devnull, "--json")
    assert (cleared.json[0]["patterns"], cleared.err) == ([], "/dev/null holds no patterns.\n")


def test_a_stored_password_or_none_at_all_needs_no_variable(haypile, docs, files, monkeypatch):
    haypile("set", "docs", "--password-in", "file")
    monkeypatch.delenv("BORG_PASSPHRASE")
    haypile("add", "open", "--source", files, "--to", files.with_name("open"), "--no-encryption")
    assert [run["outcome"] for run in haypile("backup", "--json").json] == ["succeeded"] * 2
    haypile("set", "docs", "--password-in", "nowhere", code=2)  # The only copy, for all we know.
    with monkeypatch.context() as knowing:
        knowing.setenv("BORG_PASSPHRASE", PASSWORD)
        haypile("set", "docs", "--password-in", "nowhere")
    assert "BORG_PASSPHRASE" in haypile("backup", "docs", code=2).err


def test_a_mistyped_destination_saves_nothing_and_a_copy_is_no_destination(haypile, docs, drive):
    haypile("backup")
    before = haypile("set", "docs", "--json").json
    haypile("set", "docs", "--keep-last", "1", "--remove-to", "typo", code=2)
    copy = shutil.copytree(drive, drive.with_name("copy"))
    assert "docs" in haypile("connect", copy, code=2).err
    assert haypile("set", "docs", "--json").json == before
    refused = haypile("set", "docs", "--keep-last", "1", "--to", drive / "inside", code=2)
    assert "The other settings were saved." in refused.err
