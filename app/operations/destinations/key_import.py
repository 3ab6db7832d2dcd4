"""Puts an exported key back where Borg looks for it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from app.domain.errors import HaypileError, Reason
from app.domain.key_text import MAX_KEY_FILE_BYTES, read_key
from app.jobs.tasks import RepoSpec, Task

T = TypeVar("T")

_ABOUT_THE_FILE = (Reason.KEY_DAMAGED, Reason.KEY_FOREIGN, Reason.KEY_PASSWORD_NEEDED)


def contents_of(path: bytes) -> bytes:
    """Reads one byte more than a key file may have, so that a larger file can be refused."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_KEY_FILE_BYTES + 1)
    except OSError as error:
        raise HaypileError(Reason.FILE_UNREADABLE, path, detail=error.strerror or "") from None


def import_key(
    repo: RepoSpec,
    path: bytes,
    contents: bytes,
    passwords: Sequence[str | None],
    run: Callable[[Task[T]], T],
    kind: Callable[[RepoSpec, bytes, tuple[str, ...]], Task[T]],
) -> T:
    """`kind` is ImportKey, or RebuildConfig."""
    key = read_key(contents, path, repo.id)
    try:
        return run(kind(repo, key, (*(each for each in passwords if each is not None), "")))
    except HaypileError as error:
        if error.reason in _ABOUT_THE_FILE:
            raise HaypileError(error.reason, path) from None
        raise
