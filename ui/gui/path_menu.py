"""What a context menu offers for any file or folder on this computer."""

from functools import partial

from PySide6.QtWidgets import QWidget

from ui.gui.bridge import Bridge
from ui.gui.widgets.context_menu import Entries, copy_lines
from ui.text.translate import _


def about_path(owner: QWidget, bridge: Bridge, path: bytes) -> Entries:
    show = partial(bridge.call, owner, partial(bridge.service.file_manager.show, path))
    return [(_("Show in folder"), show), (_("Copy path"), partial(copy_lines, [path]))]
