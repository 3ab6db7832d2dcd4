"""An exception that nothing caught is logged and shown, and Haypile carries on."""

import logging
import sys
import threading
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication

from app.domain.errors import Problem, Reason
from app.shortages import problem_of_exception
from ui.gui.widgets.dialog import show_problem
from ui.text.bug_report import log_file

_LOG_BYTES = 1_000_000

log = logging.getLogger(__name__)


def log_to_file() -> None:
    """A window has no terminal, so keep what is logged in the state folder as well."""
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    with suppress(OSError):
        log_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            log_file(), maxBytes=_LOG_BYTES, backupCount=2, errors="backslashreplace"
        )
        handler.setFormatter(logging.root.handlers[0].formatter)
        logging.root.addHandler(handler)


class BugReporter(QObject):
    _caught = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._hooks_before = sys.excepthook, threading.excepthook
        self._shown: set[Problem] = set()
        # Queued: the exception may have come from the middle of a repaint.
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def __enter__(self) -> None:
        sys.excepthook = self._catch
        threading.excepthook = lambda caught: self._catch(*caught[:3])

    def __exit__(self, *details: object) -> None:
        sys.excepthook, threading.excepthook = self._hooks_before

    def _catch(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        problem = problem_of_exception(error or kind())
        if problem.reason is Reason.UNEXPECTED:
            log.error("Unexpected failure in the window", exc_info=error)
        self._caught.emit(problem)

    def _show(self, problem: Problem) -> None:
        # A bug that repeats must not bury the window in dialogs.
        if problem not in self._shown:
            self._shown.add(problem)
            show_problem(QApplication.activeWindow(), problem)
