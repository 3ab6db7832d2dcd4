"""A sentence that needs notice, with what to do about it as buttons."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QSizePolicy

from ui.theme import Tone, restyle
from ui.widgets.buttons import Action, button
from ui.widgets.labels import IconLabel, Label
from ui.widgets.layout import clear, row

_ICONS = {Tone.ACCENT: "info", Tone.GOOD: "circle-check"}


class Banner(QFrame):
    """Hidden until it has something to say. Its tone is ACCENT, GOOD, WARNING or BAD."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("look", "banner")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._icon = IconLabel("info")
        self.label = Label(wrap=True)
        self._buttons = row()
        self._actions: dict[str, Action] = {}
        layout = row(self._icon, self.label, self._buttons, spacing=12, grow=self.label)
        layout.setContentsMargins(16, 10, 16, 10)
        self.setLayout(layout)
        self.hide()

    def say(
        self, text: str, tone: Tone = Tone.WARNING, actions: Sequence[tuple[str, Action]] = ()
    ) -> None:
        self.label.setText(text)
        self.setAccessibleName(text)
        self._icon.set_icon(_ICONS.get(tone, "triangle-alert"), tone)
        restyle(self, "tone", tone.name.lower())
        before, self._actions = self._actions, dict(actions)
        # Buttons that stay keep the keyboard's focus.
        if list(before) != list(self._actions):
            clear(self._buttons)
            for name in self._actions:
                self._buttons.addWidget(button(name, partial(self._act, name)))
        self.show()

    def _act(self, name: str) -> None:
        self._actions[name]()
