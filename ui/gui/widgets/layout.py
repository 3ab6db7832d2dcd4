"""Rows, columns, cards and scrolling pages."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from ui.gui.widgets.labels import Label, heading

GAP = 12
STRETCH = None

Part = QWidget | QLayout | None
L = TypeVar("L", bound=QBoxLayout)


def row(*parts: Part, spacing: int = 8, grow: Part = None) -> QHBoxLayout:
    """`STRETCH` among the parts is empty space that grows; `grow` names a part that does."""
    return _filled(QHBoxLayout(), parts, spacing, grow)


def column(*parts: Part, spacing: int = 8, grow: Part = None) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, grow)


def _filled(layout: L, parts: tuple[Part, ...], spacing: int, grow: Part) -> L:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    add_to(layout, *parts, grow=grow)
    return layout


def panel(layout: QLayout) -> QWidget:
    """Wraps a layout, so that it can be hidden, disabled or stacked as one."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def add_to(layout: QBoxLayout, *parts: Part, grow: Part = None) -> None:
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QWidget):
            layout.addWidget(part, int(part is grow))
        else:
            layout.addLayout(part, int(part is grow))


def form(*rows: tuple[str, QLayout]) -> QGridLayout:
    """Unlike Qt's own, it puts each label at the height of its field's text."""
    grid = QGridLayout()
    grid.setColumnStretch(1, 1)
    for line, (label, field) in enumerate(rows):
        grid.addWidget(Label(label), line, 0)
        grid.addLayout(field, line, 1)
    return grid


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)


def tab_as_laid_out(layout: QLayout) -> None:
    """Sets the tab order from the layout. Qt's default is the order of creation."""
    for one, following in pairwise(_controls(layout)):
        QWidget.setTabOrder(one, following)


def _controls(layout: QLayout) -> Iterator[QWidget]:
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        if widget := item.widget():
            yield from _controls_of(widget)
        elif inner := item.layout():
            yield from _controls(inner)


def _controls_of(widget: QWidget) -> Iterator[QWidget]:
    if widget.focusPolicy() != Qt.FocusPolicy.NoFocus:
        yield widget
    elif isinstance(widget, QSplitter):
        for index in range(widget.count()):
            for part in filter(None, (widget.handle(index), widget.widget(index))):
                yield from _controls_of(part)
    elif inner := widget.layout():
        yield from _controls(inner)


def divider() -> QFrame:
    line = QFrame()
    line.setProperty("variant", "rule")
    return line


class Card(QFrame):
    """Put its content in `body`."""

    def __init__(self, title: str = "") -> None:
        super().__init__()
        self.setProperty("variant", "card")
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(16, 14, 16, 14)
        self.body.setSpacing(10)
        if title:
            self.setAccessibleName(title)
            self.body.addWidget(heading(title))


class ScrollingColumn(QScrollArea):
    """A column, `body`, that scrolls when the window is too low for it."""

    def __init__(self) -> None:
        super().__init__()
        content = QWidget()
        content.setObjectName("scrolled")
        self.body = column(spacing=GAP)
        content.setLayout(self.body)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().rangeChanged.connect(self._keep_off_the_bar)

    def _keep_off_the_bar(self, _least: int, most: int) -> None:
        self.setViewportMargins(0, 0, 4 if most else 0, 0)
