import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain.addresses import check_server, parse_address, parse_server
from app.domain.errors import HaypileError, Reason
from app.domain.location import Server


def refusal(call, *arguments):
    with pytest.raises(HaypileError) as raised:
        call(*arguments)
    return raised.value.problem


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("ssh://a1b2@a1b2.repo.example.com/./repo", "ssh://a1b2@a1b2.repo.example.com/./repo"),
        (" ssh://u1-sub1@u1.example.de:23/./borg/\r\n", "ssh://u1-sub1@u1.example.de:23/./borg"),
        ("\ufeffde1234@de1234.example.net:borg", "ssh://de1234@de1234.example.net/./borg"),
        ("1234@example.net:./borg", "ssh://1234@example.net/./borg"),
        ("nas:/srv/Sicherung für mich", "ssh://nas/srv/Sicherung für mich"),
        ("nas:~/borg", "ssh://nas/~/borg"),
        ("SSH://me@[::1]:2222//srv//borg", "ssh://me@[::1]:2222/srv/borg"),
        ("ssh://me@nas:borg", "ssh://me@nas/./borg"),
        ("'me@nas:borg'", "ssh://me@nas/./borg"),
    ],
)
def test_addresses_as_hosts_print_them(typed, stored):
    assert parse_server(typed).url == stored
    assert parse_server(stored) == parse_server(typed)


@pytest.mark.parametrize("typed", ["user@host:23/./repo", "user@host:23:repo"])
def test_a_misplaced_port_is_noticed(typed):
    problem = refusal(parse_address, typed)
    assert (problem.reason, problem.subject) == (Reason.ADDRESS_PORT, "ssh://user@host:23/./repo")


@pytest.mark.parametrize(
    "typed",
    [
        "ssh://-oProxyCommand=true/x",
        "-oProxyCommand=true:x",
        "-l@host:x",
        "me@-F:x",
        "ssh://me@host name/x",
        "ssh://$(true)@host/x",
        "ssh://host:99999/x",
        "ssh://host/{now}",
        "ssh://host/x::archive",
        "ssh://host/x\ny",
        "ssh://host",
        "me@host",
        "ftp://host/x",
        "host:" + "x" * 5000,
    ],
)
def test_what_is_no_address_is_refused(typed):
    assert refusal(parse_address, typed).reason is Reason.ADDRESS_INVALID


def test_a_folder_stays_a_folder():
    assert parse_address("/mnt/a:b@c") == b"/mnt/a:b@c"
    assert refusal(parse_server, "/mnt/backups").reason is Reason.ADDRESS_INVALID


WORDS = st.text("ab-=@:/. ;$`'\"%\n[]", max_size=6) | st.sampled_from(["a", "b.c"])


@given(WORDS, WORDS, WORDS)
def test_stored_settings_never_become_an_option_or_a_command(host, user, program):
    try:
        server = check_server(Server(host, "/x", user, remote_borg=program))
    except HaypileError:
        return
    for word in filter(None, (server.host, server.user, server.remote_borg)):
        assert not word.startswith("-")
        assert shlex.quote(word) == word
