"""Locales, pipes, signals and terminals."""

import os
import signal
import subprocess

import psutil
import pytest

from app.desktop.folders import Folders
from app.jobs.locks import RepositoryLock
from app.locations import on_disk
from tests.support import PASSWORD
from tests.support.endless import make_endless
from tests.support.trees import snapshot
from tests.support.waiting import wait_for

NAMES = [
    b"new\nline",
    b"space ",
    b"-dash",
    b"[a]",
    b"{now}",
    b"\x1b[2J",
    b"caf\xe9",
    "日本".encode(),
]
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def latin1(tmp_path):
    subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE.ISO-8859-1"], check=True
    )
    return {"LC_ALL": "de_DE.ISO-8859-1", "LOCPATH": str(tmp_path)}


def test_names_keep_their_bytes_in_every_locale(haypile, program, docs, files, latin1, tmp_path):
    odd = files / "odd"
    odd.mkdir()
    paths = sorted(os.path.join(bytes(odd), name) for name in NAMES)
    for path in paths:
        with open(path, "wb") as file:
            file.write(path)
    assert "Gesichert · " in program("backup", env=latin1, encoding="latin-1").out

    assert sorted(haypile("ls", "docs", odd, "--json").paths) == paths
    as_latin1 = program("ls", "docs", odd, "--json", env=latin1).json
    assert sorted(each["path"].encode("latin-1") for each in as_latin1) == paths
    lines = program("ls", "docs", odd, env=ASCII, encoding="ascii").out.split("\n")[:-1]
    assert len(lines) == len(NAMES)
    assert all(line.isprintable() for line in lines)

    arguments = ("restore", "docs", "--to", tmp_path / "out", "--", *NAMES)
    assert "Restored - " in program(*arguments, cwd=odd, env=ASCII, encoding="ascii").out
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == {
        path.name: path.read_bytes() for path in odd.iterdir()
    }


def test_a_closed_pipe_is_no_error_and_a_full_disk_is(haypile, program, docs):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert program("backup", stdout=closed).err == ""
    assert len(haypile("list", "docs", "--json").json) == 1
    with open("/dev/full", "wb") as full:
        assert "No space left" in program("list", "docs", stdout=full, code=2).err


def test_a_command_loads_no_more_than_it_needs(program, docs):
    def loaded(*arguments):
        ended = program(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
        return {line.rpartition("|")[2].strip() for line in ended.err.splitlines()}

    assert "app.service" not in loaded("--version")
    loaded("status")  # Migrates.
    backing_up = loaded("backup")
    assert "app.service" in backing_up
    assert not backing_up & {"PySide6", "rich", "borg", "sqlalchemy", "ui.cli.settings_options"}


def test_a_terminal_is_asked_for_passwords(terminal, haypile, files, drive, monkeypatch):
    monkeypatch.delenv("BORG_PASSPHRASE")
    adding = terminal("add", "docs", "--source", files, "--to", drive)
    for again in ("mistyped", PASSWORD):
        adding.answer("New password: ", PASSWORD)
        adding.answer("Type it again: ", again)
    adding.answer("only you can read? [y/N]: ", "n")
    assert PASSWORD not in adding.finish()

    backing_up = terminal("backup")
    backing_up.answer("Password for", "wrong")
    backing_up.expect("is wrong")
    backing_up.answer("Password for", PASSWORD)
    assert "Backed up" in backing_up.finish()

    storing = terminal("set", "docs", "--password-in", "file")
    storing.answer("Password for", PASSWORD)
    storing.finish()
    haypile("restore", "docs", "--to", files.with_name("out"))
    assert snapshot(files.with_name("out") / "files") == snapshot(files)


def test_ctrl_c_and_sigterm_stop_a_backup(terminal, haypile, docs, files, tmp_path):
    haypile("backup")
    endless = files / "[bold]endless"
    make_endless(endless)

    interrupted = terminal("backup")
    interrupted.expect("[bold]endless")
    assert "disk.iso" in haypile("ls", "docs").out
    interrupted.type("\x03")
    assert "Backup stopped" in interrupted.finish(code=2)

    terminated = terminal("backup")
    terminated.expect("Backing up")
    terminated.process.send_signal(signal.SIGTERM)
    assert "Backup stopped" in terminated.finish(code=2)

    stuck = terminal("backup")
    stuck.expect("[bold]endless")
    for engine in psutil.Process(stuck.process.pid).children():
        engine.suspend()
    stuck.type("\x03")
    stuck.expect("Ctrl-C again forces it")
    stuck.type("\x03")
    assert "Backup stopped" in stuck.finish(code=2)

    endless.unlink()
    haypile("backup")
    assert len(haypile("list", "docs", "--json").json) == 2
    haypile("restore", "docs", "--to", tmp_path / "out")
    assert snapshot(tmp_path / "out" / "files") == snapshot(files)


def test_a_stop_hides_no_backup_that_was_made(haypile, terminal, docs, drive):
    haypile("set", "docs", "--to", drive.with_name("busy"))
    busy = on_disk.repository_id(bytes(drive.with_name("busy")))
    with RepositoryLock(Folders.from_environment().lock(busy)).held(True, lambda: None):
        backing_up = terminal("backup")
        wait_for(lambda: haypile("list", "docs", "--from", drive, "--json").json)
        wait_for(lambda: not psutil.Process(backing_up.process.pid).children())
        backing_up.type("\x03")
        said = backing_up.finish(code=2)
    assert "Backed up" in said
    assert "Stopped before" in said
