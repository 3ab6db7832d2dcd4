"""Panes side by side, whose edges can be moved and are remembered."""

from PySide6.QtCore import QEvent, QRectF, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QSplitter, QSplitterHandle, QWidget

from ui.gui.bridge import Bridge
from ui.gui.sizes import Sizes
from ui.gui.theme import Tone, colour
from ui.text.translate import _

_STEPS = {Qt.Key.Key_Left: -20, Qt.Key.Key_Right: 20}
_MILLISECONDS_BEFORE_SAVING = 300


class Splitter(QSplitter):
    """Each combination of visible panes has its own sizes."""

    def __init__(self, bridge: Bridge, name: str, gap: int = 10) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=gap)
        self._name = name
        self._arranged = ""
        self._sizes = Sizes.of(bridge)
        self._panes: dict[QWidget, tuple[str, int]] = {}
        self._saving = QTimer(self, singleShot=True, interval=_MILLISECONDS_BEFORE_SAVING)
        self._saving.timeout.connect(self._save)
        self._moved: dict[str, list[int]] = {}
        self.splitterMoved.connect(self._note)
        self._sizes.loaded.connect(self._arrange)

    def add(self, name: str, pane: QWidget, width: int, least: int = 220) -> None:
        """`width` is the usual one. Panes keep their proportions, unless one is `set_growing`."""
        # Its contents do not count, so that a long name does not move the edge.
        pane.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        pane.setMinimumWidth(least)
        self._panes[pane] = name, width
        self.addWidget(pane)
        self._arrange()

    def set_growing(self, pane: QWidget) -> None:
        """The others then keep their widths when the window is resized."""
        self.setStretchFactor(self.indexOf(pane), 1)

    def reset(self) -> None:
        self._moved[self._key()] = self._usual()
        self._save()
        self._arrange()

    def createHandle(self) -> QSplitterHandle:
        return _Handle(self)

    def event(self, event: QEvent) -> bool:
        # These follow when a pane is shown or hidden.
        is_due = event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show)
        if is_due and self._key() != self._arranged:
            self._arrange()
        return super().event(event)

    def hideEvent(self, event: QEvent) -> None:
        self._save()

    def _shown(self) -> list[QWidget]:
        return [pane for pane in self._panes if not pane.isHidden()]

    def _key(self) -> str:
        return f"{self._name}:{'+'.join(self._panes[pane][0] for pane in self._shown())}"

    def _usual(self) -> list[int]:
        return [self._panes[pane][1] for pane in self._shown()]

    def _arrange(self) -> None:
        self._save()
        self._arranged = self._key()
        widths = dict(zip(self._shown(), self._sizes.get(self._key(), self._usual()), strict=True))
        self.setSizes([widths.get(pane, usual) for pane, (_name, usual) in self._panes.items()])

    def _note(self) -> None:
        self._moved[self._key()] = [pane.width() for pane in self._shown()]
        self._saving.start()

    def _save(self) -> None:
        while self._moved:
            self._sizes.set(*self._moved.popitem())


class _Handle(QSplitterHandle):
    """Shows only under the pointer or with the focus. A double click resets the panes."""

    def __init__(self, splitter: Splitter) -> None:
        super().__init__(Qt.Orientation.Horizontal, splitter)
        self._splitter = splitter
        self.setAccessibleName(_("Width of the panes"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.underMouse() or self.hasFocus():
            with QPainter(self) as painter:
                line = QRectF(self.width() // 2 - 1, 0, 2, self.height())
                painter.fillRect(line, colour(Tone.ACCENT if self.hasFocus() else Tone.FAINT))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _STEPS.get(Qt.Key(event.key())):
            self.moveSplitter(self.x() + self.contentsMargins().left() + step)
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._splitter.reset()
