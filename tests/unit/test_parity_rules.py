import base64

import msgpack
import pytest

from app.domain.errors import HaypileError
from app.domain.parity import RECOVERY_BLOCKS, block_bytes, parse_percent
from app.locations.config_damage import is_damaged


def config(id="0123456789abcdef" * 4, size="524288000", per_dir="1000", **key):
    key = {"salt": "s" * 32, "hash": "h" * 32, "data": "d" * 200} | key
    return (
        f"[repository]\nversion = 1\nsegments_per_dir = {per_dir}\nmax_segment_size = {size}\n"
        f"id = {id}\nkey = {base64.b64encode(msgpack.packb(key)).decode()}\n"
    ).encode()


def test_a_deliberate_change_of_the_configuration_is_no_damage():
    new_password = config(salt="t" * 32, hash="i" * 32, data="e" * 200)
    for changed in (config(), config(size="100M"), new_password, config(id="f" * 64)):
        assert not is_damaged(changed, config())


def test_damage_to_the_configuration_is_recognised():
    for damaged in (
        b"",
        config()[:-40],
        config().replace(b"key =", b"kez ="),
        config(data="d" * 199 + "e"),
        config(id="1" + ("0123456789abcdef" * 4)[1:]),
        config(per_dir="1001"),
        config(size="52428x000"),
    ):
        assert is_damaged(damaged, config())


def test_a_percentage_is_read_as_people_type_it():
    assert [parse_percent(text) for text in ("5", "5%", " 10 % ", "0", "100")] == [5, 5, 10, 0, 100]
    for text in ("", "-1", "101", "2.5", "five"):
        with pytest.raises(HaypileError):
            parse_percent(text)


def test_parity_takes_the_share_that_was_asked_for():
    assert block_bytes(500_000_000, 5) * RECOVERY_BLOCKS == 25_000_000
    assert block_bytes(100_001, 1) * RECOVERY_BLOCKS == 64 << 10
    assert block_bytes(123_456_789, 7) % 4 == 0
