"""Every window test runs off screen, in the real theme, against the real service."""

import pytest
from PySide6.QtCore import QEvent

from tests.gui.user import User
from ui.gui.bridge import Bridge
from ui.gui.theme import Theme


def pytest_itemcollected(item):
    # The off-screen platform warns of what a window manager would do.
    item.add_marker(pytest.mark.qt_log_ignore("This plugin does not support", extend=True))


@pytest.fixture(scope="session", autouse=True)
def theme(qapp):
    return Theme(qapp)


@pytest.fixture
def bridge(qapp, qtbot, service, theme):
    made = Bridge(service)
    yield made
    made.close()
    for widget in qapp.topLevelWidgets():
        if widget is not theme:
            widget.hide()
            widget.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def user(bridge):
    return User(bridge)
