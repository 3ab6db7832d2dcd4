"""Messages about the free space at a drive or folder, and about sharing the sources' disk."""

from app.domain.location import Drive, Inspection, Space
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.text import formats
from ui.text.translate import _


def summary(space: Space, needed: int | None) -> tuple[str, Tone]:
    """Compares the size before compression, so a backup that seems too large may still fit."""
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
        text, tone = summary(space, needed)
        return _("External drive · {facts}").format(facts=text), tone
    return _("External drive · {size} in all").format(size=formats.size(drive.size)), Tone.MUTED


def same_disk() -> Message:
    return Message(
        _(
            "This is the same disk as your files. A backup here undoes mistakes, but is lost "
            "with them if the disk fails or the computer is stolen."
        )
    )


def warnings(inspection: Inspection, needed: int | None) -> list[Message]:
    found = [same_disk()] if inspection.shares_disk_with_sources else []
    space = inspection.space
    if space and needed is not None and needed > space.free:
        text = _(
            "These files take {size}, and the destination has {free} free. "
            "Unless they compress well, the backup will not fit."
        )
        found.append(Message(text.format(size=formats.size(needed), free=formats.size(space.free))))
    return found
