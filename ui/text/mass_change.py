"""Words for the warning of mass change."""

from datetime import datetime

from app.domain.mass_change import Losses, MassChange
from ui.text import formats
from ui.text.translate import _, ngettext

_MENTIONED_FROM_ONE_IN = 10

SHOW_CHANGES = _("Show changes")
RESTORE_FROM_BEFORE = _("Restore from before")
THAT_WAS_ME = _("That was me")


def headline(losses: Losses) -> str:
    total = losses.total
    if losses.scrambled * _MENTIONED_FROM_ONE_IN < total:
        return ngettext("{count} file has disappeared", "{count} files have disappeared", total)
    if losses.deleted * _MENTIONED_FROM_ONE_IN < total:
        return ngettext("{count} file looks encrypted", "{count} files look encrypted", total)
    return ngettext(
        "{count} file is gone or looks encrypted", "{count} files are gone or look encrypted", total
    )


def restoring_after(change: MassChange, now: datetime) -> str:
    text = _("The latest backup is from after the change. The last one before it is from {when}.")
    return f"{headline(change.losses)}. {text.format(when=formats.moment(change.good_time, now))}"


def explanation(change: MassChange, now: datetime) -> str:
    return _(
        "Your backup from before the change ({when}) is kept. "
        "No old backup is removed until you answer."
    ).format(when=formats.moment(change.good_time, now))
