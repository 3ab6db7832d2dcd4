"""A large button that stands for one place."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent

from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, Button
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel
from ui.gui.widgets.layout import column, row


class Choice(Button):
    confirmed = Signal()
    """Enter was pressed on the place that is already chosen."""

    def __init__(self, icon_name: str, action: Action) -> None:
        super().__init__("", action, "choice")
        self.setCheckable(True)
        self.name = ElidedLabel(bold=True)
        self.facts = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self._mark = IconLabel("chevron-right", Tone.MUTED)
        words = column(self.name, self.facts, spacing=1)
        self._row = row(IconLabel(icon_name, side=24), words, self._mark, spacing=14, grow=words)
        self._row.setContentsMargins(16, 12, 16, 12)
        self.setLayout(self._row)
        self.toggled.connect(self._show_mark)

    def say(self, name: str, facts: str, tone: Tone = Tone.MUTED) -> None:
        self.name.setText(name)
        self.facts.setText(facts)
        self.facts.set_tone(tone)
        self.setAccessibleName(name)
        self.setAccessibleDescription(facts)

    def nextCheckState(self) -> None:
        """The step marks its choice; a click alone does not."""

    def sizeHint(self) -> QSize:
        return self._row.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self._row.minimumSize()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.isChecked() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.confirmed.emit()
        else:
            super().keyPressEvent(event)

    def _show_mark(self, chosen: bool) -> None:
        self._mark.set_icon(*(("check", Tone.ACCENT) if chosen else ("chevron-right", Tone.MUTED)))
