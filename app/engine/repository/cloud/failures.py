"""Gives a reason to rclone's errors, which arrive as text: its own, Go's and the provider's."""

import re

from app.domain.errors import Problem, Reason
from app.domain.location import Cloud
from app.shortages import shortage_in

# The first that matches counts. A quota or an expired token may come with the status 403.
_REASONS = {
    Reason.RCLONE_REMOTE_UNKNOWN: r"didn't find section in config",
    Reason.RCLONE_MISCONFIGURED: r"unable to decrypt config|failed to load config|password-command"
    r"|couldn't find type field|didn't find backend|could not parse line",
    Reason.CERTIFICATE_UNKNOWN: r"x509: certificate signed by unknown",
    Reason.CERTIFICATE_INVALID: r"x509: ",
    Reason.HOST_KEY_UNKNOWN: r"knownhosts: key is unknown",
    Reason.HOST_KEY_CHANGED: r"knownhosts: key (mismatch|is revoked)",
    Reason.SSH_KEY_UNUSABLE: r"private key file",
    Reason.CLOUD_BUSY: r"rate ?limit|slowdown|too.?many.?requests",
    Reason.CLOUD_FILE_TOO_LARGE: r"(entity|payload|content|file).?too.?large",
    Reason.DESTINATION_FULL: r"insufficient.?(storage|space)|quota|storage.?cap|cap_exceeded"
    r"|no space left|disk (is|was) full|storagefull",
    Reason.LOGIN_EXPIRED: r"expired.?(auth.|access.)?token|token (has )?(been )?expired"
    r"|invalid_grant|config reconnect",
    Reason.LOGIN_REFUSED: r"unauthori[sz]ed|notauthenticated|signaturedoesnotmatch"
    r"|invalidaccesskey|invalidtoken|bad_auth_token|unable to authenticate|logon is invalid"
    r"|failed to authenticate|account (is|has been) (currently|automatically)",
    Reason.DESTINATION_UNWRITABLE: r"forbidden|access.?(is )?denied|permission denied|read-only"
    r"|access to an object but has not been granted",
    Reason.CLOUD_PLACE_MISSING: r"nosuchbucket|network name not found|share name cannot be found",
    Reason.SERVER_UNREACHABLE: r"dial tcp|no such host|proxyconnect",
    Reason.CONNECTION_LOST: r"\beof\b|connection (reset|lost|closed|error)|broken pipe|timeout"
    r"|timed out|closed (network|idle) connection|connection broken|deadline exceeded",
}
_OVERLOADED = re.compile(
    r"status ?code:? (429|5\d\d)|\b(internal ?(server )?error|bad gateway|service ?unavailable)",
    re.IGNORECASE,
)
_NOT_FOUND = re.compile(r"(object|directory) not found")
_URL = re.compile(r"""(https?://[^/\s"]*)[^\s"]*""")
"""Its query may hold a signature that is as good as the secret."""


def is_not_found(text: str) -> bool:
    """It may be false, like any other answer."""
    return _NOT_FOUND.search(text) is not None


def problem_of(text: str, cloud: Cloud | None) -> Problem:
    text = _URL.sub(r"\1", text.strip())[:2000]
    words = text
    if cloud:
        text = text.replace(cloud.secret, "…") if cloud.secret else text
        # A folder may be called "Quota".
        for name in filter(None, (cloud.path, cloud.host)):
            alone = rf"(?<![\w ]){re.escape(name)}(?![\w ])"
            words = re.sub(rf"{alone}|\b{re.escape(name)}(?=/)", "", words)
    found = (reason for reason, sign in _REASONS.items() if re.search(sign, words, re.IGNORECASE))
    reason = next(found, Reason.CLOUD_BUSY if _OVERLOADED.search(words) else None)
    if not reason and (shortage := shortage_in(text.replace("too many open", "Too many open"))):
        return shortage
    reason = reason or Reason.CLOUD_FAILING
    if not cloud:
        return Problem(reason, detail=text)
    subjects = {
        Reason.RCLONE_REMOTE_UNKNOWN: cloud.host,
        Reason.CLOUD_PLACE_MISSING: cloud.path.partition("/")[0],
    }
    path = cloud.key_file if reason is Reason.SSH_KEY_UNUSABLE else None
    return Problem(reason, path or cloud.address, subjects.get(reason, ""), text)
