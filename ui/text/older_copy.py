"""What accepting an older copy of a destination means."""

from datetime import datetime
from functools import partial

from app.domain.older_copy import OlderCopy
from ui.text import formats
from ui.text.translate import _, ngettext

_MOST_NAMED = 6


def explanation(copy: OlderCopy, now: datetime) -> list[str]:
    moment = partial(formats.moment, now=now)
    if copy.newest:
        lines = [_("Its newest backup is from: {when}").format(when=moment(copy.newest))]
    else:
        lines = [_("It holds no backup of this plan.")]
    if copy.lacked:
        lines.append(
            ngettext(
                "It lacks {count} later backup:",
                "It lacks {count} later backups:",
                len(copy.lacked),
            )
        )
        lines += (f"  {each}" for each in formats.first_few(copy.lacked, _MOST_NAMED, moment))
    return lines


def caution() -> str:
    return _(
        "Accept it if you put it there yourself, or know why it is older. If the newer copy still "
        "exists, never back up to that one again."
    )


def erased(copy: OlderCopy) -> list[str]:
    names = formats.first_few(copy.erased, _MOST_NAMED, formats.path)
    return [_("It still holds what you erased later:"), *(f"  {name}" for name in names)]
