"""Words for the disks, shares and vaults that are mounted inside a plan's folders."""

from datetime import datetime

from app.domain.status import MissingMount
from ui.text import formats
from ui.text.translate import _

ADD = _("Back it up")
EXCLUDE = _("Exclude it")
FORGET = _("It is gone for good")
HERE_ANYWAY = _("Restore here anyway")


def explanation(mount: MissingMount, now: datetime) -> str:
    if mount.absent_since:
        text = _("Nothing is mounted at {path}. Its last backup ({when}) is kept.")
    elif mount.is_vault:
        text = _(
            "{path} is an unlocked encrypted folder. It is not backed up, because the backups are "
            "not encrypted."
        )
    else:
        text = _(
            "{path} is a network share or a similar mount. It is not backed up until you decide."
        )
    when = formats.moment(mount.absent_since, now) if mount.absent_since else ""
    return text.format(path=formats.path(mount.path), when=when)


def needed(mount: bytes) -> str:
    text = _("Nothing is mounted at {path}. Connect its disk, or unlock it, first.")
    return text.format(path=formats.path(mount))
