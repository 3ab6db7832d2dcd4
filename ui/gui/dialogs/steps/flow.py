"""Steps that follow one another under a heading, with Back and one main button."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import Problem, Reason
from app.domain.location import Address, Server
from app.domain.plan import Plan
from ui.gui.bridge import Bridge, Done
from ui.gui.dialogs.password import KEYRING_REASONS, choose_password_home
from ui.gui.dialogs.steps.password import KnownPasswordStep, step_for
from ui.gui.dialogs.steps.step import Aim, PlaceStep, Step
from ui.gui.dialogs.steps.where import WhereStep
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Button, button, primary_button
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import hint, title
from ui.gui.widgets.layout import GAP, STRETCH, column, panel, row
from ui.text.translate import _

T = TypeVar("T")
S = TypeVar("S", bound=Step)
ExportKeyAction = Callable[..., None]
"""It is `fixes.export_key`, which cannot be imported here without a cycle."""

_WIDTH_IN_DIGITS = 70
_MOST_LINES_HIGH = 42
_DIALOG_LINES_HIGH = 32


class Flow(QWidget):
    finished = Signal(object)
    """With the plan to show."""
    cancelled = Signal()

    def __init__(
        self,
        bridge: Bridge,
        export_key: ExportKeyAction,
        aside: Button | None = None,
        can_cancel: bool = True,
    ):
        """`aside` is the first step's other way on, left of the buttons."""
        super().__init__()
        self._bridge = bridge
        self._service = bridge.service
        self._export_key = export_key
        self._can_cancel = can_cancel
        self._trail: list[Step] = []
        self._kept: list[Step] = []
        """Steps that remember their answers when the user goes back past them."""
        self.busy = False
        self._counter = hint()
        self.heading = title()
        self.message = hint()
        self._steps = QStackedWidget()
        self._aside = aside or QWidget()
        self._back = button("", self._go_back)
        self._next = primary_button("", self._submit)
        self._foot = column(self.message, row(self._aside, STRETCH, self._back, self._next))
        sheet = panel(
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

    def _position(self) -> str:
        """The line above the heading."""
        raise NotImplementedError

    def _ask_password(self) -> None:
        self._go_to(self._adopt(step_for(self._chosen.place)))

    def _ask_server(self, aim: Aim, known: Server | None = None) -> None:
        from ui.gui.dialogs.steps.server import ServerStep

        self._go_to(self._adopt(ServerStep(self._bridge, aim, known)))

    def _adopt(self, step: S) -> S:
        if isinstance(step, WhereStep):
            step.server_wanted.connect(partial(self._ask_server, step.aim))
        step.changed.connect(self._show)
        step.submitted.connect(partial(self._submit_if_current, step))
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
        for step in self._trail:
            step.is_behind = step is not self.step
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
        self._aside.setVisible(first)
        self._counter.setText(self._position())

    def _submit_if_current(self, step: Step) -> None:
        """A slow drive may answer after the user has gone elsewhere."""
        if step is self.step:
            self._submit()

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
        work: Callable[[Address], T],
        done: Done[T],
        failed: Callable[[Problem], object],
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

    def _fail(self, retry: Callable[[PasswordStorage], None], problem: Problem) -> None:
        step, reason = self.step, problem.reason
        is_refused = reason.needs_password or reason is Reason.PASSWORD_COMMAND_FAILED
        if isinstance(step, PlaceStep) and (is_refused or reason in KEYRING_REASONS):
            self._ask_password()
        elif reason in KEYRING_REASONS:
            choose_password_home(self, self._bridge, reason, retry)
        elif isinstance(step, KnownPasswordStep) and is_refused:
            step.refuse()
        else:
            show_problem(self, problem)

    def _finish(self, plan: Plan, protect: Destination | None = None) -> None:
        """A server that is append-only keeps everything but the key, so that must be saved."""
        window = self.window().parentWidget() or self.window()
        self.finished.emit(plan)
        if protect and protect.encrypted and protect.location.append_only:
            self._export_key(window, self._bridge, plan, protect.repository_id, insist=True)


class FlowDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, flow: Flow) -> None:
        super().__init__(parent.window())
        self.flow = flow
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.setLayout(column(flow))
        self.resize(self.sizeHint().width(), self.fontMetrics().height() * _DIALOG_LINES_HIGH)
        flow.cancelled.connect(self.reject)
        flow.finished.connect(self.accept)

    def reject(self) -> None:
        """Not while it works: nobody would hear how that ended."""
        if not self.flow.busy:
            super().reject()
