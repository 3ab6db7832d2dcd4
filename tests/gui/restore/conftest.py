import pytest

from tests.gui.restore.user import User
from ui.gui.window import MainWindow


@pytest.fixture
def sit_down(bridge):
    """Opens the window on the overview, and then goes to the restore page."""

    def open_window():
        user = User(MainWindow(bridge))
        user.open_page()
        return user

    return open_window
