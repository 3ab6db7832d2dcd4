"""Gives Borg's and the system's exceptions a reason that the user can act on."""

import errno
import os

from app.domain.errors import Problem, Reason
from app.engine.repository.chunks import UnreadableError
from app.jobs.tasks import RepoSpec

BY_BORG_NAME = {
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
NO_PERMISSION = (errno.EACCES, errno.EPERM, errno.EROFS)
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


def problem_of_borg(error: Exception, spec: RepoSpec) -> Problem | None:
    if isinstance(error, UnreadableError):
        return Problem(Reason.REPOSITORY_DAMAGED, spec.address, detail=str(error))
    for kind in type(error).__mro__:
        if kind.__module__.startswith("borg") and (reason := BY_BORG_NAME.get(kind.__name__)):
            if reason is Reason.PASSWORD_WRONG and spec.password is None:
                reason = Reason.PASSWORD_NEEDED
            return Problem(reason, spec.address, detail=str(error))
    return None


def first_system_error(error: BaseException | None) -> OSError | None:
    """The earliest OSError in the chain: cleaning up often raises more, and Borg wraps some."""
    first = None
    while error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EEXIST, errno.ENOTEMPTY):
            first = error
        error = error.__context__
    return first


def path_in(error: OSError) -> bytes:
    return os.fsencode(error.filename) if isinstance(error.filename, str | bytes) else b""
