"""Gives a reason to the errors that Borg on a server sends back."""

import errno

from app.domain.errors import Problem, Reason
from app.engine.repository.failures import BY_BORG_NAME
from app.engine.repository.server import space
from app.engine.repository.server.connection import error_number
from app.shortages import NO_PERMISSION, NO_SPACE

_ON_A_SERVER = {
    "DoesNotExist": Reason.SERVER_LACKS_BACKUPS,
    "InvalidRepository": Reason.SERVER_LACKS_BACKUPS,
    "PathNotAllowed": Reason.SERVER_PATH_REFUSED,
    "RPCServerOutdated": Reason.SERVER_FAILING,
    "UnexpectedRPCDataFormatFromServer": Reason.SERVER_TALKS,
}


def problem_of_server(error: Exception, address: bytes) -> Problem | None:
    kind = type(error).__name__
    if reason := _ON_A_SERVER.get(kind):
        return Problem(reason, address, detail=str(error))
    if kind in ("InsufficientFreeSpaceError", "StorageQuotaExceeded"):
        # A quota refuses the first chunk that exceeds it, however many are still to come.
        needed = 0 if kind == "StorageQuotaExceeded" else space.lacking(error)
        return Problem(Reason.DESTINATION_FULL, address, detail=str(error), needed=needed)
    if kind not in ("RPCError", "LockFailed"):
        return None
    text: str = error.get_message()  # type: ignore[attr-defined]
    code = error_number(error)
    reason = BY_BORG_NAME.get(getattr(error, "exception_class", ""))
    if code in NO_SPACE:
        reason = Reason.DESTINATION_FULL
    elif code in NO_PERMISSION:
        reason = Reason.DESTINATION_UNWRITABLE
    elif code == errno.ENOENT and "/data/" in text:
        reason = Reason.REPOSITORY_DAMAGED
    return Problem(reason or Reason.SERVER_FAILING, address, detail=text)
