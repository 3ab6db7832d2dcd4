"""The command that takes the next step, for the reasons whose sentence cannot name it."""

from app.domain.errors import Problem, Reason
from ui.text.translate import _

_GIVE_PASSWORD = _("Run this in a terminal, or set BORG_PASSPHRASE or BORG_PASSCOMMAND.")
_KEEP_ELSEWHERE = _("Use --password-in file or --password-in nowhere, or set BORG_PASSPHRASE.")
_REPAIR = _("“haypile verify PLAN --full --repair” checks and repairs them.")
_MOVED_OR_GONE = _(
    "Moved: haypile set PLAN --moved OLD NEW. Gone for good: haypile set PLAN --to PLACE"
)
_ENTER_HEARTBEAT = _("“haypile set PLAN --heartbeat” asks for it; --no-heartbeat removes it.")
_CONFIRM_SERVER = _("“haypile server test ADDRESS” asks; a script gives --fingerprint.")
_SIGN_IN = _(
    "Type the secret in a terminal, or set HAYPILE_LOGIN_SECRET. For a plan’s destination: "
    "haypile set PLAN --sign-in"
)
MORE_BUDGET = _("--full reads everything. “haypile set PLAN --check-budget” allows more.")
HINTS = {
    Reason.PASSWORD_WRONG: _(
        "Correct BORG_PASSPHRASE or BORG_PASSCOMMAND, or unset them and type it in a terminal."
    ),
    Reason.REPOSITORY_DAMAGED: _REPAIR,
    Reason.DAMAGE_UNREPAIRED: _REPAIR,
    Reason.REPAIR_UNFINISHED: _REPAIR,
    Reason.CONFIG_DAMAGED: _(
        "Use “haypile verify PLAN --repair”, “key import PLAN FILE” or “connect PLACE --key FILE”."
    ),
    Reason.DESTINATION_REPLACED: _MOVED_OR_GONE,
    Reason.SERVER_LACKS_BACKUPS: _MOVED_OR_GONE,
    Reason.DESTINATION_UNOPENED: _("“haypile connect PLACE” opens the backups that are there."),
    Reason.PATH_NOT_IN_BACKUP: _("“haypile find PLAN NAME” searches all backups."),
    Reason.NO_BACKUPS: _("“haypile add” makes a plan, and “haypile backup PLAN” a backup."),
    Reason.DRIVE_NOT_YOURS: _(
        "The window can take ownership, and so can “sudo chown $USER FOLDER”."
    ),
    Reason.PLAN_UNKNOWN: _("“haypile status” lists the plans."),
    Reason.BACKUP_UNKNOWN: _(
        "Give a name from “haypile list”, or a date or time such as “2025-03-31 14:00”."
    ),
    Reason.PLAN_ONLY_RESTORES: _(
        "“haypile set PLAN --activate” takes a recovered plan over. Where another program made "
        "the backups, “haypile add” makes a plan beside them."
    ),
    Reason.COMMANDS_UNAPPROVED: _("“haypile approve PLAN” shows them, and asks."),
    Reason.HEARTBEAT_UNAPPROVED: _("“haypile approve PLAN” shows where it reports, and asks."),
    Reason.HEARTBEAT_ADDRESS_NEEDED: _ENTER_HEARTBEAT,
    Reason.HEARTBEAT_REFUSED: _ENTER_HEARTBEAT,
    Reason.HEARTBEAT_LOCKED: _("Or use “haypile set PLAN --heartbeat --password-in file”."),
    Reason.PRUNING_HELD: _("“haypile status PLAN” says what happened, and what you can do."),
    Reason.PASSWORD_NEEDED: _GIVE_PASSWORD,
    Reason.KEYRING_LOCKED: _GIVE_PASSWORD,
    Reason.KEYRING_NOT_STARTED: _GIVE_PASSWORD,
    Reason.KEYRING_REFUSED: _("Or use “haypile set PLAN --password-in file”, in a terminal."),
    Reason.KEYRING_SILENT: _GIVE_PASSWORD,
    Reason.KEYRING_ABSENT: _KEEP_ELSEWHERE,
    Reason.KEY_MISSING: _("Use “haypile key import PLAN FILE”, or “connect PLACE --key FILE”."),
    Reason.HOST_KEY_UNKNOWN: _CONFIRM_SERVER,
    Reason.HOST_KEY_CHANGED: _("If it is: haypile server test ADDRESS --fingerprint SHA256:…"),
    Reason.SIGN_IN_REFUSED: _("“haypile server key ADDRESS” makes a key; --ssh-key chooses one."),
    Reason.CERTIFICATE_UNKNOWN: _CONFIRM_SERVER,
    Reason.LOGIN_NEEDED: _SIGN_IN,
    Reason.LOGIN_REFUSED: _SIGN_IN,
    Reason.LOGIN_EXPIRED: _SIGN_IN,
    Reason.CLOUD_TAKEN_OVER: _(
        "To take them over: haypile set PLAN --activate. For another folder: haypile set PLAN "
        "--to NEW --remove-to OLD"
    ),
    Reason.CLOUD_FOLDER_TAKEN: _(
        "“haypile connect PLACE” opens them, and “haypile set PLAN --activate” takes them over."
    ),
    Reason.CLOUD_FILE_TOO_LARGE: _("Or add a new folder there, with a smaller --segment-size."),
    Reason.CHECK_BUDGET_SPENT: MORE_BUDGET,
    Reason.RCLONE_REMOTE_UNKNOWN: _("“rclone listremotes” lists the remotes."),
    Reason.DESTINATION_UNKNOWN: _("“haypile status PLAN” lists them."),
    Reason.REMOTE_BORG_FAILED: _("--remote-borg gives its name."),
    Reason.DESTINATION_ROLLED_BACK: _(
        "“haypile accept-older-copy PLAN” says what it lacks, and asks."
    ),
    Reason.DESTINATION_LOCKED: _("“haypile borg PLAN break-lock” unlocks them."),
    Reason.DESTINATION_FULL: _("“haypile free-space PLAN” removes old backups to make room."),
    Reason.NOT_ENCRYPTED: _("--no-encryption uses them as they are."),
}


def hint_for(problem: Problem) -> str | None:
    """rclone's own configuration decides how its remotes sign in, and which certificates count."""
    hint = HINTS.get(problem.reason)
    is_theirs = hint == _SIGN_IN or problem.reason is Reason.CERTIFICATE_UNKNOWN
    if is_theirs and problem.path.startswith(b"rclone:"):
        return _("“rclone config” changes the remote’s settings.")
    return hint
