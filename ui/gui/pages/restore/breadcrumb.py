"""The folder in view, with a button for each folder above it."""

from collections.abc import Iterator, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLayout, QWidget

from app.domain.paths import is_within, split
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import icon_button, link_button
from ui.gui.widgets.labels import ElidedLabel, Label, plain_tooltip, without_mnemonics
from ui.gui.widgets.layout import clear, row
from ui.text import formats
from ui.text.translate import _

_LONGEST_NAME = 130
_SEPARATOR = 22


def folder_name(folder: bytes) -> str:
    if folder == b"/":
        return _("Computer")
    return _("Home") if formats.path(folder) == "~" else formats.name(split(folder)[1])


class Breadcrumb(QWidget):
    """Starts at the top of the backup, and hides the outer folders when it is too narrow."""

    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._top = self._folder = b"/"
        self._sources: Sequence[bytes] = ()
        self._shown: list[bytes] = []
        self.up = icon_button("arrow-up", _("Folder above (Backspace)"), self.go_up)
        self.current = ElidedLabel(bold=True)
        self._crumbs = row(spacing=2)
        layout = row(self.up, self._crumbs, self.current, spacing=4, grow=self.current)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)

    def show_folder(self, top: bytes, folder: bytes, sources: Sequence[bytes] = ()) -> None:
        self._sources = sources
        self._top, self._folder = top if is_within(folder, top) else b"/", folder
        self.current.setText(folder_name(folder))
        self.up.setEnabled(folder != self._top)
        self._fit()

    def go_up(self) -> None:
        if self._folder != self._top:
            self.opened.emit(self.above(self._folder))

    def above(self, folder: bytes) -> bytes:
        """From a source the way leads straight to the top, which lists the sources."""
        is_source = folder in self._sources and is_within(folder, self._top)
        return self._top if is_source else split(folder)[0]

    def _way_up(self) -> Iterator[bytes]:
        folder = self._folder
        while folder != self._top:
            folder = self.above(folder)
            yield folder

    def minimumSizeHint(self) -> QSize:
        return QSize(80, self.up.sizeHint().height())

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        room = self.width() - self.up.sizeHint().width() - self.current.sizeHint().width() - 8
        fitting: list[bytes] = []
        for folder in self._way_up():
            room -= self.fontMetrics().horizontalAdvance(self._short(folder)) + _SEPARATOR
            if room < 0:
                break
            fitting.insert(0, folder)
        if fitting == self._shown:
            return
        self._shown = fitting
        clear(self._crumbs)
        for folder in fitting:
            text = without_mnemonics(self._short(folder))
            crumb = link_button(text, partial(self.opened.emit, folder))
            crumb.setToolTip(plain_tooltip(formats.path(folder)))
            self._crumbs.addWidget(crumb)
            self._crumbs.addWidget(Label("›", Tone.MUTED))

    def _short(self, folder: bytes) -> str:
        middle = Qt.TextElideMode.ElideMiddle
        return self.fontMetrics().elidedText(folder_name(folder), middle, _LONGEST_NAME)
