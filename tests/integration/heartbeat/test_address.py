"""Where the heartbeat's address is kept, and where it is not."""

import logging
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from app.desktop import keyring
from app.desktop.folders import Folders
from app.domain.errors import Reason
from app.operations.shared.secret_store import heartbeat_name
from tests.support import stock
from tests.support.monitor import CHECK, piped
from tests.support.told import is_told
from tests.support.traces import holding
from ui.text.bug_report import report


@pytest.fixture
def running_keyring(desktop):
    desktop.start_bus("SESSION")
    desktop.start_keyring()


@pytest.fixture
def add(haypile, service, source, tmp_path, monitor, monkeypatch):
    def add(*options, code=0):
        monkeypatch.setattr("sys.stdin", piped(monitor.address + "\n"))
        place = ("--source", source, "--to", tmp_path / "drive")
        return haypile("add", "home", *place, "--heartbeat", *options, code=code)

    return add


@pytest.mark.usefixtures("running_keyring")
def test_it_is_nowhere_but_in_the_keyring(add, haypile, service, monitor, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    seen = tmp_path / "seen"
    look = f"env >>{seen}; cat /proc/$PPID/cmdline /proc/$PPID/task/*/children >>{seen}"
    said = [add("--no-encryption", "--before", look, "--after", look).text]
    plan = service.plans.named("home")
    monitor.answer = lambda request: (404, request.path.encode(), {})
    said.append(haypile("set", "home", "--test-heartbeat", code=2).text)
    program = Path(sys.executable).with_name("haypile")
    done = subprocess.run([program, "backup"], capture_output=True, text=True, check=True)
    assert is_told(Reason.HEARTBEAT_REFUSED, done.stderr)
    assert monitor.signals == ["log", "start", "success"]
    for command in (["set", "home"], ["status"], ["list", "home"]):
        said += [haypile(*command).text, haypile(*command, "--json").text]
    (run,) = service.history.runs(plan.id)
    comment = str(stock.borg(tmp_path / "drive", "list", "--format", "{comment}"))
    assert "heartbeat" in comment
    said += [done.stdout, done.stderr, comment, haypile("export").text, caplog.text]
    said += [report(service.heartbeats.status(plan).problem), repr(service.history.details(run.id))]
    spare = Folders.from_environment().settings.with_suffix(".spare")
    said.append(repr(zlib.decompress(spare.read_bytes())))

    assert "HAYPILE_PLAN=home" in seen.read_text()
    assert [text for text in said if CHECK in text or monitor.origin in text] == []
    assert holding([CHECK.encode(), monitor.origin.encode()], tmp_path) == []
    assert keyring.load(heartbeat_name(plan.id), False) == monitor.address
    haypile("remove", "home")
    assert keyring.load(heartbeat_name(plan.id), False) is None


@pytest.mark.usefixtures("running_keyring")
def test_it_moves_with_the_password_and_goes_with_the_heartbeat(
    add, haypile, service, monitor, home
):
    add()
    name = heartbeat_name(service.plans.named("home").id)

    def places():
        files = [
            (each.name, each.stat().st_mode & 0o777) for each in holding([CHECK.encode()], home)
        ]
        return files, keyring.load(name, False)

    haypile("set", "home", "--password-in", "file")
    assert places() == ([(name, 0o600)], None)
    haypile("set", "home", "--password-in", "keyring", "--test-heartbeat")
    assert places() == ([], monitor.address)
    haypile("set", "home", "--no-heartbeat")
    assert places() == ([], None)
    haypile("backup")
    assert monitor.signals == ["log"]


def test_without_a_keyring_no_file_is_used_unasked(add, haypile, home):
    assert "--password-in file" in add("--no-encryption", code=2).text
    assert holding([CHECK.encode()], home) == []
    assert is_told(Reason.HEARTBEAT_ADDRESS_NEEDED, haypile("status").text)


def test_a_recovered_plan_contacts_nothing_even_if_the_address_was_left_behind(
    add, haypile, service, monitor, tmp_path
):
    add("--password-in", "file")
    haypile("backup")
    monitor.take()
    service._context.store.plans.remove(service.plans.named("home").id)
    connected = haypile("connect", tmp_path / "drive", "--password-in", "file")
    assert is_told(Reason.HEARTBEAT_ADDRESS_NEEDED, connected.text)
    haypile("set", "home", "--activate")
    haypile("approve", "home", "--yes")
    assert is_told(Reason.HEARTBEAT_ADDRESS_NEEDED, haypile("backup").text)
    haypile("set", "home", "--test-heartbeat", code=2)
    assert monitor.requests == []


def test_http_is_not_loaded_until_a_ping_is_sent():
    probe = (
        "import sys, app.service, ui.cli.commands.set; sys.exit('urllib.request' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", probe], check=True)
