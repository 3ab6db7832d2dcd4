"""Words for a plan's heartbeat. None of them may hold its address."""

from app.domain.errors import Reason
from ui.text.translate import _

PROBLEMS = {
    Reason.HEARTBEAT_ADDRESS_INVALID: _(
        "That is not a heartbeat’s address. Copy the whole ping URL from your monitor: it starts "
        "with https:// or http://, has no spaces, and does not end in /start, /fail or /log."
    ),
    Reason.HEARTBEAT_ADDRESS_NEEDED: _(
        "This plan’s heartbeat needs its address, which no backup or export holds. "
        "It reports nothing until you enter it again."
    ),
    Reason.HEARTBEAT_UNAPPROVED: _(
        "This plan’s heartbeat came from a settings file. It reports nothing until you approve it."
    ),
    Reason.HEARTBEAT_LOCKED: _(
        "The heartbeat was not sent, because the keyring did not give out its address. "
        "Start or unlock the keyring."
    ),
    Reason.HEARTBEAT_UNREACHABLE: _(
        "The heartbeat did not arrive: its monitor is out of reach or busy. "
        "If that lasts, check the network and the address."
    ),
    Reason.HEARTBEAT_UNTRUSTED: _(
        "The heartbeat was not sent, because this computer does not trust the monitor’s "
        "certificate. Renew it, or add its issuer to the system’s certificates."
    ),
    Reason.HEARTBEAT_REFUSED: _(
        "The monitor did not accept the heartbeat ({subject}). Copy its ping URL again."
    ),
}
ABOUT = _("Report each backup to a monitor such as Healthchecks, which alerts you if backups stop.")
WHAT_IS_SENT = _("It is told when a backup starts, succeeds or fails, and nothing else.")
TEST_ARRIVED = _("The test arrived. The monitor lists it, and does not count it as a backup.")
