import os
import shutil

import pytest

from tests.support.trees import snapshot


@pytest.mark.quick
def test_files_come_back_on_a_new_computer(program, files, drive, tmp_path):
    program("add", "docs", "--source", files.name, "--to", "drive/", cwd=tmp_path)
    made = program("backup")
    assert "Backed up · 3 files" in made.out
    assert made.err == ""

    elsewhere = {
        f"XDG_{kind}_HOME": str(tmp_path / "new" / kind)
        for kind in ("CONFIG", "DATA", "STATE", "CACHE")
    }
    (found,) = program("connect", drive, "--json", env=elsewhere).json
    assert (found["name"], found["role"], found["backups"]) == ("docs", "recovered", 1)
    program("restore", "docs", "--to", tmp_path / "out", env=elsewhere)
    assert snapshot(tmp_path / "out" / "files") == snapshot(files)


@pytest.mark.quick
def test_an_older_version_and_a_deleted_file_are_found_and_restored(haypile, docs, files, tmp_path):
    letter, cafe, new = files / "letters" / "dear.txt", files / "Café.txt", files / "new"
    haypile("backup", "docs")
    original = snapshot(files)
    letter.write_text("second, longer draft")
    cafe.unlink()
    new.write_text("new")
    expected = {str(letter): "changed", str(cafe): "removed", str(new): "added"}

    def changes(*arguments):
        return {each["path"]: each["change"] for each in haypile(*arguments, "--json").json}

    assert changes("backup", "docs", "--dry-run") == expected
    assert changes("diff", "docs", "latest") == expected
    haypile("backup", "docs")
    first, second = haypile("list", "docs", "--json").json
    assert changes("diff", "docs", first["name"], second["time"]) == expected
    assert f"11 bytes -> 20 bytes  {letter}" in haypile("diff", "docs", first["time"], "today").out

    assert [each["size"] for each in haypile("versions", "docs", letter, "--json").json] == [20, 11]
    assert first["name"] in haypile("versions", "docs", letter).out
    assert haypile("find", "docs", "CAFE", "--json").paths == [bytes(cafe)]
    assert "deleted" in haypile("find", "docs", "cafe").out
    assert bytes(cafe) not in haypile("ls", "docs", "--json").paths
    assert bytes(cafe) in haypile("ls", "docs", "--deleted", "--json").paths
    assert bytes(cafe) in haypile("ls", "docs", files, "--at", first["time"], "--json").paths

    missed = haypile("restore", "docs", cafe, new, "--to", tmp_path / "some", code=1)
    assert f"{cafe}: Not in this backup; its last copy is in {first['name']}" in missed.err
    assert os.listdir(tmp_path / "some") == ["new"]
    haypile("restore", "docs", "--at", first["name"], "--to", tmp_path / "all")
    assert snapshot(tmp_path / "all" / "files") == original


def test_the_current_file_is_replaced_only_when_asked(haypile, docs, files):
    letter = files / "letters" / "dear.txt"
    haypile("backup")
    letter.write_text("today's work")

    def texts():
        return sorted(path.read_text() for path in letter.parent.iterdir())

    said = haypile("restore", "docs", letter, "--in-place", "--existing", "replace", "--dry-run")
    assert "Current files that differ go to the trash" in said.out
    haypile("restore", "docs", letter, "--in-place", "--existing", "skip")
    assert texts() == ["today's work"]
    haypile("restore", "docs", letter, "--in-place")
    assert (texts(), letter.read_text()) == (["first draft", "today's work"], "today's work")
    haypile("restore", "docs", letter, "--in-place", "--existing", "replace")
    assert letter.read_text() == "first draft"


def test_a_missing_source_is_named_and_needs_attention(haypile, docs, files, tmp_path):
    extra = tmp_path / "extra"
    extra.mkdir()
    haypile("set", "docs", "--source", extra)
    extra.rmdir()
    assert f"{extra}: Missing" in haypile("backup", code=1).err
    assert f"{extra}: Missing" in haypile("status", code=1).err
    assert haypile("status", "docs", "--json", code=1).json[0]["health"] == "attention"


def test_an_unplugged_destination_is_skipped_and_can_still_be_browsed(haypile, files, tmp_path):
    near, far = tmp_path / "near", tmp_path / "far"
    haypile("add", "docs", "--source", files, "--to", near, "--to", far)
    haypile("backup", "docs", "--from", near)
    assert haypile("list", "docs", "--from", far, "--json").json == []
    shutil.move(near, tmp_path / "unplugged")

    runs = haypile("backup", "--stock-borg", "--json", code=1).json
    assert [run["outcome"] == "succeeded" for run in runs] == [False, True]
    assert not near.exists()
    listed = haypile("ls", "docs", "--from", near)
    assert "disk.iso" in listed.out
    assert "cannot find" in listed.err
    haypile("restore", "docs", "--from", near, "--to", tmp_path / "out", code=2)
    haypile("restore", "docs", "--to", tmp_path / "out")
    assert snapshot(tmp_path / "out" / "files") == snapshot(files)


def test_due_backups_run_once_and_pruning_follows_the_rule(haypile, docs, files, tmp_path):
    assert [run["outcome"] for run in haypile("run-due", "--json").json] == ["succeeded"]
    assert haypile("run-due").out == ""
    (files / "later").write_text("later")
    assert haypile("backup", "--reread", "--json").json[0]["files_read"] == 4

    haypile("set", "docs", "--keep-last", "1")
    verdicts = haypile("prune", "docs", "--dry-run", "--json").json
    assert [verdict["keep"] for verdict in verdicts] == [False, True]
    assert haypile("prune", "docs", "--dry-run").out.startswith("remove")
    assert "1 backup," in haypile("prune", "docs").out
    assert haypile("borg", "docs", "--", "list", "--short").out.split() == [verdicts[1]["name"]]
    haypile("borg", "docs", "info", "::no-such-backup", code=2)
    haypile("restore", "docs", "--to", tmp_path / "out")
    assert snapshot(tmp_path / "out" / "files") == snapshot(files)


def test_a_removed_plan_comes_back_and_backs_up_once_activated(haypile, docs, drive, home):
    haypile("backup")
    shutil.rmtree(home / ".cache" / "haypile")
    assert len(haypile("list", "docs").out.splitlines()) == 1
    haypile("remove", "docs")
    assert haypile("status", "--json").json == []
    assert haypile("connect", drive).out == "docs: 1 backup\n"
    assert "--activate" in haypile("backup", "docs", code=2).err
    haypile("set", "docs", "--activate")
    haypile("backup", "docs")
    assert len(haypile("list", "docs", "--json").json) == 2


def test_a_mount_outlives_the_command(haypile, program, docs, files, tmp_path):
    haypile("backup")
    folder = tmp_path / "mounted"
    try:
        assert program("mount", "docs", folder).out == f"{folder}\n"
        (letter,) = (folder / "latest").glob("**/dear.txt")
        assert letter.read_text() == "first draft"
    finally:
        haypile("unmount", "docs")
    assert not (folder / "latest").exists()
    assert "not open" in haypile("unmount", "docs").err


def test_the_demo_verifies_itself_and_leaves_nothing_behind(program, home, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    before = sorted(tmp_path.rglob("*"))
    shown = program("demo", env={"TMPDIR": str(scratch), "DISPLAY": "", "WAYLAND_DISPLAY": ""})
    assert "Verified: 58 files" in shown.out
    assert sorted(tmp_path.rglob("*")) == before
