"""What goes over the wire, and what is made of each answer."""

import base64
import uuid

import pytest

from app.domain.errors import Reason
from app.domain.heartbeat import check_address
from app.operations.plans import heartbeats
from tests.support.clouds import make_certificate
from tests.support.monitor import CHECK, Monitor
from tests.support.plans import refused
from tests.support.waiting import TIMEOUT


@pytest.fixture
def send(service, monkeypatch):
    monkeypatch.setattr(heartbeats, "SECONDS_TO_SEND", TIMEOUT)
    monkeypatch.setattr("app.desktop.ping._PAUSES", (0, 0))
    return lambda address: service.heartbeats.test("", address)


@pytest.mark.parametrize(
    "form", ["{}", " {}\r\n", "\ufeff{}\n", '"{}"', "<{}>", "{}/", "{}#top", "\xa0{}\u200b"]
)
def test_an_address_is_read_as_it_is_pasted(form):
    address = f"https://monitor.invalid/{CHECK}"
    assert check_address(form.format(address)) == address


@pytest.mark.parametrize(
    "form",
    [
        *("", "{}", "monitor.invalid/{}", "ftp://monitor.invalid/{}", "file:///{}", "https:///{}"),
        *("https://monitor.invalid:port/{}", "https://[::1/{}", "https://monitor.invalid/a b/{}"),
        *("https://monitor.invalid/{}/start", "https://monitor.invalid/{}/fail/?create=1"),
        *("https://monitor.invalid/{}\nhttps://other.invalid", "https://mоnitor.invalid/{}"),
        "https://monitor.invalid/{}" + "0" * 2000,
    ],
    ids=lambda form: ascii(form[:40]),
)
def test_anything_else_is_refused_without_being_repeated(form):
    with refused(Reason.HEARTBEAT_ADDRESS_INVALID) as caught:
        check_address(form.format(CHECK))
    assert CHECK not in repr(caught.value)


def test_a_slug_keeps_its_query_and_a_login_becomes_a_header(send, monitor):
    send(monitor.origin.replace("//", "//me:p%40ss@") + "/key/my-laptop?create=1&rid=old")
    (request,) = monitor.requests
    (run_id,) = request.query.pop("rid")
    assert str(uuid.UUID(run_id)) == run_id
    assert (request.path, request.query) == ("/key/my-laptop/log", {"create": ["1"]})
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()


@pytest.mark.parametrize(
    ("status", "body", "reason", "tries"),
    [
        (200, b"OK (not found)", Reason.HEARTBEAT_REFUSED, 1),
        (404, CHECK.encode(), Reason.HEARTBEAT_REFUSED, 1),
        (200, b"OK (rate limited)", Reason.HEARTBEAT_UNREACHABLE, 3),
        (503, b"", Reason.HEARTBEAT_UNREACHABLE, 3),
    ],
)
def test_a_ping_that_did_not_count_is_a_failure(send, monitor, status, body, reason, tries):
    monitor.answer_with(status, body)
    with refused(reason) as caught:
        send(monitor.address)
    assert len(monitor.requests) == tries
    assert CHECK not in repr(caught.value)


def test_a_passing_failure_is_tried_again(send, monitor):
    answers = iter([(502, b"", {}), (201, b"Created", {})])
    monitor.answer = lambda request: next(answers)
    send(monitor.address)
    assert monitor.signals == ["log", "log"]


@pytest.mark.parametrize("status", [301, 308])
def test_a_monitor_that_has_moved_is_followed_without_the_login(send, monitor, status):
    with Monitor() as moved:
        monitor.answer_with(status, Location=f"{moved.address}/log")
        send(monitor.address.replace("//", "//me:pass@"))
    (request,) = moved.requests
    assert (request.method, "Authorization" in request.headers) == ("POST", False)


@pytest.mark.parametrize(
    "target", ["file://{folder}/log", "ftp://{host}/log", "/login", "{address}"]
)
def test_no_redirect_leads_to_another_scheme_or_signal(send, monitor, tmp_path, target):
    (tmp_path / "log").write_text("OK")
    host = monitor.origin.removeprefix("http://")
    location = target.format(folder=tmp_path, host=host, address=monitor.address)
    monitor.answer_with(302, Location=location)
    with refused(Reason.HEARTBEAT_REFUSED):
        send(monitor.address)
    assert monitor.signals == ["log"]


def test_tls_is_checked_for_the_name_and_never_given_up(send, monitor, tmp_path, monkeypatch):
    for name, reason in (
        ("DNS:other.invalid", Reason.HEARTBEAT_UNTRUSTED),
        ("IP:127.0.0.1", Reason.HEARTBEAT_REFUSED),
    ):
        certificate = make_certificate(tmp_path / "certificate.pem", name)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with Monitor(certificate) as secure, refused(reason):
            secure.answer_with(307, Location=f"{monitor.address}/log")
            send(secure.address)
    assert monitor.requests == []
