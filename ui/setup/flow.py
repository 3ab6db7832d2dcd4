"""Steps that follow one another under a heading, with Back and one main button."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.errors import Problem
from app.model.server import Location
from ui.bridge import Bridge, Failed
from ui.setup.step import PlaceStep, Step
from ui.theme import Tone
from ui.widgets.buttons import Button, button, primary_button
from ui.widgets.labels import hint, title
from ui.widgets.layout import GAP, STRETCH, column, row
from ui.wording.translate import _

T = TypeVar("T")
S = TypeVar("S", bound=Step)

_WIDTH_IN_DIGITS = 70
_MOST_LINES_HIGH = 42


class Flow(QWidget):
    cancelled = Signal()

    def __init__(self, bridge: Bridge, aside: Button, can_cancel: bool = True) -> None:
        """`aside` is the other way on, left of the buttons."""
        super().__init__()
        self._bridge = bridge
        self._service = bridge.service
        self._can_cancel = can_cancel
        self._trail: list[Step] = []
        self._kept: list[Step] = []
        """Steps that remember their answers when the user goes back past them."""
        self.busy = False
        self._counter = hint()
        self.heading = title()
        self.message = hint()
        self._steps = QStackedWidget()
        self._aside = aside
        self._back = button("", self._go_back)
        self._next = primary_button("", self._submit)
        self._foot = column(self.message, row(aside, STRETCH, self._back, self._next), spacing=GAP)
        sheet = QWidget()
        sheet.setLayout(
            column(
                self._counter, self.heading, self._steps, self._foot, spacing=GAP, grow=self._steps
            )
        )
        sheet.setFixedWidth(max(540, self.fontMetrics().horizontalAdvance("0") * _WIDTH_IN_DIGITS))
        sheet.setMaximumHeight(self.fontMetrics().height() * _MOST_LINES_HIGH)
        self._margins = row(STRETCH, sheet, STRETCH)
        self._margins.setContentsMargins(20, 18, 20, 18)
        self.setLayout(self._margins)
        QShortcut(QKeySequence(Qt.Key.Key_Escape), self).activated.connect(self._go_back)

    @property
    def step(self) -> Step:
        return self._trail[-1]

    @property
    def _chosen(self) -> PlaceStep:
        return next(step for step in reversed(self._trail) if isinstance(step, PlaceStep))

    def _go_on(self, step: Step) -> None:
        """From a step that is complete."""
        raise NotImplementedError

    def _adopt(self, step: S) -> S:
        step.changed.connect(self._show)
        step.submitted.connect(self._submit)
        self._steps.addWidget(step)
        return step

    def _go_to(self, step: Step) -> None:
        self._trail.append(step)
        self._arrive()

    def _go_back(self) -> None:
        if self.busy:
            return
        if len(self._trail) == 1:
            if self._can_cancel:
                self.cancelled.emit()
            return
        left = self._trail.pop()
        if left not in self._kept:
            self._steps.removeWidget(left)
            left.deleteLater()
        self._arrive()

    def _arrive(self) -> None:
        self._steps.setCurrentWidget(self.step)
        self.message.say("")
        self._show()
        self._focus()

    def _focus(self) -> None:
        (self.step if self.step.focusProxy() else self._next).setFocus()

    def _show(self) -> None:
        if not self._trail:
            return
        first = len(self._trail) == 1
        self.heading.setText(self.step.heading)
        self._back.setText(_("Cancel") if first else _("Back"))
        self._back.setVisible(self._can_cancel or not first)
        self._next.setText(self.step.verb)
        self._next.setEnabled(self.step.ready and not self.busy)
        for part in (self._steps, self._aside, self._back):
            part.setEnabled(not self.busy)
        self._show_position()

    def _show_position(self) -> None:
        """The line above the heading, and whether the other way on is offered."""
        raise NotImplementedError

    def _submit(self) -> None:
        step = self.step
        if self.busy or not step.ready:
            return
        if isinstance(step, PlaceStep) and step.location is None:
            step.look_then_submit()
        else:
            self._go_on(step)

    def _work(
        self,
        doing: str,
        work: Callable[[Location], T],
        done: Callable[[T], object],
        failed: Failed,
    ) -> None:
        location = self._chosen.location
        if location is None:
            self.message.say(
                _("The drive was unplugged. Plug it in, and go back to choose it."), Tone.BAD
            )
            return

        def fail(problem: Problem) -> None:
            self.busy = False
            self._arrive()
            failed(problem)

        self.busy = True
        self.message.say(doing, Tone.TEXT)
        self._show()
        self._bridge.call(self, partial(work, location), done, fail)
