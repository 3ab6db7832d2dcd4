"""What can go wrong with storage that rclone reaches."""

from app.domain.errors import Reason
from ui.text.translate import _

PROBLEMS = {
    Reason.CLOUD_ADDRESS_INVALID: _(
        "“{subject}” is not an address that Haypile can use. Addresses look like "
        "https://example.com/dav/backups or rclone:REMOTE:backups, and hold no password."
    ),
    Reason.CLOUD_FOLDER_TAKEN: _(
        "Another computer backs up to {path}, and only one may. Choose another folder. To go on "
        "with those backups here, restore from them and take their plan over."
    ),
    Reason.CLOUD_WITHOUT_BORG: _(
        "Borg’s own commands cannot reach {path}. Download that folder with “rclone copy”, and "
        "run Borg on the copy."
    ),
    Reason.SEGMENT_SIZE_INVALID: _("The segment size must be between 100 kB and 4 GB."),
    Reason.SEGMENT_SIZE_REFUSED: _(
        "The server of {path} does not let Haypile set the segment size. Add it without one, "
        "and run “borg config FOLDER max_segment_size SIZE” there."
    ),
    Reason.CLOUD_BUSY: _("{place} is overloaded or out of service for now. Try again later."),
    Reason.RCLONE_MISSING: _(
        "Cloud storage and network shares need the program rclone. Install the package “rclone”."
    ),
    Reason.RCLONE_REMOTE_UNKNOWN: _(
        "rclone has no remote named “{subject}”. Check the name, or set it up with “rclone config”."
    ),
    Reason.RCLONE_MISCONFIGURED: _(
        "rclone cannot read its configuration. Check it with “rclone config”. If it is encrypted, "
        "Haypile needs the variable RCLONE_PASSWORD_COMMAND."
    ),
    Reason.CERTIFICATE_UNKNOWN: _(
        "This computer does not trust the certificate of {path}, so Haypile sent it nothing. Test "
        "the connection, and confirm the fingerprint if it is your server’s."
    ),
    Reason.CERTIFICATE_INVALID: _(
        "The certificate of {path} has expired or is for another name, so Haypile sent it "
        "nothing. Use the name that it was made for, renew it, or check this computer’s clock."
    ),
    Reason.LOGIN_NEEDED: _("Haypile has no login for {path}. Sign in to that account."),
    Reason.LOGIN_REFUSED: _(
        "The login for {path} was refused. Check the user name and its password or key."
    ),
    Reason.LOGIN_EXPIRED: _(
        "The login for {path} has expired or was withdrawn. Sign in again. For one of rclone’s "
        "own remotes, run “rclone config reconnect REMOTE:”."
    ),
    Reason.CLOUD_PLACE_MISSING: _(
        "The server of {path} answers, but has no bucket, share or folder “{subject}”. Check the "
        "address, or create it there."
    ),
    Reason.CLOUD_TAKEN_OVER: _(
        "Another computer now backs up to {path}, and only one may. Give this computer another "
        "folder or, if the other one has stopped, take the backups over."
    ),
    Reason.CLOUD_FILE_TOO_LARGE: _(
        "The server of {path} refuses files as large as those of the backups. Raise its limit on "
        "uploads to 100 MB or more."
    ),
    Reason.CHECK_BUDGET_SPENT: _(
        "Checks of {place} have used up this month’s download budget. Raise it, run a full check "
        "anyway, or wait for next month."
    ),
    Reason.CLOUD_TWINS: _(
        "{path} has “{subject}” twice, so Haypile cannot tell which is right. Merge the two with "
        "“rclone dedupe”."
    ),
    Reason.CLOUD_FAILING: _(
        "{place} refused a request for a reason that Haypile does not know. The details have "
        "its answer."
    ),
}
