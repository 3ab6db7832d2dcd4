"""Buttons. Each action is called with no arguments."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QMenu, QPushButton

from ui.gui.theme import Tone, icon
from ui.gui.widgets.fields import finish_typing
from ui.gui.widgets.labels import plain_tooltip

Action = Callable[[], object]


class Button(QPushButton):
    def __init__(self, text: str, action: Action | None = None, variant: str = "plain") -> None:
        super().__init__(text)
        self._action = action
        self.setProperty("variant", variant)
        self.setAutoDefault(False)
        # The focus ring is for the keyboard; a click leaves none behind.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(self._act)

    def setMenu(self, menu: QMenu) -> None:
        super().setMenu(menu)
        menu.aboutToHide.connect(self._forget_pointer)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def _forget_pointer(self) -> None:
        """An open menu takes the event that says the pointer has left, so the highlight stays."""
        self.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False)
        self.update()

    def _act(self) -> None:
        # A click leaves the focus where it is, so a number that is being typed has not counted yet.
        finish_typing(self.window())
        if self._action:
            self._action()


def button(text: str, action: Action | None = None) -> Button:
    return Button(text, action)


def primary_button(text: str, action: Action | None = None) -> Button:
    return Button(text, action, "primary")


def destructive_button(text: str, action: Action | None = None) -> Button:
    return Button(text, action, "destructive")


def link_button(text: str, action: Action | None = None) -> Button:
    link = Button(text, action, "link")
    link.setCursor(Qt.CursorShape.PointingHandCursor)
    return link


def icon_button(icon_name: str, name: str, action: Action | None = None) -> Button:
    """`name` is what the tooltip and a screen reader say."""
    made = Button("", action, "icon")
    made.setIcon(icon(icon_name, Tone.MUTED))
    made.setAccessibleName(name)
    made.setToolTip(plain_tooltip(name))
    return made
