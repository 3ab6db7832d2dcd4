"""Starts the window again, to move its state to a scratch place or back to the home folder."""

import os

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from app.program import own_command
from ui.gui.bridge import Bridge

_IN_SCRATCH = "HAYPILE_IN_SCRATCH"
_MILLISECONDS_BETWEEN_TESTS = 60_000
_requested: list[str] | None = None


def restart(in_scratch: bool = False, background: bool = False) -> None:
    global _requested
    _requested = ["--background"] if background else []
    if in_scratch:
        os.environ[_IN_SCRATCH] = "1"
    QApplication.exit()


def was_asked_for_scratch() -> bool:
    return os.environ.pop(_IN_SCRATCH, None) is not None


def start_again_if_requested() -> None:
    """Call once everything is closed."""
    if _requested is not None:
        program, *_ = command = [*own_command(), *_requested]
        os.execv(program, command)


class HomeWatch(QObject):
    """Goes back to the home folder once that works and nobody is restoring, so backups resume."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__(bridge)
        self._bridge = bridge
        self._timer = QTimer(self, interval=_MILLISECONDS_BETWEEN_TESTS)
        self._timer.timeout.connect(self.look)
        self._timer.start()

    def look(self) -> None:
        service = self._bridge.service

        def can_return() -> bool:
            return service.is_home_writable() and not service.mounts.current()

        def go_back(can: bool) -> None:
            is_shown = any(widget.isVisible() for widget in QApplication.topLevelWidgets())
            if can and not (is_shown or service.jobs.active()):
                restart(background=True)

        self._bridge.call(self, can_return, go_back, lambda _problem: None)
