"""What a list shows when it has nothing to list."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, button
from ui.gui.widgets.labels import IconLabel, Label
from ui.gui.widgets.layout import STRETCH, clear, column, row


class EmptyState(QWidget):
    def __init__(self, icon_name: str, title: str = "", text: str = "") -> None:
        super().__init__()
        self.title = Label(title, bold=True, wrap=True)
        self.text = Label(text, Tone.MUTED, wrap=True)
        for label in (self.title, self.text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._action = row()
        picture = row(STRETCH, IconLabel(icon_name, Tone.FAINT, 36), STRETCH)
        action = row(STRETCH, self._action, STRETCH)
        layout = column(STRETCH, picture, self.title, self.text, action, STRETCH)
        layout.setContentsMargins(24, 12, 24, 12)
        self.setLayout(layout)

    def say(self, title: str, text: str = "", action: tuple[str, Action] | None = None) -> None:
        self.title.setText(title)
        self.text.setText(text)
        clear(self._action)
        if action:
            self._action.addWidget(button(*action))
