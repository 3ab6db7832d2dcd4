"""What can go wrong when a drive or a share is mounted or ejected."""

from app.domain.errors import Reason
from ui.text.translate import _

PROBLEMS = {
    Reason.DRIVE_NOT_YOURS: _(
        "You are not allowed to write to {place}, because it belongs to another user. Take "
        "ownership of it, or choose another drive."
    ),
    Reason.DRIVE_MOUNT_FAILED: _(
        "Haypile could not open {place}. Plug it in again, or open it in the file manager."
    ),
    Reason.SHARE_MOUNT_FAILED: _(
        "Haypile could not open the share {subject}. Open it once in the file manager, and let "
        "that remember the password. It needs the packages gvfs-backends and gvfs-fuse."
    ),
    Reason.DRIVE_EJECT_FAILED: _(
        "Haypile could not eject {place}. Close whatever is using it, then try again."
    ),
}
