"""How much each day added, as bars that lead to the files behind them."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from statistics import median

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.domain.status import Growth
from ui.gui.colours import mix
from ui.gui.theme import Tone, colour
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import SMALL, Label
from ui.gui.widgets.layout import STRETCH, Card, add_to, row
from ui.text import formats
from ui.text.translate import _

# A day stands out when it added this many times the usual amount.
_UNUSUAL = 3
_TALLEST = 220


class BarChart(QWidget):
    """One bar is current: the tallest at first, then the one under the pointer or the arrows."""

    moved = Signal()
    activated = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.sizes: Sequence[int] = ()
        self.current = 0
        self.setAccessibleName(_("Added each day"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMinimumHeight(48)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def set_sizes(self, sizes: Sequence[int]) -> None:
        if sizes != self.sizes:
            self.sizes = sizes
            self.current = max(range(len(sizes)), key=lambda day: (sizes[day], day))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.sizes:
            return
        *_smaller, second, largest = sorted([0, *self.sizes])
        # A first backup is so large that it would flatten all other days, so its bar has a break.
        tallest = min(largest, second * 2 or largest) or 1
        step = self.width() / len(self.sizes)
        usual = median([size for size in self.sizes if size] or [0])
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for day, size in enumerate(self.sizes):
                ink = colour(Tone.WARNING if size > usual * _UNUSUAL else Tone.ACCENT)
                if not size:
                    ink = colour(Tone.BORDER)
                if day != self.current and size:
                    ink = mix(colour(Tone.CARD), ink, 0.45)
                if day == self.current and self.hasFocus():
                    painter.fillRect(
                        QRectF(day * step, 0, step, self.height()), colour(Tone.SELECTED)
                    )
                height = max(3, self.height() * min(size / tallest, 1))
                bar = QRectF((day + 0.1) * step, self.height() - height, step * 0.8, height)
                painter.setBrush(ink)
                painter.drawRoundedRect(bar, 2, 2)
                if size > tallest:
                    painter.fillRect(QRectF(bar.x() - 1, 10, bar.width() + 2, 4), colour(Tone.CARD))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        day = self._day_at(event)
        if self.sizes[day]:
            self._move(day)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        day = self._day_at(event)
        if event.button() is Qt.MouseButton.LeftButton and self.sizes[day]:
            self._move(day)
            self.activated.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        match event.key():
            case Qt.Key.Key_Left:
                self._move(max(self.current - 1, 0))
            case Qt.Key.Key_Right:
                self._move(min(self.current + 1, len(self.sizes) - 1))
            case Qt.Key.Key_Return | Qt.Key.Key_Enter | Qt.Key.Key_Space:
                self.activated.emit()
            case _:
                super().keyPressEvent(event)

    def _day_at(self, event: QMouseEvent) -> int:
        day = int(event.position().x() / self.width() * len(self.sizes))
        return min(max(day, 0), len(self.sizes) - 1)

    def _move(self, day: int) -> None:
        if day != self.current:
            self.current = day
            self.update()
            self.moved.emit()


class GrowthCard(Card):
    def __init__(self, show_added: Callable[[str, date], object]) -> None:
        super().__init__(_("Added each day"))
        self._show_added = show_added
        self._growth = Growth("", ())
        self._day_names: list[str] = []
        self.bars = BarChart()
        self._first, self._last, self._caption = (
            Label(tone=Tone.MUTED, scale=SMALL) for _n in range(3)
        )
        self._link = link_button(_("Show"), self._show_current)
        self._link.setFont(self._caption.font())
        self.body.setSpacing(6)
        self.body.setContentsMargins(16, 14, 16, 10)
        axis = row(self._first, STRETCH, self._caption, self._link, STRETCH, self._last, spacing=4)
        add_to(self.body, self.bars, axis, grow=self.bars)
        self.bars.moved.connect(self._describe_current)
        self.bars.activated.connect(self._show_current)

    def show_growth(self, growth: Growth, now: datetime) -> None:
        self._growth = growth
        self._day_names = [
            formats.day(datetime.combine(day, time(12)).astimezone(), now)
            for day, _size in growth.days
        ]
        self.bars.set_sizes([max(size, 0) for _day, size in growth.days])
        self.setMaximumHeight(_TALLEST if any(self.bars.sizes) else self.minimumSizeHint().height())
        self._first.setText(self._day_names[0])
        self._last.setText(self._day_names[-1])
        self._describe_current()
        self.show()

    def _describe_current(self) -> None:
        size, day = self.bars.sizes[self.bars.current], self._day_names[self.bars.current]
        if any(self.bars.sizes):
            text = _("{day}: {size} added").format(day=day, size=formats.size(size))
        else:
            text = _("Each day’s backups will appear here.")
        self._caption.setText(text)
        self.bars.setAccessibleDescription(text)
        self._link.setVisible(bool(size))

    def _show_current(self) -> None:
        day, size = self._growth.days[self.bars.current]
        if size > 0:
            self._show_added(self._growth.repository_id, day)
