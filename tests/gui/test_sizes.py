import json

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.desktop.folders import Folders
from tests.gui.user import LEFT, User
from ui.gui.bridge import Bridge


@pytest.fixture
def next_start(user, service):
    """Closes the window, and opens another that knows only what was stored."""

    def start():
        user.window.hide()
        user.settle()
        later = User(bridge)
        later.launch(size=None)
        later.wait(later.window.sidebar.isVisible)
        return later

    bridge = Bridge(service)
    yield start
    bridge.close()


def edge_after(pane):
    splitter = pane.parentWidget()
    return splitter.handle(splitter.indexOf(pane) + 1)


def drag(handle, pixels):
    start = handle.rect().center()
    QTest.mousePress(handle, LEFT, pos=start)
    QTest.mouseMove(handle, start + QPoint(pixels, 0))
    QTest.mouseRelease(handle, LEFT, pos=start)


def test_the_window_and_its_panes_open_as_they_were_left(user, plan, back_up, next_start):
    back_up(plan)
    user.launch_on_restore_page()
    user.window.resize(900, 700)
    sidebar, versions = user.window.sidebar, user.browser.versions
    QTest.keyClick(edge_after(sidebar), Qt.Key.Key_Left)
    assert sidebar.width() == sidebar.usual_width - 20
    usual = versions.width()
    drag(versions.parentWidget().handle(1), -60)
    assert versions.width() == usual + 60
    user.open_page("Changes")
    later = next_start()
    later.open_restore_page()
    assert later.window.size().toTuple() == (900, 700)
    assert later.window.sidebar.width() == sidebar.usual_width - 20
    assert later.browser.versions.width() == usual + 60
    QTest.mouseDClick(edge_after(later.window.sidebar), LEFT)
    assert later.window.sidebar.width() == sidebar.usual_width


def test_a_maximised_window_opens_maximised(user, plan, next_start):
    user.launch().showMaximized()
    assert next_start().window.isMaximized()


def stored(sizes, version=1):
    return json.dumps({"haypile-window": version, "sizes": sizes}).encode()


@pytest.mark.parametrize(
    "content",
    [
        b"\xff{",
        stored({"window": [900, 600, 1]}, version=2),
        stored({"window": [2**40, "tall", 1], "window:sidebar+page": [5]}),
        stored({"window": [5000, 3000, 0], "window:sidebar+page": [0, 0]}),
        stored({"window": [1, 1, 0], "window:sidebar+page": [9000, 1]}),
    ],
)
def test_damaged_sizes_and_those_of_a_larger_screen_do_no_harm(qapp, user, plan, content):
    path = Folders.from_environment().state / "window.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    window = user.launch(size=None)
    user.wait(window.sidebar.isVisible)
    assert not window.isMaximized()
    assert window.width() == 900  # The screen of the tests is narrower still.
    assert 580 <= window.height() <= qapp.primaryScreen().availableSize().height()
    assert 150 <= window.sidebar.width() <= 220
