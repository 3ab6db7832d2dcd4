import os

import pytest

from ui.cli import exits
from ui.cli.main import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_refuses_unknown_options(haypile, command):
    assert f"Usage: haypile {command} " in haypile(command, "--help").out
    assert f"haypile {command} --help" in haypile(command, "--frobnicate", code=2).err


@pytest.mark.parametrize(
    "line",
    [
        "set ? --every day",
        "remove ?",
        "status ?",
        "backup ?",
        "prune ?",
        "list ?",
        "ls ?",
        "find ? text",
        "versions ? /a",
        "diff ? today today",
        "restore ? --in-place",
        "mount ?",
        "unmount ?",
        "borg ? list",
    ],
)
def test_an_unknown_plan_is_named_safely(haypile, line):
    arguments = [b"\x1b[2J\xff" if word == "?" else word for word in line.split()]
    ended = haypile(*arguments, code=2)
    assert "no plan named “\\x1b[2J\\xff”" in ended.err
    assert ended.out == ""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--source", "/no/such/folder"], "/no/such/folder does not exist"),
        (["--source", ""], "The path is empty"),
        (["--to", "me@127.0.0.1:"], "address"),
        (["--ssh-key", "key"], "for a server"),
        (["--to", "files/disk.iso"], "is not a folder"),
        (["--exclude", "- '**/Library'"], "pasted"),
        (["--exclude", "re:("], "not a valid pattern"),
        (["--exclude", ""], "pattern is empty"),
        (["--exclude-from", "absent.txt"], "could not be read"),
        (["--exclude-from", "files"], "could not be read"),
        (["--exclude-from", "utf16.txt"], "UTF-8"),
        (["--exclude-from", "/dev/zero"], "too large"),
        (["--every", "fortnight"], "not a valid schedule"),
        (["--time", "25:00"], "--time"),
        (["--keep-last", "0"], "--keep-last"),
        (["--keep-last", "9" * 30], "not in the range"),
        (["--keep-all", "--keep-last", "2"], "--keep-all"),
        (["--compression", "zstd,99"], "not a known compression"),
        (["--threads", "0"], "--threads"),
        (["--threads", "1000"], "between 1 and 64"),
        (["--max-file-size", "big"], "500MB"),
        (["--preset", "photos"], "virtual-machines"),
    ],
)
def test_a_bad_option_leaves_no_plan(haypile, files, drive, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "utf16.txt").write_text("*.iso\n", "utf-16")
    assert cause in haypile("add", "docs", "--source", files, "--to", drive, *options, code=2).err
    assert not drive.exists()
    assert haypile("status", "--json").json == []


def test_without_a_terminal_nothing_is_asked(program, files, drive, monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")
    refused = program("add", "docs", "--source", files, "--to", drive, code=2)
    assert "BORG_PASSPHRASE" in refused.err
    assert not drive.exists()


def test_mistakes_about_an_existing_plan_change_nothing(haypile, docs, files, drive, monkeypatch):
    out = files.with_name("out")
    assert "no backups yet" in haypile("ls", "docs", code=2).err
    assert "no backups yet" in haypile("restore", "docs", "--to", out, code=2).err
    haypile("backup")
    before = haypile("set", "docs", "--json").json
    for arguments, cause in [
        (["add", "docs", "--source", files, "--to", out], "already a plan"),
        (["add", " ", "--source", files, "--to", out], "needs a name"),
        (["add", "more", "--to", out], "--source"),
        (["set", "docs", "--every", "day", "--remove-source", files], "nothing to back up"),
        (["set", "docs", "--remove-source", out], "not in this plan"),
        (["set", "docs", "--remove-exclude", "*.iso"], "not in this plan"),
        (["set", "docs", "--rename", ""], "needs a name"),
        (["backup", "--from", drive], "Name the plan"),
        (["prune", "docs", "--from", out], "not one of this plan’s"),
        (["list", "docs", "--from", out], "not one of this plan’s"),
        (["ls", "docs", files / "absent"], "not in this backup"),
        (["ls", "docs", "--at", "last tuesday"], "No backup matches “last tuesday”"),
        (["ls", "docs", "--at", "9999-12-31"], "No backup matches"),
        (["find", "docs", ""], "some text"),
        (["versions", "docs", files / "absent"], "No backup has"),
        (["diff", "docs", "2001-02-03", "latest"], "No backup matches “2001-02-03”"),
        (["restore", "docs"], "either --to DIR or --in-place"),
        (["restore", "docs", "--to", out, "--in-place"], "either --to DIR or --in-place"),
        (["restore", "docs", "", "--to", out], "The path is empty"),
        (["restore", "docs", "--to", files / "disk.iso"], "cannot restore into"),
        (["mount", "docs", files], "empty folder"),
        (["connect", files], "no backups in"),
        (["connect", "me@127.0.0.1:23/./backups"], "port is in the wrong place"),
        (["borg", "docs"], "Missing argument"),
    ]:
        assert cause in haypile(*arguments, code=2).err
    assert haypile("find", "docs", b"%\xff", "--json").json == []

    monkeypatch.setenv("BORG_PASSPHRASE", "not the password")
    for arguments in (["backup"], ["restore", "docs", "--to", out], ["connect", drive]):
        assert "is wrong" in haypile(*arguments, code=2).err
    assert haypile("set", "docs", "--json").json == before
    assert not out.exists() or not os.listdir(out)


def test_a_bug_leaves_its_traceback_in_a_file(capfd, home):
    with pytest.raises(KeyError) as raised:
        {}["lost"]
    assert exits.report(raised.value) == 2
    said = capfd.readouterr().err
    assert "KeyError: 'lost'" in said
    assert "Traceback" not in said
    assert "Traceback" in (home / ".local/state/haypile/last-bug.txt").read_text()
