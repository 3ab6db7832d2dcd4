"""What set-up says about a drive or a folder."""

from app.domain.location import Drive, Inspection, Space
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.text import formats
from ui.text.translate import _


def room(space: Space, needed: int | None) -> tuple[str, Tone]:
    """Judged before compression, so a backup that is too large may still fit."""
    free = formats.size(space.free)
    if needed is None:
        return _("{free} free").format(free=free), Tone.MUTED
    if needed <= space.free:
        text, tone = _("{free} free · enough for your files ({size})"), Tone.MUTED
    else:
        text, tone = _("{free} free · too little for your files ({size})"), Tone.WARNING
    return text.format(free=free, size=formats.size(needed)), tone


def drive_facts(drive: Drive, space: Space | None, needed: int | None) -> tuple[str, Tone]:
    if space:
        text, tone = room(space, needed)
        return _("External drive · {facts}").format(facts=text), tone
    return _("External drive · {size} in all").format(size=formats.size(drive.size)), Tone.MUTED


def same_disk() -> Message:
    return Message(
        _(
            "This is the same disk as your files. A backup here undoes mistakes, but is lost "
            "with them if the disk fails or the computer is stolen."
        )
    )


def warnings(place: Inspection, needed: int | None) -> list[Message]:
    found = [same_disk()] if place.shares_disk_with_sources else []
    if place.space and needed is not None and needed > place.space.free:
        text = _(
            "These files take {size}, and the destination has {free} free. "
            "Unless they compress well, the backup will not fit."
        )
        found.append(
            Message(text.format(size=formats.size(needed), free=formats.size(place.space.free)))
        )
    return found
