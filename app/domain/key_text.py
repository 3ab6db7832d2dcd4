"""A key in the two forms that Borg exports: its key file, and its lines for paper."""

import base64
import binascii
import hashlib
import re
import textwrap

from app.domain.errors import HaypileError, Reason
from app.domain.keys import ExportedKey

MAX_KEY_FILE_BYTES = 100_000

_FILE_HEADER = re.compile(r"^\s*BORG_KEY\s+([0-9a-f]{64})\s", re.MULTILINE)
# Paper lines are matched in lower case and without spaces, so any way of typing them will do.
_PAPER_ID = re.compile(r"id:(\d{1,2})/([0-9a-f]{18})/([0-9a-f]{12})-([0-9a-f]{2})")
_PAPER_LINE = re.compile(r"(\d{1,2}):((?:[0-9a-f]{2})+)-([0-9a-f]{2})")
_BYTES_A_LINE = 18
# Word processors turn a hyphen between spaces into a dash.
_AS_HYPHENS = str.maketrans("\u2013\u2014", "--")


def as_file(key: ExportedKey) -> str:
    lines = textwrap.wrap(base64.b64encode(key.encrypted).decode())
    return "\n".join([f"BORG_KEY {key.repository_id}", *lines, ""])


def as_paper(key: ExportedKey) -> list[str]:
    """Borg's paper format. Every line has a checksum, which catches typing errors."""
    data = key.encrypted
    parts = [data[at : at + _BYTES_A_LINE] for at in range(0, len(data), _BYTES_A_LINE)]
    head = (str(len(parts)), key.repository_id[:18], _checksum(data)[:12])
    return [
        "BORG PAPER KEY v1",
        f"id: {' / '.join(map(_grouped, head))} - {_checksum('/'.join(head).encode())[:2]}",
        *(
            f"{number:2}: {_grouped(part.hex())} - {_checksum(number.to_bytes(2) + part)[:2]}"
            for number, part in enumerate(parts, 1)
        ),
    ]


def read_key(data: bytes, path: bytes, repository_id: str) -> bytes:
    """Parses either form, and returns the key, still encrypted. `path` is only for errors.

    With an empty id, it takes the key of any repository.
    """
    if data.startswith(b"%PDF"):
        raise HaypileError(Reason.NOT_A_KEY, path)
    if len(data) > MAX_KEY_FILE_BYTES:
        raise HaypileError(Reason.FILE_TOO_LARGE, path)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise HaypileError(Reason.FILE_ENCODING, path) from None
    if "\0" in text:
        raise HaypileError(Reason.FILE_ENCODING, path)
    if header := _FILE_HEADER.search(text):
        if repository_id not in (header[1], ""):
            raise HaypileError(Reason.KEY_FOREIGN, path)
        try:
            return base64.b64decode("".join(text[header.end() :].split()), validate=True)
        except (binascii.Error, ValueError):
            raise HaypileError(Reason.KEY_DAMAGED, path) from None
    lines = ["".join(line.lower().split()) for line in text.translate(_AS_HYPHENS).splitlines()]
    if any(line.startswith("id:") or _PAPER_LINE.fullmatch(line) for line in lines):
        return _from_paper(lines, path, repository_id)
    raise HaypileError(Reason.KEY_DAMAGED if "BORG_KEY" in text else Reason.NOT_A_KEY, path)


def _from_paper(lines: list[str], path: bytes, repository_id: str) -> bytes:
    head = next(filter(None, map(_PAPER_ID.fullmatch, lines)), None)
    if not head or not _checks("/".join(head.groups()[:3]).encode(), head[4]):
        raise HaypileError(Reason.KEY_MISTYPED, path, "id")
    if repository_id and not repository_id.startswith(head[2]):
        raise HaypileError(Reason.KEY_FOREIGN, path)
    parts = {int(found[1]): found for found in filter(None, map(_PAPER_LINE.fullmatch, lines))}
    key = b""
    for number in range(1, int(head[1]) + 1):
        line = parts.get(number)
        if not line or not _checks(number.to_bytes(2) + bytes.fromhex(line[2]), line[3]):
            raise HaypileError(Reason.KEY_MISTYPED, path, str(number))
        key += bytes.fromhex(line[2])
    if not _checks(key, head[3]):
        raise HaypileError(Reason.KEY_DAMAGED, path)
    return key


def _checks(data: bytes, checksum: str) -> bool:
    return _checksum(data).startswith(checksum)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _grouped(digits: str) -> str:
    return " ".join(textwrap.wrap(digits, 6))
