"""The folders that a plan backs up, each with its size."""

import os
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal

from app.domain.run import NoteKind
from app.domain.survey import Survey
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button, icon_button
from ui.gui.widgets.labels import ElidedLabel, IconLabel, Label, heading, hint
from ui.gui.widgets.layout import add_to, clear, column, row
from ui.gui.widgets.pickers import DropCard, pick_folder
from ui.text import formats
from ui.text.translate import _


def source_name(source: bytes) -> str:
    return _("Home folder") if is_home(source) else formats.path(source)


def is_home(source: bytes) -> bool:
    return source == os.path.normpath(os.path.expanduser(b"~"))


class SourcesCard(DropCard):
    added = Signal(object)
    removed = Signal(object)

    def __init__(self, keep_one: bool) -> None:
        super().__init__()
        self._keep_one = keep_one
        self._sizes: dict[bytes, Label] = {}
        self.total = hint()
        self._add = button(_("Add folder…"), self._pick)
        self._list = column(spacing=4)
        self._empty = hint(_("Nothing is chosen yet. Add a folder, or drop one here."))
        words = column(heading(_("Folders to back up")), self.total, spacing=2)
        add_to(self.body, row(words, self._add, grow=words), self._list, self._empty)
        self.dropped.connect(self.added)

    def show_sources(self, sources: Sequence[bytes], survey: Survey | None, total: str) -> None:
        if list(sources) != list(self._sizes):
            self._build_rows(sources)
        self._empty.setVisible(not sources)
        self.total.say(total if sources else "")
        notes = survey.notes if survey else ()
        missing = {note.path for note in notes if note.kind is NoteKind.SOURCE_MISSING}
        for source, label in self._sizes.items():
            amount = survey.sources.get(source) if survey else None
            if source in missing:
                label.say(_("Not found"), Tone.BAD)
            else:
                label.say(formats.size(amount.size) if amount else "…", Tone.MUTED)

    def _build_rows(self, sources: Sequence[bytes]) -> None:
        clear(self._list)
        self._sizes = {source: Label(tone=Tone.MUTED) for source in sources}
        previous = self._add
        for source, size in self._sizes.items():
            name = ElidedLabel(source_name(source))
            action = _("Do not back up {folder}").format(folder=name.text())
            remove = icon_button("x", action, partial(self.removed.emit, [source]))
            remove.setEnabled(len(sources) > 1 or not self._keep_one)
            picture = IconLabel("house" if is_home(source) else "folder")
            self._list.addLayout(row(picture, name, size, remove, spacing=10, grow=name))
            self.setTabOrder(previous, remove)
            previous = remove

    def _pick(self) -> None:
        pick_folder(self, _("Choose a folder to back up"), lambda path: self.added.emit([path]))
