"""Exporting and importing a key, and changing the password, with stock Borg as the judge."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from tests.support import PASSWORD, stock
from tests.support.keys import lose_key, opens
from tests.support.trees import snapshot

NEW = " né $(w) pass "

KILLED_AT_A_STEP = """
import os, signal, sys
from app.operations.shared.password_store import PasswordStore
from ui.cli.main import execute
keep, kept = PasswordStore.keep, []
def keep_and_die(*arguments):
    kept.append(None)
    if sys.argv[1] == f"before {len(kept)}":
        os.kill(os.getpid(), signal.SIGKILL)
    keep(*arguments)
    if sys.argv[1] == f"after {len(kept)}":
        os.kill(os.getpid(), signal.SIGKILL)
PasswordStore.keep = keep_and_die
execute(["passwd", "docs"])
"""


@pytest.fixture
def stored(haypile, files, drive, monkeypatch):
    """Adds the plan with its password in a file, and none in the environment."""

    def add(*more):
        haypile("add", "docs", "--source", files, "--to", drive, "--password-in", "file", *more)
        monkeypatch.delenv("BORG_PASSPHRASE")

    return add


def test_an_absent_destination_gets_the_new_password_later(
    haypile, stored, drive, tmp_path, home, monkeypatch
):
    second, away = tmp_path / "second", tmp_path / "away"
    stored("--to", second)
    second.rename(away)
    assert "BORG_NEW_PASSPHRASE" in haypile("passwd", "docs", code=2).err
    monkeypatch.setenv("BORG_NEW_PASSPHRASE", "")
    haypile("passwd", "docs", code=2)
    monkeypatch.setenv("BORG_NEW_PASSPHRASE", NEW)

    changes = haypile("passwd", "docs", "--json", code=1).json

    assert [(each["changed"], each["pending"]) for each in changes] == [(1, 0), (0, 1)]
    assert (opens(drive, NEW), opens(drive, PASSWORD), opens(away, PASSWORD)) == (1, 0, 1)
    assert "“second” still has its old password" in haypile("status").out
    away.rename(second)
    haypile("backup")
    assert opens(second, NEW)
    (status,) = haypile("status", "--json").json
    assert [each["password_pending"] for each in status["destinations"]] == [False, False]
    kept = (home / ".local/share/haypile/passwords").iterdir()
    assert [path.read_text() for path in kept] == [NEW, NEW]


def test_a_change_that_is_killed_at_any_step_locks_nobody_out(haypile, stored, drive):
    """The first password that is kept is the pending one; Borg's key changes before the second."""
    stored()
    for step, stays in (("after 1", PASSWORD), ("before 2", "before 2"), ("after 2", "after 2")):
        killed = subprocess.run(
            [sys.executable, "-c", KILLED_AT_A_STEP, step],
            env=os.environ | {"BORG_NEW_PASSPHRASE": step},
        )
        assert killed.returncode == -signal.SIGKILL
        haypile("key", "export", "docs", "-")
        assert opens(drive, stays)
        assert "old password" not in haypile("status").out


def test_a_wrong_old_password_changes_nothing(haypile, docs, drive, monkeypatch):
    before = (drive / "config").read_bytes()
    monkeypatch.setenv("BORG_PASSPHRASE", "wrong")
    monkeypatch.setenv("BORG_NEW_PASSPHRASE", NEW)
    haypile("passwd", "docs", code=2)
    assert (drive / "config").read_bytes() == before
    assert "old password" not in haypile("status").out


def test_only_the_right_key_is_imported_and_it_keeps_todays_password(
    haypile, stored, drive, tmp_path, monkeypatch, terminal
):
    key, bad, notes = tmp_path / "key", tmp_path / "bad", tmp_path / "notes"
    stored()
    notes.write_text("mine")
    assert "exists already" in haypile("key", "export", "docs", notes, code=2).err
    assert notes.read_text() == "mine"
    haypile("key", "export", "docs", key)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert key.read_bytes() == stock.borg(drive, "key", "export", "::", "/dev/stdout")
    lines, before = key.read_text().splitlines(), (drive / "config").read_bytes()
    for text, words in (
        ("\n".join(lines[:5]), "incomplete or damaged"),
        ("\n".join(["BORG_KEY " + "0" * 64, *lines[1:]]), "other backups"),
    ):
        bad.write_text(text)
        assert words in haypile("key", "import", "docs", bad, code=2).err
    assert "Nothing was changed" in haypile("key", "import", "docs", key).out
    assert (drive / "config").read_bytes() == before

    monkeypatch.setenv("BORG_NEW_PASSPHRASE", NEW)
    haypile("passwd", "docs")
    assert "Your copy of the key" in haypile("status").out
    lose_key(drive)
    assert "key import" in haypile("backup", code=2).err
    assert "another password" in haypile("key", "import", "docs", key, code=2).err
    typing = terminal("key", "import", "docs", key)
    typing.answer("when the key was saved: ", PASSWORD)
    assert "The key is imported" in typing.finish()
    assert (opens(drive, NEW), opens(drive, PASSWORD)) == (True, False)


def test_a_repository_whose_key_was_on_the_lost_computer(haypile, files, drive, home, tmp_path):
    lost, paper = tmp_path / "lost", tmp_path / "paper"
    stock.borg(drive, "init", "--encryption=keyfile-blake2", base=lost)
    stock.borg(drive, "create", "::old", files, base=lost)
    stock.borg(drive, "key", "export", "--paper", "::", paper, base=lost)
    assert "--key FILE" in haypile("connect", drive, code=2).err

    haypile("connect", drive, "--key", paper)

    haypile("restore", "drive", files, "--to", tmp_path / "out")
    assert snapshot(tmp_path / "out" / "files") == snapshot(files)
    sheet = haypile("key", "export", "drive", "-", "--sheet").out
    assert "do not hold this key" in sheet
    stock.borg(drive, "key", "export", "--paper", "::", paper, base=home)  # Locked anew by now.
    lines = paper.read_text().partition("\n\n")[2].splitlines()
    assert len(lines) > 20
    assert [line for line in lines if line.strip() not in sheet] == []
