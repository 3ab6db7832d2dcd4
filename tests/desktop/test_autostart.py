"""Start at login, launched by GLib as a desktop would launch it."""

import subprocess
from pathlib import Path

import pytest

from app.desktop.autostart import Autostart
from app.domain.errors import HaypileError, Reason
from tests.support.desktop import HAYPILE
from tests.support.waiting import wait_for


@pytest.fixture
def entry(home):
    return home / ".config/autostart/haypile.desktop"


def program_in(folder):
    folder.mkdir()
    program = folder / "haypile"
    program.write_text('#!/bin/sh\necho "$@" > "$0.new" && mv "$0.new" "$0.started"\n')
    program.chmod(0o755)
    return program


def arguments_at_login(entry, program):
    subprocess.run(["desktop-file-validate", entry], check=True)
    subprocess.run(["gio", "launch", entry], check=True)
    started = program.with_suffix(".started")
    wait_for(started.exists)
    return started.read_text()


@pytest.mark.parametrize("name", ["plain", "my côde", 'it\'s "$HOME" `x` \\ ;#', "a\nb", "100%f"])
def test_the_entry_starts_the_program_wherever_it_lies(entry, tmp_path, name):
    program = program_in(tmp_path / name)
    Autostart(program).set_enabled(True)
    assert arguments_at_login(entry, program) == "--background\n"


def test_the_entry_follows_a_checkout_that_moved_but_leaves_a_living_one(entry, tmp_path):
    old, new = program_in(tmp_path / "old côde \\"), program_in(tmp_path / "new")
    Autostart(old).set_enabled(True)
    Autostart(new).update_program_path()
    assert arguments_at_login(entry, old) == "--background\n"
    old.unlink()
    Autostart(new).update_program_path()
    assert arguments_at_login(entry, new) == "--background\n"


@pytest.mark.parametrize("line", ["Hidden=true", "X-GNOME-Autostart-enabled=false"])
def test_an_entry_that_the_desktop_switched_off_counts_as_off(entry, line):
    autostart = Autostart(Path(HAYPILE))
    autostart.set_enabled(True)
    entry.write_text(entry.read_text() + line)
    assert not autostart.is_enabled()
    autostart.set_enabled(True)
    assert autostart.is_enabled()


def test_a_folder_that_cannot_be_written_is_named(entry):
    entry.parent.parent.mkdir(parents=True, exist_ok=True)
    entry.parent.touch()
    with pytest.raises(HaypileError) as raised:
        Autostart(Path(HAYPILE)).set_enabled(True)
    assert raised.value.reason is Reason.LOCAL_STATE_UNWRITABLE
    assert raised.value.problem.path == bytes(entry)


def test_set_up_switches_it_on_but_never_against_the_users_choice(service, entry):
    service.preferences.enable_start_at_login()
    assert HAYPILE in entry.read_text()
    service.preferences.set_start_at_login(False)
    service.preferences.enable_start_at_login()
    assert not entry.exists()
