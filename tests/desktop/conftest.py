"""Each test gets a desktop of its own, and starts the parts that it needs."""

import os

import pytest

from tests.support.desktop_drives import INSIDE
from tests.support.desktop_notifications import Dunst

# test_drives.py runs these, in a namespace that hides the machine's disks.
collect_ignore = [] if os.environ.get(INSIDE) else ["with_udisks"]


@pytest.fixture
def session_bus(desktop):
    return desktop.start_bus("SESSION")


@pytest.fixture
def system_bus(desktop):
    return desktop.start_bus("SYSTEM")


@pytest.fixture
def screen(desktop):
    desktop.start_screen()


@pytest.fixture
def dunst(desktop, session_bus, screen):
    return Dunst(desktop)
