"""A message that needs attention, with buttons for what to do about it."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QPushButton, QWidget

from ui.gui.theme import Tone, restyle
from ui.gui.widgets.buttons import Action, button
from ui.gui.widgets.labels import IconLabel, Label
from ui.gui.widgets.layout import add_to, clear, column, row

_FEWEST_DIGITS_WIDE = 36
_MARGIN, _SPACING = 16, 12
_ICONS = {Tone.ACCENT: "info", Tone.GOOD: "circle-check"}


class Banner(QFrame):
    """Hidden until it has something to say. Its tone is ACCENT, GOOD, WARNING or BAD."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("variant", "banner")
        self._icon = IconLabel("info")
        self.label = Label(wrap=True)
        self._buttons = row()
        self._shown: list[QPushButton] = []
        self._actions: dict[str, Action] = {}
        self._content = row(self.label, self._buttons, spacing=_SPACING, grow=self.label)
        layout = row(self._icon, self._content, spacing=_SPACING, grow=self._content)
        layout.setContentsMargins(_MARGIN, 10, _MARGIN, 10)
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
            self._shown = [button(name, partial(self._act, name)) for name in self._actions]
            add_to(self._buttons, *self._shown)
        self._arrange()
        self.show()

    def minimumSizeHint(self) -> QSize:
        """As with the buttons below the text, where they go when there is no room beside it."""
        narrowest = max(self.label.minimumSizeHint().width(), self._buttons_width())
        return QSize(narrowest + self._frame_width(), super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _buttons_width(self) -> int:
        return sum(each.sizeHint().width() + self._buttons.spacing() for each in self._shown)

    def _frame_width(self) -> int:
        return self._icon.width() + 2 * (_MARGIN + _SPACING)

    def _arrange(self) -> None:
        """The buttons go below a text that would be cut off or squeezed beside them."""
        metrics, digit = self.fontMetrics(), self.fontMetrics().horizontalAdvance("0")
        on_one_line = metrics.horizontalAdvance(self.label.text())
        readable = min(on_one_line, digit * _FEWEST_DIGITS_WIDE)
        needed = max(self.label.minimumSizeHint().width(), readable) + self._buttons_width()
        is_below = bool(self._shown) and needed > self.width() - self._frame_width()
        direction = QBoxLayout.Direction
        self._content.setDirection(direction.TopToBottom if is_below else direction.LeftToRight)
        self._content.setAlignment(self._buttons, Qt.AlignmentFlag.AlignRight)

    def _act(self, name: str) -> None:
        self._actions[name]()


class Message(NamedTuple):
    text: str
    tone: Tone = Tone.WARNING
    actions: Sequence[tuple[str, Action]] = ()


class Banners(QWidget):
    """A banner for each message. With none, it takes no room."""

    def __init__(self) -> None:
        super().__init__()
        self._banners: list[Banner] = []
        self._column = column()
        self.setLayout(self._column)
        self.hide()

    def say(self, messages: Sequence[Message]) -> None:
        while len(self._banners) < len(messages):
            self._banners.append(Banner())
            self._column.addWidget(self._banners[-1])
        for banner, message in zip(self._banners, messages, strict=False):
            banner.say(*message)
        for banner in self._banners[len(messages) :]:
            banner.hide()
        self.setVisible(bool(messages))
