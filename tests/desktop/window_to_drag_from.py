"""Shows Recently deleted in a real window, and prints where its first row is and how a drag goes.

Mounting waits for a line on the standard input, as it would for a slow server. The end of that
input ends the program.
"""

import sys
import threading
from contextlib import closing

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QApplication

from app.service import Service
from tests.gui.user import User
from ui.gui.application import _make_application
from ui.gui.bridge import Bridge


def say(*words):
    print(*words, flush=True)


def follow_input(bridge):
    with bridge.service.mounts._guard:
        sys.stdin.readline()
    sys.stdin.read()
    bridge.post(QApplication.exit)


def report(table, seen):
    if not (drag := table.findChild(QDrag)):
        return
    if not seen:
        seen.append(drag)
        drag.actionChanged.connect(lambda to: to == Qt.DropAction.CopyAction and say("accepted"))
        say("dragging")
    if QApplication.mouseButtons() == Qt.MouseButton.NoButton:
        say("held")


if __name__ == "__main__":
    application = _make_application()
    with closing(Service(interactive=False)) as service:
        user = User(Bridge(service))
        user.launch().setGeometry(0, 30, 900, 580)
        user.open_page("Recently deleted")
        user.wait(lambda: user.browser.pane.rows.total)
        user.settle()
        threading.Thread(target=follow_input, args=[user.bridge], daemon=True).start()
        timer, seen = QTimer(interval=50), []
        timer.timeout.connect(lambda: report(user.table, seen))
        timer.start()
        row = user.table.visualRect(user.table.model().index(0, 0))
        say("row", *user.table.viewport().mapToGlobal(row.center()).toTuple())
        application.exec()
        user.bridge.close()
