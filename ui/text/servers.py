"""What can go wrong with a server, and the steps of a connection."""

from app.domain.connection import ConnectionStep
from app.domain.errors import Reason
from app.domain.location import CloudKind, Remote, Server
from ui.text.translate import _

PROBLEMS = {
    Reason.ADDRESS_INVALID: _(
        "“{subject}” is not an address that Haypile can use. "
        "Addresses look like ssh://user@host:22/./backups or user@host:backups."
    ),
    Reason.ADDRESS_PORT: _(
        "The port is in the wrong place, where it would be read as a folder. "
        "Did you mean {subject}?"
    ),
    Reason.REMOTE_BORG_INVALID: _(
        "“{subject}” cannot be the server’s Borg. Give one program’s name or path, "
        "such as borg-1.4 or /usr/local/bin/borg."
    ),
    Reason.UPLOAD_LIMIT_INVALID: _("The upload limit must be at least 1 kB a second."),
    Reason.SSH_KEY_UNUSABLE: _(
        "{path} cannot be used as an SSH key. Choose a private key that only you may read."
    ),
    Reason.SSH_MISSING: _(
        "Servers need the program ssh. Install the package openssh-client "
        "(openssh-clients on Fedora and openSUSE, openssh on Arch)."
    ),
    Reason.SSH_MISCONFIGURED: _(
        "ssh cannot connect to {subject} with its present settings. Check ~/.ssh/config."
    ),
    Reason.SERVER_UNREACHABLE: _(
        "Haypile cannot reach {place}. Check the network and the address; the server may be down."
    ),
    Reason.CONNECTION_LOST: _("The connection to {place} was lost. Try again."),
    Reason.HOST_KEY_UNKNOWN: _(
        "This computer does not know the server of {path} yet. Its fingerprint is {subject}. "
        "Confirm it only if whoever runs the server gives the same one."
    ),
    Reason.HOST_KEY_CHANGED: _(
        "The server of {path} has a different fingerprint than before, so Haypile sent it nothing. "
        "Either it was reinstalled, or someone is posing as it. Ask whoever runs it whether "
        "{subject} is right."
    ),
    Reason.SIGN_IN_REFUSED: _(
        "{subject} did not accept this computer’s SSH key. Check the user name, and that the key "
        "is on the server. A key with a passphrase must be in the SSH agent."
    ),
    Reason.REMOTE_BORG_FAILED: _(
        "The server of {path} could not run “{subject}”. "
        "Install Borg there, or give the name that it has there."
    ),
    Reason.SERVER_TALKS: _(
        "{subject} answered with text where Borg should answer. Check that the account may run "
        "Borg, and that its start-up files print nothing."
    ),
    Reason.SERVER_PATH_REFUSED: _(
        "The server does not let this SSH key use {path}. Check the folder in the address, "
        "and that the key’s line in authorized_keys names exactly this folder."
    ),
    Reason.SERVER_LACKS_BACKUPS: _(
        "The server answers, but there are no backups at {path}. If they have moved, give the "
        "destination its new address. If they are gone, add it again."
    ),
    Reason.SERVER_FAILING: _(
        "Reading or writing failed on {place}. Ask whoever runs the server to check its disk."
    ),
}

STEPS = {
    ConnectionStep.REACH: _("Reach the server"),
    ConnectionStep.IDENTIFY: _("Check its identity"),
    ConnectionStep.SIGN_IN: _("Sign in"),
    ConnectionStep.START_BORG: _("Start Borg there"),
    ConnectionStep.OPEN: _("Open the folder"),
    ConnectionStep.WRITE: _("Write a file"),
}
_BYTES_A_LINE = 16
_MAY_NOT_IDENTIFY = (CloudKind.SMB, CloudKind.RCLONE)

APPEND_ONLY = _("Append-only: the server keeps whatever this computer deletes")
APPEND_ONLY_MEANS = _(
    "Deleted backups can then be brought back until the server compacts. The backups’ own key is "
    "not protected in this way, so you must keep a copy of it."
)


def steps_for(location: Remote, for_writing: bool = False) -> list[ConnectionStep]:
    """Those that a test of this location goes through."""
    if isinstance(location, Server):
        return [step for step in STEPS if step is not ConnectionStep.WRITE]
    lacks = {
        ConnectionStep.START_BORG: True,
        ConnectionStep.IDENTIFY: location.plain_http or location.kind in _MAY_NOT_IDENTIFY,
        ConnectionStep.WRITE: not for_writing,
    }
    return [step for step in STEPS if not lacks.get(step)]


def breakable(fingerprint: str) -> str:
    """A certificate's is too long for a line, and gets a space in its middle."""
    parts = fingerprint.split(":")
    is_long = len(parts) > _BYTES_A_LINE + 1
    first, rest = parts[: _BYTES_A_LINE + 1], parts[_BYTES_A_LINE + 1 :]
    return f"{':'.join(first)}: {':'.join(rest)}" if is_long else fingerprint


def failed_at(step: ConnectionStep) -> str:
    return _("The step “{step}” failed.").format(step=STEPS[step])
