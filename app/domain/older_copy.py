"""A destination that has gone back to an earlier state, as when a spare copy takes its place."""

import hashlib
from collections.abc import Iterable
from datetime import datetime

from app.domain.values import frozen

_DIGEST_BYTES = 16


@frozen
class OlderCopy:
    newest: datetime | None
    """The time of the plan's last backup in it."""
    lacked: tuple[datetime, ...]
    """The backups that this computer made there later, newest first."""
    erased: tuple[bytes, ...]
    """The paths that were erased later, and that it still holds."""


@frozen
class Erasure:
    """Recognises the erased paths in an older copy, without naming them."""

    time: datetime
    digests: tuple[str, ...]

    @classmethod
    def of(cls, time: datetime, paths: Iterable[bytes], repository_id: str) -> "Erasure":
        return cls(time, tuple(digest_of(path, repository_id) for path in paths))


def digest_of(path: bytes, repository_id: str) -> str:
    return hashlib.blake2b(path, key=repository_id.encode(), digest_size=_DIGEST_BYTES).hexdigest()
