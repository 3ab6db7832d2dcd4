import gzip
import random

import pytest

from app.domain.commands import Commands, Output, check_commands
from app.domain.errors import HaypileError, Reason
from app.domain.mass_change import Losses, is_noise, is_unusual

NOISE = random.Random(1).randbytes(5000)


@pytest.mark.parametrize(
    ("deleted", "scrambled", "files", "unusual"),
    [
        (19, 0, 19, False),
        (18, 0, 20, True),
        (179, 0, 199, False),
        (199, 0, 199, True),
        (0, 99, 199, False),
        (0, 100, 199, True),
        (100, 100, 2000, True),
        (200, 0, 2001, False),
        (199_999, 0, 2_000_000, False),
        (200_000, 0, 2_000_000, True),
        (0, 19_999, 2_000_000, False),
        (0, 20_000, 2_000_000, True),
    ],
)
def test_what_is_an_unusual_share(deleted, scrambled, files, unusual):
    assert is_unusual(Losses(deleted, scrambled), files) is unusual


def test_only_data_without_order_is_noise():
    assert is_noise(NOISE)
    assert is_noise(NOISE[:32])
    for orderly in (b"", "é".encode(), "Été ".encode("latin-1") * 99, gzip.compress(NOISE)):
        assert not is_noise(orderly)


def test_commands_as_people_paste_them_are_stored_clean():
    pasted = Commands(" a\r\n\tb é\r\n", outputs=(Output(" a.sql ", "c\n"), Output("a.sql", "c")))
    assert check_commands(pasted) == Commands("a\n\tb é", outputs=(Output("a.sql", "c"),))


@pytest.mark.parametrize(
    ("commands", "reason"),
    [
        *((Commands(after=f"a{c}b"), Reason.COMMAND_INVALID) for c in "\0\r\x1b\u202e\udcff"),
        (Commands("a" * 10_001), Reason.COMMAND_INVALID),
        (Commands(seconds=0), Reason.COMMAND_LIMIT_INVALID),
        *(
            (Commands(outputs=(Output(name, "true"),)), Reason.OUTPUT_NAME_INVALID)
            for name in ("", "..", "a/b", "a\nb", "\udcff", "é" * 101)
        ),
        (Commands(outputs=(Output("a", " "),)), Reason.OUTPUT_WITHOUT_COMMAND),
        (Commands(outputs=(Output("a", "b"), Output("a", "c"))), Reason.OUTPUT_NAME_TAKEN),
        (Commands(outputs=(Output("a", "b"),) * 101), Reason.TOO_MANY_OUTPUTS),
    ],
)
def test_bad_commands_are_refused(commands, reason):
    with pytest.raises(HaypileError) as refusal:
        check_commands(commands)
    assert refusal.value.reason is reason
