"""Settings for experts, folded away."""

from PySide6.QtWidgets import QWidget

from ui.gui.theme import Tone, icon
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.layout import GAP, STRETCH, column, panel, row
from ui.text.translate import _


class Advanced(QWidget):
    def __init__(self, *parts: QWidget) -> None:
        super().__init__()
        self._toggle = link_button(_("Advanced"))
        self._toggle.setCheckable(True)
        self._content = panel(column(*parts, spacing=GAP))
        self.setLayout(column(row(self._toggle, STRETCH), self._content))
        self._toggle.toggled.connect(self._arrange)
        self._arrange(False)

    def unfold(self) -> None:
        self._toggle.setChecked(True)

    def _arrange(self, unfolded: bool) -> None:
        self._content.setVisible(unfolded)
        self._toggle.setIcon(icon("chevron-down" if unfolded else "chevron-right", Tone.ACCENT))
