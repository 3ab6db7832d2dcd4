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

from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase, Progress
from app.engine.repository import local_key, patches
from app.engine.repository.local_index import has_lost_commit, load_index
from app.engine.repository.lock_owners import LockOwners
from app.engine.repository.ssh_connection import connect
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RepoSpec
from app.locations import on_disk

T = TypeVar("T")

SECONDS_TO_WAIT_FOR_BORG = 60
SECONDS_TO_WAIT_FOR_A_TURN = 3600
"""For a backup, which may be next after another computer's."""
LOCK_WAIT = 1


@dataclass
class Session:
    """Belongs to the one thread that opened it."""

    repository: Any
    manifest: Any
    key: Any
    cache: Any = None


def require_same_repository(repo: RepoSpec) -> None:
    """Before Borg takes its lock, which writes into whatever folder is there."""
    if repo.server:
        connect(repo, None).close()
        return
    found = on_disk.repository_id(repo.address)
    if found != repo.id:
        reason = Reason.DESTINATION_REPLACED if found else Reason.DESTINATION_ABSENT
        raise HaypileError(reason, repo.address)


def patience(
    parent: ParentConnection, seconds: float = SECONDS_TO_WAIT_FOR_BORG
) -> Callable[[], None]:
    """What a job does while another Borg has the repository."""
    deadline = time.monotonic() + seconds

    def wait() -> None:
        parent.send(Progress(Phase.WAITING_FOR_LOCK))
        parent.check()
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
def open_repository(
    repo: RepoSpec,
    while_waiting: Callable[[], None],
    exclusive: bool = False,
    lock: bool = True,
    as_found: bool = False,
) -> Iterator[Any]:
    """Borg's bare repository, here or on a server. Neither its key nor its manifest is read.
    `as_found` is for those who deal with damage themselves."""
    patches.apply(repo.password)
    with LockOwners(repo.folders.lock(repo.id)).recorded(), contextlib.ExitStack() as stack:
        if repo.server:
            yield stack.enter_context(connect(repo, while_waiting if lock else None, exclusive))
            return
        require_same_repository(repo)
        # Nobody can lock a read-only disk, nor change it under us.
        lock = lock and (exclusive or not os.statvfs(repo.address).f_flag & os.ST_RDONLY)
        repository = Repository(
            os.fsdecode(repo.address), exclusive=exclusive, lock_wait=LOCK_WAIT, lock=lock
        )
        when_unlocked(lambda: stack.enter_context(repository), while_waiting)
        if repository.id_str != repo.id:
            raise HaypileError(Reason.DESTINATION_REPLACED, repo.address)
        # Borg would go back to the commit before, and drop what a repair can still save.
        if not as_found and has_lost_commit(repository):
            if exclusive:
                raise HaypileError(Reason.REPOSITORY_DAMAGED, repo.address, detail="lost commit")
            repository.index = load_index(repository, lambda: None).places
        yield repository


@contextlib.contextmanager
def open_session(
    repo: RepoSpec, while_waiting: Callable[[], None], writing: bool = False, key: Any = None
) -> Iterator[Session]:
    """Passing the key of an earlier session saves deriving it again."""
    operations = (Manifest.Operation.WRITE if writing else Manifest.Operation.READ,)
    with contextlib.ExitStack() as stack:
        repository = stack.enter_context(open_repository(repo, while_waiting, writing))
        manifest, key = Manifest.load(repository, operations, key=key)
        if repo.has_key and isinstance(key, PlaintextKey):
            raise HaypileError(
                Reason.DESTINATION_REPLACED, repo.address, detail="no longer encrypted"
            )
        when_unlocked(lambda: assert_secure(repository, manifest, LOCK_WAIT), while_waiting)
        if repo.has_key and repo.local_key != local_key.derive(key):
            local_key.remember(repo.folders, repo.id, repo.password, key)
        session = Session(repository, manifest, key)
        if writing:
            session.cache = stack.enter_context(
                when_unlocked(
                    lambda: Cache(repository, key, manifest, lock_wait=LOCK_WAIT, cache_mode="d"),
                    while_waiting,
                )
            )
            LockOwners(repo.folders.lock(repo.id)).forget_the_dead()
        yield session
