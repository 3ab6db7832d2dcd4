"""Gives Borg's and the system's exceptions a reason that the user can act on."""

import errno
import os
from pathlib import Path

from app.desktop.folders import Folders, first_unwritable, state_unwritable
from app.domain.errors import Problem, Reason
from app.domain.paths import is_within
from app.engine.repository.chunks import UnreadableError
from app.jobs.tasks import RepoSpec
from app.shortages import NO_PERMISSION, NO_SPACE, shortage_behind, system_error, temporary_shortage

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
_COUNTER_CHANGED = ("Local security dir has an invalid nonce", "with mismatched previous state")
_BAD_DATA = (errno.EIO, errno.EBADMSG, errno.EUCLEAN, errno.ENODATA, errno.EILSEQ)
_MISSING = (errno.ENOENT, errno.EISDIR, errno.ENOTDIR)
_DISCONNECTED = (
    errno.ENOTCONN,
    errno.ESTALE,
    errno.ETIMEDOUT,
    errno.ECONNABORTED,
    errno.ECONNRESET,
    errno.EHOSTDOWN,
    errno.EHOSTUNREACH,
    errno.ENETUNREACH,
    errno.ENODEV,
    errno.ENXIO,
)


def shows_damage(code: int | None) -> bool:
    """Whether this error number, from reading a file of the repository, is evidence of damage."""
    return code in _BAD_DATA or code in _MISSING


def problem_of_destination(error: OSError, address: bytes) -> Problem:
    """For an error from a file in a folder's repository."""
    if error.errno in NO_PERMISSION:
        path = path_in(error)
        is_unreadable = os.path.exists(path) and not os.access(path, os.R_OK)
        reason = Reason.DESTINATION_UNREADABLE if is_unreadable else Reason.DESTINATION_UNWRITABLE
    elif error.errno in NO_SPACE:
        reason = Reason.DESTINATION_FULL
    elif error.errno in _DISCONNECTED:
        reason = Reason.DESTINATION_ABSENT
    elif error.errno in _BAD_DATA:
        reason = Reason.DESTINATION_FAILING
    elif error.errno in _MISSING and is_within(path_in(error), os.path.join(address, b"data")):
        reason = Reason.REPOSITORY_DAMAGED
    else:
        return shortage_behind(error) or system_error(error)
    return Problem(reason, address, detail=str(error))


def problem_of_computer(error: OSError, folders: Folders) -> Problem:
    """For an error that does not come from the destination."""
    path = path_in(error)
    if any(is_within(path, os.path.dirname(each)) for each in folders.live_state):
        return state_unwritable(Path(os.fsdecode(path)), error).problem
    return (error.errno in NO_SPACE and full_on_computer(error, folders)) or system_error(error)


def full_on_computer(error: OSError, folders: Folders) -> Problem | None:
    """A failed write names no file, so this tests the places that the engine writes to."""
    own = (folders.cache, folders.borg_cache, folders.borg_security)
    return first_unwritable(own) or temporary_shortage(str(error))


def problem_of_borg(error: Exception, spec: RepoSpec) -> Problem | None:
    if isinstance(error, UnreadableError):
        return Problem(Reason.REPOSITORY_DAMAGED, spec.address, detail=str(error))
    if "Repository has an invalid nonce file" in str(error):
        return Problem(Reason.REPOSITORY_DAMAGED, spec.address, detail=str(error))
    if path := _changed_state(error, spec):
        return Problem(Reason.LOCAL_STATE_CHANGED, bytes(path), detail=str(error))
    for kind in type(error).__mro__:
        if kind.__module__.startswith("borg") and (reason := BY_BORG_NAME.get(kind.__name__)):
            if reason is Reason.PASSWORD_WRONG and spec.password is None:
                reason = Reason.PASSWORD_NEEDED
            # Borg's words blame variables that we never set.
            return Problem(reason, spec.address, detail="" if reason.needs_password else str(error))
    return None


def _changed_state(error: Exception, spec: RepoSpec) -> Path | None:
    """Borg's folder on this computer, if the error shows that a file went from it in mid-run."""
    cache, security = spec.folders.borg_cache, spec.folders.borg_security
    if type(error).__name__ in ("NotLocked", "NotMyLock") and str(cache) in str(error):
        return cache
    return security if any(words in str(error) for words in _COUNTER_CHANGED) else None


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
