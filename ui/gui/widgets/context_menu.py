"""The menu that a right click, or the Menu key, opens."""

import os
from collections.abc import Callable, Sequence

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QMenu, QWidget

from ui.gui.widgets.buttons import Action

Entries = Sequence[tuple[str, Action]]


def offer_menu(widget: QWidget, entries: Callable[[], Entries]) -> None:
    """`entries` is asked each time. With none, no menu opens."""

    def open_at(point: QPoint) -> None:
        if offered := entries():
            menu = QMenu(widget)
            menu.aboutToHide.connect(menu.deleteLater)
            for text, action in offered:
                menu.addAction(text).triggered.connect(lambda _checked=False, act=action: act())
            area = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
            menu.popup(area.mapToGlobal(point))

    widget.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    widget.customContextMenuRequested.connect(open_at)


def copy_lines(lines: Sequence[bytes | str]) -> None:
    texts = (os.fsencode(line).decode(errors="replace") for line in lines)
    QApplication.clipboard().setText("\n".join(texts))
