"""Tells damage to a repository's `config` from a deliberate change, such as a new password."""

import base64
import configparser
import re

_ID_DIGITS = 64
_FIXED = ("id", "version", "segments_per_dir")
_SIZES = ("max_segment_size", "additional_free_space", "storage_quota")
_KEY_FIELDS = (b"salt", b"hash", b"data")
"""A new password changes all three."""


def read_config(text: bytes) -> dict[str, str]:
    """The config's settings. Empty if Borg could not open a repository with it."""
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(text.decode("ascii"))
        section = parser["repository"]
        section.getboolean("append_only")
    except (ValueError, KeyError, configparser.Error):
        return {}
    is_whole = all(name in section for name in (*_FIXED, _SIZES[0])) and all(
        re.fullmatch(r"[0-9.]+[KMGTP]?", section.get(name, "0")) for name in _SIZES
    )
    return dict(section) if is_whole else {}


def is_damaged(text: bytes, copy: bytes) -> bool:
    now, then = read_config(text), read_config(copy)
    if not now:
        return True
    is_an_id = re.fullmatch(f"[0-9a-f]{{{_ID_DIGITS}}}", now["id"])
    if is_an_id and sum(map(str.__eq__, now["id"], then["id"])) < _ID_DIGITS // 2:
        return False  # Another repository has replaced it.
    if any(now[name] != then[name] for name in _FIXED):
        return True
    key, old_key = _key(now), _key(then)
    if not old_key or key == old_key:
        return False
    return key.keys() != old_key.keys() or any(key[f] == old_key[f] for f in _KEY_FIELDS)


def _key(config: dict[str, str]) -> dict[bytes, object]:
    import msgpack

    try:
        return dict(msgpack.unpackb(base64.b64decode(config["key"]), raw=True))
    except (ValueError, KeyError, TypeError, msgpack.UnpackException):
        return {}
