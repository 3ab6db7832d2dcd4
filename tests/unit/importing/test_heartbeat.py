"""borgmatic's `healthchecks`. Nothing here is approved, so these addresses are only text."""

import pytest

from app.domain.importing import Caveat
from tests.support.monitor import CHECK

START = "source_directories: [/data]\nrepositories: [/backups]\n"
OWN = f"https://monitor.invalid/ping/{CHECK}"


def subjects(found, caveat):
    return [note.subject for note in found.notes if note.caveat is caveat]


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (f"hooks:\n  healthchecks: {OWN}", OWN),
        (f"healthchecks: {{ping_url: ' {OWN}/ '}}", OWN),
        (f"healthchecks: {{ping_url: {CHECK}}}", f"https://hc-ping.com/{CHECK}"),
        (f"healthchecks: {{ping_url: {OWN}, create_slug: true}}", OWN),
        (
            "healthchecks: {ping_url: key/nas, create_slug: yes}",
            "https://hc-ping.com/key/nas?create=1",
        ),
        ("healthchecks: {ping_url: '${PING}'}", OWN),
        (f"constants: {{url: {OWN}}}\nhealthchecks: {{ping_url: '{{url}}'}}", OWN),
        ("healthchecks: {ping_url: '${UNSET}'}", ""),
        ("healthchecks: {ping_url: 'https://monitor.invalid/${UNSET}'}", ""),
        ("healthchecks: {ping_url: '{credential file /etc/ping}'}", ""),
        (f"healthchecks: {{ping_url: monitor.invalid/{CHECK}}}", ""),
        (f"healthchecks: {{ping_url: 'file:///{CHECK}'}}", ""),
    ],
)
def test_each_form_gives_its_address_or_none(read, monkeypatch, text, address):
    monkeypatch.setenv("PING", OWN)
    (found,) = read(START + text)
    assert (found.plan.settings.heartbeat, found.heartbeat) == (True, address)
    assert subjects(found, Caveat.OPTION) == []
    assert CHECK not in repr(found)


@pytest.mark.parametrize(
    ("options", "left_out"),
    [
        ("states: [start, finish, fail, log], verify_tls: true, send_logs: false", []),
        ("states: [finish]", ["states"]),
        ("verify_tls: false", ["verify_tls"]),
        ("send_logs: true, ping_body_limit: 100", ["send_logs", "ping_body_limit"]),
    ],
)
def test_what_does_not_carry_over_is_named(read, options, left_out):
    (found,) = read(START + f"healthchecks: {{ping_url: {OWN}, {options}}}")
    assert subjects(found, Caveat.OPTION) == [f"healthchecks: {name}" for name in left_out]
    assert subjects(found, Caveat.HEARTBEAT) == ["https://monitor.invalid"]


@pytest.mark.parametrize("text", ["", "healthchecks:", "cronitor: {ping_url: x}"])
def test_without_the_hook_there_is_no_heartbeat(read, text):
    assert not read(START + text)[0].plan.settings.heartbeat
