"""What a repository's folder tells without a password, a lock or Borg."""

import configparser
import contextlib
import os
import re
import struct
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from app.domain.errors import HaypileError, Reason
from app.domain.values import frozen
from app.shortages import raise_if_shortage

RESERVE = "haypile-reserve"
STAGING = b".haypile-set-up"

_MAX_CONFIG_BYTES = 100_000
_SEGMENT_MAGIC_BYTES = 8
_ENTRY = struct.Struct("<4xIB32xB")
"""A segment entry's size, its tag, and for a stored object the type of its key."""
_SMALLEST_ENTRY = 9
_PUT, _NO_KEY = 0, 2
_OWN_ENTRY = re.compile(
    rb"README|data|config\.damaged|parity|transactions|haypile-reserve(\.\d+)?"
    rb"|\.haypile-set-up|lock\.(exclusive|roster)"
    rb"|config\.old|(config|nonce|(index|hints|integrity)\.\d+)(-\w{8})?(\.tmp)?"
    rb"|lock\.exclusive\.\w+\.tmp"
)


def reserve_files(folder: Path) -> list[Path]:
    """The reserve is split where the repository limits the size of its files."""
    return [path for path in folder.glob(f"{RESERVE}*") if is_own_entry(os.fsencode(path.name))]


def is_own_entry(name: bytes) -> bool:
    """Whether a name in a repository's folder is Borg's or ours, and not a file of the user's."""
    return _OWN_ENTRY.fullmatch(name) is not None


@frozen
class Identity:
    id: str
    has_key: bool


def _config(folder: bytes) -> configparser.SectionProxy | None:
    parser = configparser.ConfigParser(interpolation=None)
    path = os.path.join(folder, b"config")
    try:
        if not os.path.isfile(path):
            os.stat(path)  # Raises if permission is denied.
            return None
        with open(path, encoding="ascii") as file:
            parser.read_string(file.read(_MAX_CONFIG_BYTES))
        section = parser["repository"]
    except PermissionError as error:
        raise HaypileError(Reason.DESTINATION_UNREADABLE, folder, detail=str(error)) from None
    except (OSError, ValueError, KeyError, configparser.Error) as error:
        raise_if_shortage(error)
        return None
    return section if re.fullmatch("[0-9a-f]{64}", section.get("id", "")) else None


def repository_id(folder: bytes) -> str | None:
    config = _config(folder)
    return config["id"] if config else None


def segment_limit(folder: bytes) -> int | None:
    """Its `max_segment_size`, if that is a plain number."""
    config = _config(folder)
    limit = config.get("max_segment_size", "") if config else ""
    return int(limit) if limit.isdecimal() else None


def require_config(folder: bytes) -> None:
    """For a folder that gave no id. Raises if it has Borg's data, and only lacks its `config`."""
    if os.path.exists(os.path.join(folder, STAGING)):  # A set-up was killed, and can be repeated.
        return
    with contextlib.suppress(OSError):
        for segment in islice(Path(os.fsdecode(folder)).glob("data/[0-9]*/[0-9]*"), 3):
            with segment.open("rb") as file:
                if file.read(_SEGMENT_MAGIC_BYTES) == b"BORG_SEG":
                    raise HaypileError(Reason.CONFIG_DAMAGED, folder)


def identify(folder: bytes) -> Identity | None:
    """None if the folder is no repository. Raises for one that Borg 1 cannot use."""
    root = Path(os.fsdecode(folder))
    config = _config(folder)
    if config is None:
        if os.path.isfile(root / "config" / "id") and os.path.isfile(root / "config" / "version"):
            raise HaypileError(Reason.BORG2_REPOSITORY, folder)
        require_config(folder)
        return None
    if config.get("version") != "1":
        raise HaypileError(Reason.BORG2_REPOSITORY, folder)
    for segment in root.glob("data/*/*"):
        with segment.open("rb") as file:
            if file.read(_SEGMENT_MAGIC_BYTES) == b"ATTICSEG":
                raise HaypileError(Reason.ATTIC_REPOSITORY, folder)
            if (key_type := _key_type(file)) is not None:
                return Identity(config["id"], "key" in config or key_type != _NO_KEY)
    return Identity(config["id"], "key" in config)


def _key_type(segment: BinaryIO) -> int | None:
    """The first byte of any stored object. It reveals encryption even in keyfile mode."""
    while len(head := segment.read(_ENTRY.size)) == _ENTRY.size:
        size, tag, key_type = _ENTRY.unpack(head)
        if tag == _PUT and size >= _ENTRY.size:
            return int(key_type)
        if size < _SMALLEST_ENTRY:
            break
        segment.seek(size - _ENTRY.size, os.SEEK_CUR)
    return None


def state_stamp(folder: bytes) -> str:
    """A value that changes with every commit, whichever program makes it."""
    indexes = [entry for entry in os.scandir(folder) if entry.name.startswith(b"index.")]
    return repr(sorted((e.name, e.stat().st_size, e.stat().st_mtime_ns) for e in indexes))


def segment_sizes(folder: bytes) -> list[int]:
    return [segment.stat().st_size for segment in Path(os.fsdecode(folder)).glob("data/*/*")]
