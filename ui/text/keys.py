"""Words for changing a password and importing a key."""

from app.domain.destination import PasswordStorage
from app.domain.keys import ImportedKey, PasswordChange
from app.domain.status import DestinationStatus
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

NEEDS_BOTH = _("The key opens only with the password. Keep both away from this computer.")
OLD_EXPORTS = _(
    "A key or recovery sheet from before still opens the backups with the old password. "
    "Replace it, and destroy the old one."
)


def password_change(change: PasswordChange) -> str:
    name = formats.name(change.destination.name)
    if change.problem is None:
        sentences = [_("“{destination}” has the new password.").format(destination=name)]
    else:
        sentences = [
            pending(change.destination.name, change.will_follow),
            describe(change.problem, change.destination),
        ]
    if change.shared_with:
        plans = ", ".join(map(formats.text, change.shared_with))
        sentences.append(_("These plans share its password: {plans}").format(plans=plans))
    return " ".join(sentences)


def pending(destination: bytes, will_follow: bool) -> str:
    text = (
        _("“{destination}” still has its old password. The change is pending until its next use.")
        if will_follow
        else _("“{destination}” still has its old password. Change it again once it can be opened.")
    )
    return text.format(destination=formats.name(destination))


def imported(key: ImportedKey) -> str:
    if key.written:
        return _("The key is imported, and the backups open again.")
    return _("The backups have this key already. Nothing was changed.")


def lacking_copy(status: DestinationStatus) -> str:
    """Empty unless the user has to save the key."""
    destination, text = status.destination, ""
    is_exposed = destination.encrypted and destination.location.append_only
    if status.key.export_outdated:
        text = _("Your copy of the key for “{destination}” still has the old password.")
    elif is_exposed and not status.key.exported:
        text = _("Save the key for “{destination}”: append-only mode does not protect it.")
    return text.format(destination=formats.name(destination.name))


def key_note(status: DestinationStatus) -> str:
    if storage := status.key.pending:
        return pending(status.destination.name, storage is not PasswordStorage.NOWHERE)
    return lacking_copy(status)
