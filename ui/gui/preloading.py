"""Imports the largest pages' code while the user looks at the first one."""

from importlib import import_module

from PySide6.QtCore import QObject, QTimer

_MODULES = (
    "ui.gui.pages.restore.preview",
    "ui.gui.pages.restore.folders",
    "ui.gui.pages.restore.browser",
    "ui.gui.pages.restore.page",
    "ui.gui.pages.storage.page",
)
_MILLISECONDS_BETWEEN = 30


def preload_pages(owner: QObject) -> None:
    """In steps too short to be felt. Not on another thread: PySide makes its types on first use."""
    for step, module in enumerate(_MODULES, 1):
        QTimer.singleShot(step * _MILLISECONDS_BETWEEN, owner, lambda m=module: import_module(m))
