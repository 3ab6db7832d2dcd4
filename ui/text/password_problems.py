"""What can go wrong with a password, a key or the keyring."""

from app.domain.errors import Reason
from ui.text.translate import _

PROBLEMS = {
    Reason.PASSWORD_EMPTY: _("The password is empty. Type one."),
    Reason.PASSWORD_INVALID: _(
        "That password cannot be used. Choose a shorter one, of ordinary text on a single line."
    ),
    Reason.PASSWORD_NEEDED: _("Haypile needs the password for {place}."),
    Reason.PASSWORD_WRONG: _("The password for {place} is wrong."),
    Reason.PASSWORD_COMMAND_FAILED: _(
        "The command in BORG_PASSCOMMAND gave no password. Check that it works by itself."
    ),
    Reason.KEYRING_NOT_STARTED: _("The keyring that holds the password has not started yet."),
    Reason.KEYRING_LOCKED: _("The keyring is locked. Unlock it, or enter the password."),
    Reason.KEYRING_REFUSED: _(
        "The keyring gives out the password only when you allow it. For unattended backups with "
        "KeePassXC, open its Settings, then Secret Service Integration, and turn off “Confirm "
        "when passwords are retrieved by clients”."
    ),
    Reason.KEYRING_SILENT: _(
        "The keyring does not answer. Answer its dialog if one is open, or else restart it."
    ),
    Reason.KEYRING_ABSENT: _(
        "No keyring is running to keep the password. Install or start one, such as the package "
        "gnome-keyring, or keep the password elsewhere."
    ),
    Reason.KEY_MISSING: _(
        "The key for {place} is missing. Import it from an exported key file or a recovery sheet."
    ),
    Reason.NO_KEY: _("The backups on {place} are not encrypted, so they have no key or password."),
    Reason.NOT_A_KEY: _(
        "{path} holds no key. Choose an exported key, or a text file with the key’s lines from "
        "a recovery sheet."
    ),
    Reason.KEY_FOREIGN: _(
        "The key in {path} belongs to other backups, so nothing was changed. Choose another "
        "exported key or recovery sheet."
    ),
    Reason.KEY_DAMAGED: _(
        "The key in {path} is incomplete or damaged, so nothing was changed. Choose another "
        "exported key, or the recovery sheet."
    ),
    Reason.KEY_MISTYPED: _(
        "The key’s line “{subject}” is missing or mistyped in {path}. Nothing was changed."
    ),
    Reason.KEY_PASSWORD_NEEDED: _(
        "The password does not open the key in {path}. Either the key was exported under another "
        "password, or it is damaged. Nothing was changed."
    ),
    Reason.FILE_IN_THE_WAY: _("{path} exists already. Choose another name."),
    Reason.KEY_NOT_SAVED: _("Haypile cannot write {path}. Choose a folder that you may write to."),
}
