"""Opens a repository the way Borg's own commands do."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from borg.cache import Cache, assert_secure
from borg.crypto.key import PlaintextKey
from borg.helpers import Manifest
from borg.locking import LockTimeout
from borg.repository import Repository

from app.borg import on_disk
from app.borg.tasks import Repo
from app.engine import patches
from app.engine.holders import Holders
from app.engine.link import Link
from app.errors import HaypileError, Reason
from app.events import Phase, Progress

T = TypeVar("T")

SECONDS_TO_WAIT_FOR_BORG = 60
LOCK_WAIT = 1


@dataclass
class Session:
    """Belongs to the one thread that opened it."""

    repository: Any
    manifest: Any
    key: Any
    cache: Any = None


def require_same_repository(repo: Repo) -> None:
    """Before Borg takes its lock, which writes into whatever folder is there."""
    found = on_disk.repository_id(repo.folder)
    if found != repo.id:
        reason = Reason.DESTINATION_REPLACED if found else Reason.DESTINATION_ABSENT
        raise HaypileError(reason, repo.folder)


def patience(link: Link) -> Callable[[], None]:
    """What a job does while another Borg has the repository."""
    deadline = time.monotonic() + SECONDS_TO_WAIT_FOR_BORG

    def wait() -> None:
        link.send(Progress(Phase.WAITING_FOR_LOCK))
        link.check()
        if time.monotonic() > deadline:
            raise HaypileError(Reason.DESTINATION_BUSY)

    return wait


def when_unlocked(attempt: Callable[[], T], while_waiting: Callable[[], None]) -> T:
    while True:
        try:
            return attempt()
        except LockTimeout:
            while_waiting()


@contextlib.contextmanager
def open_session(
    repo: Repo, while_waiting: Callable[[], None], writing: bool = False, key: Any = None
) -> Iterator[Session]:
    """Passing the key of an earlier session saves deriving it again."""
    patches.apply(repo.password)
    require_same_repository(repo)
    holders = Holders(repo.folders.lock(repo.id))
    # Nobody can lock a read-only disk, nor change it under us.
    needs_lock = writing or not os.statvfs(repo.folder).f_flag & os.ST_RDONLY
    operations = (Manifest.Operation.WRITE if writing else Manifest.Operation.READ,)
    with holders.recorded(), contextlib.ExitStack() as stack:
        repository = Repository(
            os.fsdecode(repo.folder), exclusive=writing, lock_wait=LOCK_WAIT, lock=needs_lock
        )
        when_unlocked(lambda: stack.enter_context(repository), while_waiting)
        if repository.id_str != repo.id:
            raise HaypileError(Reason.DESTINATION_REPLACED, repo.folder)
        manifest, key = Manifest.load(repository, operations, key=key)
        if repo.has_key and isinstance(key, PlaintextKey):
            raise HaypileError(
                Reason.DESTINATION_REPLACED, repo.folder, detail="no longer encrypted"
            )
        when_unlocked(lambda: assert_secure(repository, manifest, LOCK_WAIT), while_waiting)
        session = Session(repository, manifest, key)
        if writing:
            session.cache = stack.enter_context(
                when_unlocked(
                    lambda: Cache(repository, key, manifest, lock_wait=LOCK_WAIT, cache_mode="d"),
                    while_waiting,
                )
            )
            holders.forget_the_dead()
        yield session
