"""What a restore did, so that it can be undone. Each step is appended before it is taken.

Several processes append at once, and any may be killed. So each entry is encrypted by itself,
written in one call, and found again by the marker at its start.
"""

import contextlib
import hmac
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgpack

from app.desktop.folders import Folders
from app.domain.backup import EPOCH, microseconds
from app.shortages import NO_SPACE

KEPT_FOR = timedelta(days=30)
MAX_BYTES = 256 << 20
"""Some four million files. Those that are written after that are not recorded, and so stay."""
_NAME = re.compile(r"(\w+)-(\w+)\.(\d+)\.(\d+)\.undo-1")
_MARKER = b"\xffundo-1"
_CHANGE, _REMARK = _MARKER + b"!", _MARKER + b"."
_LENGTH_BYTES, _NONCE_BYTES = 4, 12

Content = tuple[int, Any]
"""A file's type, with its chunks, a link's target, or a device's number."""


class Identity(NamedTuple):
    inode: int
    born: int | None
    kind: int
    size: int
    modified: int


class Attributes(NamedTuple):
    inode: int
    mode: int
    owner: tuple[int, int]
    modified: int
    extended: dict[bytes, bytes]


class Began(NamedTuple):
    time_ns: int
    targets: Sequence[bytes]
    """The first few."""
    picks: int
    mounts: Sequence[bytes]
    hashing_key: tuple[int, bytes | None]
    """Tells whether a file still has its chunks, without the destination."""


class MadeFolder(NamedTuple):
    path: bytes


class Wrote(NamedTuple):
    folder: bytes
    files: Sequence[tuple[bytes, Content]]


class SetAside(NamedTuple):
    unit: bytes
    """The path, or for a database's log, the database's."""
    path: bytes
    aside: bytes
    is_in_trash: bool
    identity: Identity


class Swapped(NamedTuple):
    """A unit that was restored beside the current one took its place."""

    beside: bytes
    target: bytes
    files: dict[bytes, Content]
    """By what follows `target` in their paths."""


class Found(NamedTuple):
    path: bytes
    attributes: Attributes


class Left(NamedTuple):
    """The attributes with which the restore left the paths that it had `Found`."""

    attributes: dict[bytes, Attributes]


class Resetting(NamedTuple):
    """The attributes that undoing will set. Another attempt needs the folders' times from it."""

    attributes: dict[bytes, Attributes]


class PutBack(NamedTuple):
    unit: bytes


Step = Began | MadeFolder | Wrote | SetAside | Swapped | Found | Left | Resetting | PutBack
_KINDS = get_args(Step)
"""Their positions are stored."""


@dataclass(frozen=True, order=True)
class UndoRecord:
    number: int
    """Rises with each restore, whatever the clock says."""
    time: datetime
    repository_id: str
    plan_id: str
    folder: Path
    local_key: bytes | None = field(default=None, repr=False, compare=False)

    @property
    def path(self) -> Path:
        owner = f"{self.repository_id}-{self.plan_id}"
        return self.folder / f"{owner}.{self.number}.{microseconds(self.time)}.undo-1"

    def has_changes(self) -> bool:
        """It needs no key."""
        with contextlib.suppress(OSError, ValueError), self._mapped() as data:
            return data.find(_CHANGE) >= 0
        return False

    def steps(self) -> Iterator[Step]:
        """Skips an entry that was written only in part."""
        from cryptography.exceptions import InvalidTag

        cipher, at = self.cipher(), 0
        with self._mapped() as data:
            while (at := data.find(_MARKER, at)) >= 0:
                at += len(_CHANGE)
                nonce = at + _LENGTH_BYTES
                start = nonce + _NONCE_BYTES
                end = start + int.from_bytes(data[at:nonce])
                with contextlib.suppress(InvalidTag, ValueError):
                    packed = cipher.decrypt(data[nonce:start], data[start:end], None)
                    kind, *fields = msgpack.unpackb(packed, use_list=False)
                    at = end
                    yield _KINDS[kind](*fields)

    def cipher(self) -> Any:
        """For unencrypted backups the key is no secret, and only detects damage."""
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # Late: most never need it.

        return AESGCM(hmac.digest(self.local_key or b"", self.path.name.encode(), "sha256"))

    def shares_disk_with(self, path: bytes) -> bool:
        with contextlib.suppress(OSError):
            return os.stat(os.path.dirname(path)).st_dev == self.folder.stat().st_dev
        return False

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.path.unlink()

    def _mapped(self) -> mmap.mmap:
        with self.path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class Appender:
    """One for each process."""

    def __init__(self, record: UndoRecord | None):
        self._record = record
        self._size = 0

    @property
    def is_recording(self) -> bool:
        return self._record is not None

    def append(self, step: Step, is_change: bool = True) -> None:
        """Raises if the step must not be taken, since it fills the disk that the record is on.

        A record that cannot be written for another reason is dropped, and the restore goes on.
        """
        if not self._record or (self._size > MAX_BYTES and type(step) in (Wrote, MadeFolder)):
            return
        try:
            descriptor, cipher = self._opened
            nonce = os.urandom(_NONCE_BYTES)
            sealed = cipher.encrypt(nonce, msgpack.packb((_KINDS.index(type(step)), *step)), None)
            head = (_CHANGE if is_change else _REMARK) + len(sealed).to_bytes(_LENGTH_BYTES)
            entry = head + nonce + sealed
            while entry:  # After a short write, the next one tells why.
                entry = entry[os.write(descriptor, entry) :]
            self._size = os.lseek(descriptor, 0, os.SEEK_CUR)
        except OSError as error:
            if isinstance(step, Found | Left | Resetting | PutBack):
                return  # No file depends on these.
            is_full = error.errno in NO_SPACE
            if is_full and not isinstance(step, Began) and self._record.shares_disk_with(step[0]):
                raise
            self._record.discard()
            self._record = None

    def sync(self) -> None:
        with contextlib.suppress(OSError):
            if self._record:
                os.fsync(self._opened[0])

    @cached_property
    def _opened(self) -> tuple[int, Any]:
        assert self._record
        return os.open(self._record.path, os.O_WRONLY | os.O_APPEND), self._record.cipher()


def records(folders: Folders) -> list[UndoRecord]:
    """Newest first. They lie among the private names, and are forgotten with them."""
    matches = (_NAME.fullmatch(path.name) for path in folders.names.glob("*.undo-1"))
    found = (
        UndoRecord(int(m[3]), EPOCH + timedelta(microseconds=int(m[4])), m[1], m[2], folders.names)
        for m in matches
        if m
    )
    return sorted(found, reverse=True)


def create(
    folders: Folders, repository_id: str, plan_id: str, now: datetime, local_key: bytes | None
) -> UndoRecord | None:
    """None if it cannot be written."""
    number = max((each.number for each in records(folders)), default=0) + 1
    record = UndoRecord(number, now, repository_id, plan_id, folders.names, local_key)
    try:
        folders.names.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.path.touch(0o600, exist_ok=False)
    except OSError:
        return None
    return record
