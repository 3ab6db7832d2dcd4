"""Remembers the sizes of the window and its panes."""

from functools import partial

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from ui.gui.bridge import Bridge

SMALLEST_WINDOW = QSize(900, 580)
_USUAL_WINDOW = QSize(1100, 720)
_ROOM_FOR_THE_FRAME = QSize(16, 48)


class Sizes(QObject):
    """Lists of pixels, by name. They are empty until `loaded`."""

    loaded = Signal()

    @classmethod
    def of(cls, bridge: Bridge) -> "Sizes":
        return bridge.findChild(cls) or cls(bridge)

    def __init__(self, bridge: Bridge) -> None:
        super().__init__(bridge)
        self._bridge = bridge
        self._sizes: dict[str, list[int]] = {}
        self.is_loaded = False
        bridge.call(self, bridge.service.preferences.sizes, self._take)

    def get(self, name: str, usual: list[int]) -> list[int]:
        sizes = self._sizes.get(name, usual)
        return sizes if len(sizes) == len(usual) else usual

    def set(self, name: str, sizes: list[int]) -> None:
        if self.is_loaded and sizes != self._sizes.get(name):
            self._sizes = {**self._sizes, name: sizes}
            save = self._bridge.service.preferences.set_sizes
            self._bridge.save(self, partial(save, self._sizes))

    def apply_to(self, window: QWidget) -> None:
        """Gives the window its last size, as far as the screen allows."""
        usual = [_USUAL_WINDOW.width(), _USUAL_WINDOW.height(), 0]
        width, height, is_maximised = self.get("window", usual)
        room = QGuiApplication.primaryScreen().availableSize() - _ROOM_FOR_THE_FRAME
        window.resize(QSize(width, height).boundedTo(room).expandedTo(SMALLEST_WINDOW))
        if is_maximised:
            window.setWindowState(Qt.WindowState.WindowMaximized)

    def note(self, window: QWidget) -> None:
        size = window.normalGeometry().size().expandedTo(SMALLEST_WINDOW)
        self.set("window", [size.width(), size.height(), int(window.isMaximized())])

    def _take(self, sizes: dict[str, list[int]]) -> None:
        self._sizes, self.is_loaded = sizes, True
        self.loaded.emit()
