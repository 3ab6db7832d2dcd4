"""Creates a repository in a staging folder, stores its password, and moves it in, `config` last.

So whenever set-up is killed, there is either no repository or one whose password is known.
"""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace

from app.desktop.folders import Folders
from app.domain.errors import HaypileError, Reason
from app.domain.location import Folder, Inspection
from app.domain.paths import parents
from app.jobs.process import EngineProcess
from app.jobs.tasks import InitialiseRepository, RepoSpec, ReserveRepository
from app.locations.on_disk import STAGING
from app.shortages import NO_SPACE

_MADE_BY_BORG = re.compile(rb"README|data|nonce|(index|hints|integrity)\.\d+")


def is_free(folder: bytes) -> bool:
    """Whether the folder is empty, apart from the leftovers of a set-up that was killed."""
    if not os.path.isdir(folder):
        return False
    names = set(os.listdir(folder)) - {STAGING}
    staging = os.path.join(folder, STAGING)
    staged = os.listdir(staging) if os.path.isdir(staging) else []
    # The user may have a `data` too. Our leftovers come with a staging folder that has `config`.
    return not names or (
        b"config" in staged
        and b"README" not in staged
        and names.isdisjoint(staged)
        and all(map(_MADE_BY_BORG.fullmatch, names))
    )


def create(
    folder: bytes,
    password: str | None,
    keep_password: Callable[[str], None],
    folders: Folders,
    undo: contextlib.ExitStack,
    segment_size: int | None,
) -> str:
    """Returns the repository's id. `undo` removes the repository again."""
    staging = os.path.join(folder, STAGING)
    repo = RepoSpec(Folder(staging), "", password is not None, folders, password)
    try:
        for missing in reversed([p for p in (folder, *parents(folder)) if not os.path.lexists(p)]):
            os.mkdir(missing, 0o700 if missing == folder else 0o777)
            undo.callback(_remove_if_empty, missing)
        with _alone_in(folder):
            repository_id = _build(folder, InitialiseRepository(repo, segment_size), keep_password)
    except OSError as error:
        full = error.errno in NO_SPACE
        reason = Reason.DESTINATION_FULL if full else Reason.DESTINATION_UNWRITABLE
        raise HaypileError(reason, folder, detail=str(error)) from None
    except HaypileError as error:
        if error.problem.path == staging:
            raise HaypileError.of(replace(error.problem, path=folder)) from None
        raise
    undo.callback(_clear, folder)
    return repository_id


def create_remote(
    repo: RepoSpec, keep_password: Callable[[str], None], segment_size: int | None
) -> Inspection:
    """Creates the repository, perhaps in a subfolder. It gets its key once the password is stored.

    There is no undo: Borg would remove the folder too, which may belong to the host.
    """
    reserved = EngineProcess(ReserveRepository(repo)).run()
    repo = replace(repo, location=reserved.location, id=reserved.repository_id or "")
    keep_password(repo.id)
    return EngineProcess(InitialiseRepository(repo, segment_size)).run()


@contextlib.contextmanager
def _alone_in(folder: bytes) -> Iterator[None]:
    """Locks the folder, so that two set-ups do not take each other's work for leftovers."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with contextlib.suppress(OSError):  # Network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not is_free(folder):
            raise HaypileError(Reason.DESTINATION_BUSY, folder)
        yield
    finally:
        os.close(descriptor)


def _build(folder: bytes, task: InitialiseRepository, keep_password: Callable[[str], None]) -> str:
    staging = task.repo.address
    _clear(folder)
    try:
        repository_id = EngineProcess(task).run().repository_id or ""
        keep_password(repository_id)
        for name in sorted(os.listdir(staging), key=lambda name: (name == b"config", name)):
            os.rename(os.path.join(staging, name), os.path.join(folder, name))
        os.rmdir(staging)
    except BaseException:
        _clear(folder)
        raise
    return repository_id


def _clear(folder: bytes) -> None:
    """Deletes a repository. Only for one that this set-up, or a killed one, has just made."""
    with contextlib.suppress(OSError):
        for name in sorted(os.listdir(folder), key=lambda n: (n != b"config", n == STAGING)):
            if name in (b"config", STAGING) or _MADE_BY_BORG.fullmatch(name):
                path = os.path.join(folder, name)
                (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)


def _remove_if_empty(folder: bytes) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(folder)
