"""A heartbeat that cannot report. The backups are made all the same."""

import pytest

from app.domain.errors import Reason
from tests.integration.remedies.marks import follows
from tests.integration.remedies.scenario import PLAN
from tests.support.clouds import make_certificate
from tests.support.monitor import CHECK, Monitor, piped

IN_FILE = ("--password-in", "file")
ENTER = ("set", PLAN, "--heartbeat", *IN_FILE)
TEST = ("set", PLAN, "--test-heartbeat")


@pytest.fixture
def pipe(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", piped(text))


def assert_reports(scenario, monitor):
    monitor.take()
    scenario.back_up_and_compare()
    assert monitor.take() == ["start", "success"]
    assert scenario.run("status", "--json").json[0]["heartbeat"]["problem"] is None


@follows(Reason.HEARTBEAT_ADDRESS_INVALID, Reason.HEARTBEAT_REFUSED, Reason.HEARTBEAT_UNREACHABLE)
def test_the_address_is_copied_again_and_the_monitor_comes_back(scenario, monitor, pipe):
    scenario.add()
    pipe(CHECK)
    scenario.meet(Reason.HEARTBEAT_ADDRESS_INVALID, *ENTER, "--rename", "other")
    monitor.answer = lambda ping: (200, b"OK" if CHECK in ping.path else b"OK (not found)", {})
    pipe(monitor.address[:-1])
    scenario.run(*ENTER)
    scenario.meet(Reason.HEARTBEAT_REFUSED, "backup", code=0)
    pipe(monitor.address)
    scenario.run(*ENTER)
    monitor.answer_with(503)
    scenario.meet(Reason.HEARTBEAT_UNREACHABLE, *TEST)
    monitor.answer_with(200)
    assert_reports(scenario, monitor)


@follows(Reason.HEARTBEAT_UNTRUSTED)
@pytest.mark.usefixtures("monitor")
def test_the_monitors_issuer_is_trusted(scenario, pipe, tmp_path, monkeypatch):
    certificate = make_certificate(tmp_path / "certificate.pem", "IP:127.0.0.1")
    with Monitor(certificate) as secure:
        pipe(secure.address)
        scenario.add("--heartbeat", *IN_FILE)
        scenario.meet(Reason.HEARTBEAT_UNTRUSTED, *TEST)
        assert secure.requests == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert_reports(scenario, secure)


@follows(Reason.HEARTBEAT_LOCKED)
def test_the_keyring_is_back_within_reach(scenario, desktop, monitor, pipe, monkeypatch, tmp_path):
    desktop.start_bus("SESSION")
    desktop.start_keyring()
    pipe(monitor.address)
    scenario.add("--heartbeat")
    with monkeypatch.context() as as_under_cron:
        as_under_cron.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
        scenario.meet(Reason.HEARTBEAT_LOCKED, "backup", code=0)
    assert_reports(scenario, monitor)


@follows(Reason.HEARTBEAT_ADDRESS_NEEDED)
def test_an_exported_plan_is_given_its_address(scenario, monitor, pipe, new_computer, tmp_path):
    pipe(monitor.address)
    scenario.add("--heartbeat", *IN_FILE)
    (tmp_path / "export").write_text(scenario.run("export").out)
    new_computer()
    scenario.meet(Reason.HEARTBEAT_ADDRESS_NEEDED, "import", tmp_path / "export", code=1)
    scenario.run("backup")
    assert monitor.requests == []
    pipe(monitor.address)
    scenario.run(*ENTER)
    assert_reports(scenario, monitor)


@follows(Reason.HEARTBEAT_UNAPPROVED)
def test_borgmatics_heartbeat_is_approved(scenario, monitor, new_computer, tmp_path):
    scenario.add()
    new_computer()
    config = tmp_path / f"{PLAN}.yaml"
    config.write_text(
        f"source_directories: [{scenario.source}]\nrepositories: [{scenario.drive}]\n"
        f"healthchecks: {{ping_url: '{monitor.address}'}}"
    )
    imported = scenario.meet(Reason.HEARTBEAT_UNAPPROVED, "import", config, *IN_FILE, code=1)
    scenario.meet(Reason.HEARTBEAT_UNAPPROVED, "backup", code=0)
    scenario.meet(Reason.HEARTBEAT_UNAPPROVED, *TEST)
    shown = scenario.run("approve", PLAN, code=1)
    assert monitor.origin in shown.out
    assert CHECK not in imported.text + shown.text
    scenario.run("approve", PLAN, "--yes")
    assert monitor.requests == []
    assert_reports(scenario, monitor)
