"""The list of shortcuts. A test compares it with the real ones and with the manual's."""

from typing import NamedTuple

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from ui.gui.navigation import LINKS
from ui.gui.theme import Tone
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import SMALL, Label, heading
from ui.gui.widgets.layout import STRETCH, column, row
from ui.text.translate import _

_COLUMNS = 3


class Shortcut(NamedTuple):
    keys: tuple[str, ...]
    """The dialog has room for the first."""
    action: str


def _one(action: str, *keys: str) -> Shortcut:
    return Shortcut(keys, action)


SHORTCUTS = {
    _("Pages"): [_one(link.title, link.keys) for link in LINKS.values()],
    _("Everywhere"): [
        _one(_("New plan"), "Ctrl+N"),
        _one(_("Next plan"), "Ctrl+PgDown"),
        _one(_("Previous plan"), "Ctrl+PgUp"),
        _one(_("Preferences"), "Ctrl+,"),
        _one(_("Manual"), "Shift+F1"),
        _one(_("Keyboard shortcuts"), "Ctrl+?"),
        _one(_("About"), "F1"),
        _one(_("Close the window"), "Ctrl+W"),
        _one(_("Quit"), "Ctrl+Q"),
    ],
    _("In lists of files"): [
        _one(_("Search"), "Ctrl+F"),
        _one(_("Clear the search"), "Esc"),
        _one(_("Older backup"), "Alt+Left"),
        _one(_("Newer backup"), "Alt+Right"),
        _one(_("Go to a date"), "Ctrl+D"),
        _one(_("Open"), "Enter"),
        _one(_("Large view"), "Space"),
        _one(_("Folder above"), "Backspace", "Alt+Up"),
        _one(_("Grid or list"), "Ctrl+G"),
        _one(_("Select all"), "Ctrl+A"),
        _one(_("Copy the path"), "Ctrl+C"),
        _one(_("Restore"), "Ctrl+R"),
        _one(_("Restore to…"), "Ctrl+Shift+R"),
        _one(_("Undo"), "Ctrl+Z"),
        _one(_("More actions"), "Menu"),
    ],
    _("In Storage"): [
        _one(_("Tick or untick"), "Space"),
        _one(_("Pin"), "Ctrl+P"),
        _one(_("Remove"), "Del"),
        _one(_("Exclude"), "Ctrl+E"),
    ],
}


class ShortcutsDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, _("Keyboard shortcuts"))
        sections = [_section(title, shortcuts) for title, shortcuts in SHORTCUTS.items()]
        columns = [column(*sections[n::_COLUMNS], STRETCH, spacing=16) for n in range(_COLUMNS)]
        self.body.addLayout(row(*columns, spacing=24))
        self.add_button(_("Close"), self.accept, primary=True).setFocus()


def _section(title: str, shortcuts: list[Shortcut]) -> QVBoxLayout:
    grid = QGridLayout()
    grid.setVerticalSpacing(5)
    grid.setColumnStretch(0, 1)
    for line, shortcut in enumerate(shortcuts):
        grid.addWidget(Label(shortcut.action), line, 0)
        grid.addLayout(row(STRETCH, _key_cap(shortcut.keys[0])), line, 1)
    return column(heading(title), grid)


def _key_cap(keys: str) -> Label:
    native = QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
    cap = Label(native, Tone.MUTED, scale=SMALL)
    cap.setProperty("variant", "key")
    return cap
