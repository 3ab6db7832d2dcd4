"""Gives Borg's and the system's exceptions a reason that the user can act on."""

import errno
import os
import re
import shutil
import traceback
from dataclasses import replace

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.paths import is_within
from app.jobs.tasks import CreateRepository, RepoSpec
from app.locations import on_disk

_BY_BORG_NAME = {
    "PassphraseWrong": Reason.PASSWORD_WRONG,
    "KeyfileNotFoundError": Reason.KEY_MISSING,
    "RepoKeyNotFoundError": Reason.KEY_MISSING,
    "KeyfileInvalidError": Reason.KEY_MISSING,
    "DoesNotExist": Reason.DESTINATION_ABSENT,
    "InvalidRepository": Reason.NOT_A_REPOSITORY,
    "InvalidRepositoryConfig": Reason.REPOSITORY_DAMAGED,
    "AtticRepository": Reason.ATTIC_REPOSITORY,
    "InsufficientFreeSpaceError": Reason.DESTINATION_FULL,
    "StorageQuotaExceeded": Reason.DESTINATION_FULL,
    "PathPermissionDenied": Reason.DESTINATION_UNWRITABLE,
    "LockTimeout": Reason.DESTINATION_BUSY,
    "NotLocked": Reason.DESTINATION_FAILING,
    "NotMyLock": Reason.DESTINATION_FAILING,
    "EncryptionMethodMismatch": Reason.DESTINATION_REPLACED,
    "RepositoryReplay": Reason.DESTINATION_ROLLED_BACK,
    "RepositoryIDNotUnique": Reason.DESTINATION_ROLLED_BACK,
    "IntegrityError": Reason.REPOSITORY_DAMAGED,
    "CheckNeeded": Reason.REPOSITORY_DAMAGED,
    "ObjectNotFound": Reason.REPOSITORY_DAMAGED,
    "NoManifestError": Reason.REPOSITORY_DAMAGED,
    "UnsupportedPayloadError": Reason.REPOSITORY_DAMAGED,
    "ChunksIndexError": Reason.REPOSITORY_DAMAGED,
}
_ON_A_SERVER = {
    "DoesNotExist": Reason.SERVER_LACKS_BACKUPS,
    "InvalidRepository": Reason.SERVER_LACKS_BACKUPS,
    "PathNotAllowed": Reason.SERVER_PATH_REFUSED,
    "RPCServerOutdated": Reason.SERVER_FAILING,
    "UnexpectedRPCDataFormatFromServer": Reason.SERVER_TALKS,
}
_NO_PERMISSION = (errno.EACCES, errno.EPERM, errno.EROFS)
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
_NEARLY_FULL = 1 << 20


def problem_of(error: Exception, task: object) -> Problem:
    repo: RepoSpec | None = getattr(task, "repo", None)
    folder = repo.address if repo else task.folder if isinstance(task, CreateRepository) else b""
    if isinstance(error, HaypileError):
        at_destination = error.reason is Reason.DESTINATION_BUSY
        return replace(error.problem, path=folder) if at_destination else error.problem
    if repo and repo.server and (problem := _problem_of_server(error, repo)):
        return problem
    if repo and is_gone(repo):
        return Problem(Reason.DESTINATION_ABSENT, folder, detail=str(error))
    for kind in type(error).__mro__:
        if kind.__module__.startswith("borg") and (reason := _BY_BORG_NAME.get(kind.__name__)):
            if reason is Reason.PASSWORD_WRONG and repo and repo.password is None:
                reason = Reason.PASSWORD_NEEDED
            return Problem(reason, folder, detail=str(error))
    if folder and (cause := _system_error(error)):
        return _problem_of_disk(cause, folder, repo)
    return Problem(Reason.UNEXPECTED, detail="".join(traceback.format_exception(error)))


def is_gone(repo: RepoSpec) -> bool:
    """Of a folder. A server's loss is told by its connection."""
    try:
        return not repo.server and on_disk.repository_id(repo.address) != repo.id
    except HaypileError:
        return False


def _problem_of_server(error: Exception, repo: RepoSpec) -> Problem | None:
    """The server's system errors arrive as text."""
    kind = type(error).__name__
    if kind not in ("RPCError", "LockFailed"):
        reason = _ON_A_SERVER.get(kind)
        return Problem(reason, repo.address, detail=str(error)) if reason else None
    text: str = error.get_message()  # type: ignore[attr-defined]
    number = re.search(r"\[Errno (\d+)\]", text)
    code = int(number[1]) if number else None
    reason = _BY_BORG_NAME.get(getattr(error, "exception_class", ""), Reason.SERVER_FAILING)
    if code in _NO_SPACE:
        reason = Reason.DESTINATION_FULL
    elif code in _NO_PERMISSION:
        reason = Reason.DESTINATION_UNWRITABLE
    return Problem(reason, repo.address, detail=text)


def _system_error(error: BaseException | None) -> OSError | None:
    """The first that happened: cleaning up after it often raises more, and Borg wraps some."""
    first = None
    while error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EEXIST, errno.ENOTEMPTY):
            first = error
        error = error.__context__
    return first


def _problem_of_disk(error: OSError, folder: bytes, repo: RepoSpec | None) -> Problem:
    named = os.fsencode(error.filename) if isinstance(error.filename, str | bytes) else None
    if (repo and repo.server) or (named and not is_within(named, folder)):
        return Problem(Reason.LOCAL_STATE_UNWRITABLE, named or b"", detail=str(error))
    if error.errno in _NO_SPACE:
        cache = repo and repo.folders.borg_cache
        if cache and not named and cache.exists() and shutil.disk_usage(cache).free < _NEARLY_FULL:
            return Problem(Reason.LOCAL_STATE_UNWRITABLE, os.fsencode(cache), detail=str(error))
        return Problem(Reason.DESTINATION_FULL, folder, detail=str(error))
    if error.errno in _NO_PERMISSION:
        return Problem(Reason.DESTINATION_UNWRITABLE, folder, detail=str(error))
    return Problem(Reason.DESTINATION_FAILING, folder, detail=str(error))
