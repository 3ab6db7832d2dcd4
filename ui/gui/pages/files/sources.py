"""The folders that a plan backs up, each with its size."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Signal

from app.domain.run import FileNote, NoteKind
from app.domain.survey import Survey
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import button, icon_button
from ui.gui.widgets.context_menu import Entries, offer_menu
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.fields import text_view
from ui.gui.widgets.labels import ElidedLabel, IconLabel, Label, heading, hint
from ui.gui.widgets.layout import add_to, clear, column, panel, row, tab_as_laid_out
from ui.gui.widgets.pickers import DropCard, pick_folder
from ui.text import formats, unreadable
from ui.text.translate import _

_MOST_LISTED = 1000


def source_name(source: bytes) -> str:
    return _("Home folder") if is_home(source) else formats.path(source)


def is_home(source: bytes) -> bool:
    return source == os.path.normpath(os.path.expanduser(b"~"))


class SourcesCard(DropCard):
    added = Signal(object)
    removed = Signal(object)

    def __init__(
        self,
        keep_one: bool,
        exclude: Callable[[list[bytes]], object] | None = None,
        about_path: Callable[[bytes], Entries] = lambda _path: (),
    ) -> None:
        """`exclude` is offered for what cannot be read. `about_path` adds to a folder's menu."""
        super().__init__()
        self._keep_one, self._exclude, self._about_path = keep_one, exclude, about_path
        self.warning = Banner()
        self._sizes: dict[bytes, Label] = {}
        self.total = hint()
        self._add = button(_("Add folder…"), self._pick)
        self._list = column(spacing=4)
        self._empty = hint(_("Nothing is chosen yet. Add a folder, or drop one here."))
        words = column(heading(_("Folders to back up")), self.total, spacing=2)
        add_to(self.body, row(words, self._add, grow=words), self._list, self._empty)
        self.body.addWidget(self.warning)
        self.dropped.connect(self.added)

    def show_sources(self, sources: Sequence[bytes], survey: Survey | None, total: str) -> None:
        if list(sources) != list(self._sizes):
            self._build_rows(sources)
        self._empty.setVisible(not sources)
        self.total.say(total if sources else "")
        notes = survey.notes if survey else ()
        missing = {note.path: note for note in notes if note.kind is NoteKind.SOURCE_MISSING}
        for source, label in self._sizes.items():
            amount = survey.sources.get(source) if survey else None
            if note := missing.get(source):
                label.say(_("Cannot be read") if note.is_unreadable else _("Not found"), Tone.BAD)
            else:
                label.say(formats.size(amount.size) if amount else "…", Tone.MUTED)
        self._warn(survey.unreadable if survey else [])

    def _warn(self, notes: Sequence[FileNote]) -> None:
        skipped = [note.path for note in notes if note.kind is NoteKind.SKIPPED]
        show = [(_("Show files"), partial(self._list_unreadable, skipped))] if skipped else []
        if notes:
            self.warning.say(unreadable.warning(notes), Tone.WARNING, show)
        else:
            self.warning.hide()

    def _list_unreadable(self, paths: list[bytes]) -> None:
        title = _("What cannot be read")
        text = _("Each backup warns of these, until you exclude them or change their permissions.")
        dialog = Dialog(self, title, text, width=480)
        lines = formats.first_few(paths, _MOST_LISTED, formats.path)
        dialog.body.addWidget(text_view(title, "\n".join(lines)))
        dialog.add_button(_("Close"), dialog.reject, primary=not self._exclude).setFocus()
        if self._exclude:
            dialog.add_answer(_("Exclude them"), partial(self._exclude, paths), primary=True)
        dialog.open()

    def _build_rows(self, sources: Sequence[bytes]) -> None:
        clear(self._list)
        self._sizes = {source: Label(tone=Tone.MUTED) for source in sources}
        may_remove = len(sources) > 1 or not self._keep_one
        for source, size in self._sizes.items():
            name = ElidedLabel(source_name(source))
            action = _("Do not back up {folder}").format(folder=name.text())
            remove = icon_button("x", action, partial(self.removed.emit, [source]))
            remove.setEnabled(may_remove)
            picture = IconLabel("house" if is_home(source) else "folder")
            line = panel(row(picture, name, size, remove, spacing=10, grow=name))
            offer_menu(line, partial(self._menu, source, may_remove))
            self._list.addWidget(line)
        tab_as_laid_out(self.body)

    def _menu(self, source: bytes, may_remove: bool) -> Entries:
        remove = (_("Do not back up"), partial(self.removed.emit, [source]))
        return [*self._about_path(source), *([remove] if may_remove else [])]

    def _pick(self) -> None:
        pick_folder(self, _("Choose a folder to back up"), lambda path: self.added.emit([path]))
