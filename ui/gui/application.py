"""The desktop application: one instance, a tray icon, and a window when it is asked for."""

import builtins
import linecache
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from PySide6.QtCore import QLibraryInfo, QLocale, QObject, QSocketNotifier, QTimer, QTranslator
from PySide6.QtGui import QPixmapCache
from PySide6.QtWidgets import QApplication
from shiboken6 import delete

from app.domain.errors import HaypileError
from app.domain.events import Event, JobEnded, JobKind
from app.domain.notices import NoticeAction
from app.shortages import problem_of_exception
from ui.gui import restart
from ui.gui.bridge import Bridge
from ui.gui.bug_reports import BugReporter, log_to_file
from ui.gui.garbage import collect_only_on_this_thread, give_memory_back, share_one_heap
from ui.gui.navigation import Page
from ui.gui.single_instance import SingleInstance
from ui.gui.theme import Theme, icon
from ui.gui.widgets.dialog import confirm, show_problem
from ui.text.translate import _

if TYPE_CHECKING:
    from ui.gui.window import MainWindow

# Each call from Qt into Python may wait this long for the GIL, and a repaint makes hundreds.
_SWITCH_INTERVAL = 0.0005
_MILLISECONDS_TO_KEEP_A_CLOSED_WINDOW = 60_000


class WindowController(QObject):
    """Builds the window on demand, drops it once it is closed, and is the one way to quit."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._last_plan_id = ""
        self.window: MainWindow | None = None
        self.dropping = QTimer(self, interval=_MILLISECONDS_TO_KEEP_A_CLOSED_WINDOW)
        self.dropping.timeout.connect(self._drop_window)
        bridge.service_event.connect(self._tidy_up)

    def open(self, plan_id: str = "", page: Page | None = None) -> None:
        self.dropping.stop()
        if self.window is None:
            from ui.gui.window import MainWindow

            self.window = MainWindow(self._bridge)
            self.window.quit_requested.connect(self.quit)
            self.window.closed.connect(self._plan_to_drop)
            plan_id = plan_id or self._last_plan_id
        if plan_id:
            self.window.show_plan(plan_id, page)
        self.window.present()

    def open_at(self, path: bytes) -> None:
        self.open()
        if self.window and path:
            self.window.show_file(path)

    def follow_notice(self, plan_id: str, action: NoticeAction) -> None:
        self.open()
        if self.window:
            self.window.follow_notice(plan_id, action)

    def quit(self) -> None:
        jobs = self._bridge.service.jobs.active()
        if not any(job.activity.kind.writes for job in jobs):
            QApplication.exit()
            return
        text = _(
            "Quitting stops the work. What is done so far is kept, but no backups are made "
            "until Haypile runs again."
        )
        parent = self.window if self.window and self.window.isVisible() else None
        confirm(parent, _("Haypile is still working"), text, _("Stop and quit"), QApplication.exit)

    def _tidy_up(self, event: Event) -> None:
        if isinstance(event, JobEnded) and not (self.window or self._bridge.service.jobs.active()):
            give_memory_back()

    def _plan_to_drop(self) -> None:
        """A restore reports in the window, which therefore stays until that has been seen."""
        jobs = self._bridge.service.jobs.active()
        if not any(job.activity.kind is JobKind.RESTORE for job in jobs):
            self.dropping.start()

    def _drop_window(self) -> None:
        if self.window and self._bridge.idle and not self.window.is_in_use:
            self.dropping.stop()
            self._last_plan_id = self.window.plan_id
            delete(self.window)
            self.window = None
            QPixmapCache.clear()
            # Qt lets go of the window's connections in its next round.
            QTimer.singleShot(0, give_memory_back)


def run_window(background: bool, path: bytes) -> int:
    """With a `path`, it opens on that file's earlier versions."""
    _unhook_imports()
    share_one_heap()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    application = _make_application()
    with ExitStack() as stack:
        stack.callback(Theme(application).deleteLater)
        stack.enter_context(BugReporter())
        try:
            _start(stack, background, path)
        except HaypileError as error:
            show_problem(None, problem_of_exception(error)).finished.connect(
                lambda: application.exit(2)
            )
            return application.exec()
    restart.start_again_if_requested()
    return 0


def _start(stack: ExitStack, background: bool, path: bytes) -> None:
    instance = SingleInstance()
    if not instance.claim(not background, path):
        return
    stack.callback(instance.release)
    stack.enter_context(_quitting_on_signals())
    log_to_file()

    # Imported this late so that a second launch exits without loading them.
    from app.service import Scratch, Service
    from ui.gui.tray import Tray
    from ui.text.notices import notice_text

    service = Service(
        scratch=Scratch.ALWAYS if restart.was_asked_for_scratch() else Scratch.IF_NEEDED
    )
    stack.callback(service.close)
    bridge = Bridge(service)
    stack.callback(bridge.close)
    if service.home_problem:
        restart.HomeWatch(bridge)
    controller = WindowController(bridge)
    instance.show_requested.connect(controller.open_at)
    if not background:
        controller.open_at(path)
    if service.settings_recovery:
        show_problem(controller.window, service.settings_recovery)
    tray = Tray(bridge)
    tray.open_requested.connect(controller.open)
    tray.restore_requested.connect(lambda plan_id: controller.open(plan_id, Page.FOLDERS))
    tray.notice_followed.connect(controller.follow_notice)
    tray.quit_requested.connect(controller.quit)
    service.notifier.start(notice_text, tray.act)
    stack.callback(service.notifier.stop)
    service.scheduler.start()
    stack.callback(service.scheduler.stop)
    QApplication.exec()
    # Stopping the jobs takes a moment, during which the window would look frozen.
    for widget in QApplication.topLevelWidgets():
        widget.hide()
    tray.close()
    instance.stop_listening()
    QApplication.processEvents()


def _unhook_imports() -> None:
    """PySide reads and keeps the source of each module imported after it: 18 MiB, for nothing.

    It does so to support `from __feature__ import`, which we never use.
    """
    builtins.__import__ = vars(builtins).get("__orig_import__", builtins.__import__)
    linecache.clearcache()


def _make_application() -> QApplication:
    application = QApplication(["haypile"])
    collect_only_on_this_thread()
    application.setApplicationName("haypile")
    application.setApplicationDisplayName("Haypile")
    application.setDesktopFileName("haypile")
    application.setWindowIcon(icon("haypile"))
    application.setQuitOnLastWindowClosed(False)
    qt_words = QTranslator(application)
    folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if qt_words.load(QLocale(), "qtbase", "_", folder):
        application.installTranslator(qt_words)
    return application


@contextmanager
def _quitting_on_signals() -> Iterator[None]:
    """Python handles a signal only when it runs, so have the signal wake Qt's loop."""
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(64))
        signal.set_wakeup_fd(writer.fileno())
        before = {
            number: signal.signal(number, lambda *_details: QTimer.singleShot(0, QApplication.exit))
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        }
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
            signal.set_wakeup_fd(-1)
            notifier.setEnabled(False)
