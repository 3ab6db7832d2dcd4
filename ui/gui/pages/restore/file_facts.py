"""The two quiet lines under a file's name."""

from datetime import datetime

from app.domain.backup import Entry, Presence
from app.domain.paths import split
from ui.gui.pages.restore.decoding import Content, Pictures
from ui.gui.pages.restore.entries import move_note, states
from ui.text import formats
from ui.text.translate import _, ngettext


def place_and_size(entry: Entry) -> str:
    return f"{formats.place(split(entry.path)[0])} · {formats.size(entry.size)}"


def history(listed: Entry, content: Content, now: datetime) -> str:
    """When a photo was taken or how long a document is, and what became of the file."""
    facts = []
    if isinstance(content, Pictures) and len(content.sides) == 1 and (shown := content.sides[0]):
        if shown.taken:
            facts.append(_("Taken {date}").format(date=formats.full_date(shown.taken)))
        elif content.pages > 1:
            facts.append(ngettext("{count} page", "{count} pages", content.pages))
    if listed.presence is not Presence.PRESENT:
        where = move_note(listed.path, listed.moved_to, with_folder=False)
        facts.append(f"{states(listed, now)[0]} {where}".strip())
    return " · ".join(facts)
