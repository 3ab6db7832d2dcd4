"""The line in set-up that leads to importing, and says so when there is something to import."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.domain.errors import Problem
from app.domain.importing import Caveat, ImportCandidate
from ui.gui.bridge import Bridge
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import Label
from ui.gui.widgets.layout import STRETCH, row
from ui.text.translate import _


class ImportOffer(QWidget):
    imported = Signal(object)
    """With the list of new plans."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._found = Label()
        self._found.hide()
        self.setLayout(row(self._found, link_button(_("Import settings…"), self._open), STRETCH))
        bridge.call(self, lambda: bridge.service.imports.find(), self._announce)

    def _announce(self, found: tuple[list[ImportCandidate], list[Problem]]) -> None:
        new = (c for c in found[0] if all(n.caveat is not Caveat.ALREADY_HERE for n in c.notes))
        if tools := ", ".join(dict.fromkeys(each.tool.value for each in new)):
            self._found.say(_("Found on this computer: {tools}.").format(tools=tools))

    def _open(self) -> None:
        from ui.gui.dialogs.importing.dialog import ImportDialog

        ImportDialog(self, self._bridge, self.imported.emit).open()
