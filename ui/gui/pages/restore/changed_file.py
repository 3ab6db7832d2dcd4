"""Beside a comparison: the changed lines of one file, or all of one that came or went."""

from app.domain.backup import Backup, Change, ChangeKind, Entry
from app.domain.paths import split
from ui.gui.pages.restore.preview import Preview
from ui.gui.pages.restore.shelf import Shelf
from ui.gui.widgets.labels import ElidedLabel, hint
from ui.gui.widgets.layout import Card, add_to
from ui.text import formats
from ui.text.translate import _


class ChangedFile(Card):
    def __init__(self, shelf: Shelf):
        super().__init__()
        self._shelf = shelf
        self._ask = shelf.bridge.latest(self)
        self.name = ElidedLabel(bold=True)
        self.sizes = hint()
        self.preview = Preview(shelf, _("Changed lines"))
        self.body.setContentsMargins(10, 10, 10, 10)
        self.body.setSpacing(4)
        add_to(self.body, self.name, self.sizes)
        self.body.addWidget(self.preview, 1)

    def show_nothing(self) -> None:
        self._ask.cancel()
        self.name.say("")
        self.sizes.say("")
        self.preview.say(_("Select one file to see its changed lines."))

    def show_change(self, change: Change, old: Backup, new: Backup | None) -> None:
        view = self._shelf.view
        self.name.say(formats.name(split(change.path)[1]))
        self.sizes.say(
            _("From {old} to {new}").format(
                old=formats.size(change.old_size), new=formats.size(change.new_size)
            )
            if change.old_size is not None and change.new_size is not None
            else ""
        )

        def show(entries: tuple[Entry | None, Entry | None]) -> None:
            before, after = entries
            if before and change.kind is ChangeKind.CHANGED:
                self.preview.show_changes(before, after)
            elif stored := before or after:
                self.preview.show_file(stored)
            else:
                self.preview.say(_("This file is new, and not in this backup."))

        def find() -> tuple[Entry | None, Entry | None]:
            return view.entry(old, change.path), view.entry(new, change.path) if new else None

        self._ask(find, show, self._shelf.fail)
