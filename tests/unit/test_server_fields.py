import pytest

from app.domain.addresses import parse_server, server_fields, server_from_fields
from app.domain.errors import HaypileError, Reason


@pytest.mark.parametrize(
    ("fields", "url"),
    [
        ((" nas.local ", "", "", "backups"), "ssh://nas.local/./backups"),
        (("nas", " 23", "me\n", "/srv/my backups"), "ssh://me@nas:23/srv/my backups"),
        (("you@nas:24", "23", "me", "~/backups"), "ssh://you@nas:24/~/backups"),
        (("ssh://you@nas/", "23", "", "b"), "ssh://you@nas:23/./b"),
        (("fe80::1", "", "me", "b"), "ssh://me@[fe80::1]/./b"),
        (("you@nas:theirs", "23", "me", "b"), "ssh://you@nas/./theirs"),
        (("\ufeffssh://you@nas:24/./theirs", "23", "me", ""), "ssh://you@nas:24/./theirs"),
    ],
)
def test_fields_give_a_server_and_back(fields, url):
    server = server_from_fields(*fields)
    assert server == parse_server(url)
    assert server_from_fields(*server_fields(server)) == server


@pytest.mark.parametrize(
    "fields",
    [
        ("nas", "", "me", ""),
        ("nas", "ssh", "me", "b"),
        ("nas", "22/other", "me", "b"),
        ("nas", "", "other/", "b"),
        ("nas", "", "-oProxyCommand=x", "b"),
        ("nas", "", "me", "../b"),
        ("", "", "me", "b"),
    ],
)
def test_what_is_no_server_is_refused(fields):
    with pytest.raises(HaypileError) as refused:
        server_from_fields(*fields)
    assert refused.value.reason is Reason.ADDRESS_INVALID
