"""Steps that follow one another under a heading, with Back and one main button."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import Problem, Reason
from app.domain.keys import KEYRING_REASONS
from app.domain.location import Address, Cloud, Server
from app.domain.plan import Plan
from ui.gui.bridge import Bridge, Done
from ui.gui.dialogs.password import choose_password_storage
from ui.gui.dialogs.steps.nas import NasStep
from ui.gui.dialogs.steps.password import KnownPasswordStep, password_step_for
from ui.gui.dialogs.steps.step import AddressStep, Goal, Step
from ui.gui.dialogs.steps.where import WhereStep
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button, primary_button
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import hint, title
from ui.gui.widgets.layout import GAP, STRETCH, column, panel, row
from ui.text.translate import _

if TYPE_CHECKING:
    from ui.gui.dialogs.steps.cloud import CloudStep

T = TypeVar("T")
S = TypeVar("S", bound=Step)
ExportKeyAction = Callable[..., None]
"""It is `fixes.export_key`, which cannot be imported here without a cycle."""

_WIDTH_IN_DIGITS = 70
_MOST_LINES_HIGH = 40
_DIALOG_LINES_HIGH = 38


class Flow(QWidget):
    finished = Signal(object)
    """With the plan to show."""
    cancelled = Signal()

    def __init__(
        self,
        bridge: Bridge,
        export_key: ExportKeyAction,
        other_ways: QWidget | None = None,
        can_cancel: bool = True,
    ):
        """`other_ways` are alternatives to the first step, shown left of the buttons."""
        super().__init__()
        self._bridge = bridge
        self._service = bridge.service
        self._export_key = export_key
        self._can_cancel = can_cancel
        self._visited: list[Step] = []
        self._kept: list[Step] = []
        """Steps that remember their answers when the user goes back past them."""
        self.busy = False
        self._caption_label = hint()
        self.heading = title()
        self.message = hint()
        self._steps = QStackedWidget()
        self._other_ways = other_ways or QWidget()
        self._back = button("", self._go_back)
        self._next = primary_button("", self._submit)
        self._titles = panel(column(self._caption_label, self.heading, spacing=GAP))
        self._header = column(self._titles)
        footer = column(self.message, row(self._other_ways, STRETCH, self._back, self._next))
        parts = (self._header, self._steps, footer)
        sheet = panel(column(*parts, spacing=GAP, grow=self._steps))
        sheet.setFixedWidth(max(540, self.fontMetrics().horizontalAdvance("0") * _WIDTH_IN_DIGITS))
        sheet.setMaximumHeight(self.fontMetrics().height() * _MOST_LINES_HIGH)
        self._margins = row(STRETCH, sheet, STRETCH)
        self._margins.setContentsMargins(20, 18, 20, 18)
        self.setLayout(self._margins)
        QShortcut(QKeySequence(Qt.Key.Key_Escape), self).activated.connect(self._go_back)

    @property
    def step(self) -> Step:
        return self._visited[-1]

    @property
    def _chosen(self) -> AddressStep:
        return next(step for step in reversed(self._visited) if isinstance(step, AddressStep))

    def showEvent(self, event: QShowEvent) -> None:
        self._focus()

    def _go_on(self, step: Step) -> None:
        """Goes on from a step that is complete."""
        raise NotImplementedError

    def _caption(self) -> str:
        """The line above the heading."""
        raise NotImplementedError

    def _ask_password(self) -> None:
        self._go_to(self._add_step(password_step_for(self._chosen.inspection)))

    def _ask_server(self, goal: Goal, known: Server | None = None) -> None:
        from ui.gui.dialogs.steps.server import ServerStep

        self._go_to(self._add_step(ServerStep(self._bridge, goal, known)))

    def _ask_nas(self, goal: Goal) -> None:
        step = NasStep()
        step.server_wanted.connect(partial(self._ask_server, goal))
        step.form_wanted.connect(lambda form: self._ask_cloud(goal).form.fields.choose(form))
        self._go_to(self._add_step(step))

    def _ask_cloud(self, goal: Goal, known: Cloud | None = None) -> "CloudStep":
        from ui.gui.dialogs.steps.cloud import CloudStep

        self._go_to(step := self._add_step(CloudStep(self._bridge, goal, known)))
        return step

    def _add_step(self, step: S) -> S:
        if isinstance(step, WhereStep):
            step.nas_wanted.connect(partial(self._ask_nas, step.goal))
            step.cloud_wanted.connect(partial(self._ask_cloud, step.goal))
        step.changed.connect(self._show)
        step.submitted.connect(partial(self._submit_if_current, step))
        self._steps.addWidget(step)
        return step

    def _go_to(self, step: Step) -> None:
        self._visited.append(step)
        self._show_step()

    def _go_back(self) -> None:
        if self.busy:
            return
        if len(self._visited) == 1:
            if self._can_cancel:
                self.cancelled.emit()
            return
        left = self._visited.pop()
        if left not in self._kept:
            self._steps.removeWidget(left)
            left.deleteLater()
        self._show_step()

    def _show_step(self) -> None:
        for step in self._visited:
            step.is_passed = step is not self.step
        self._steps.setCurrentWidget(self.step)
        self.message.say("")
        self._show()
        self._focus()

    def _focus(self) -> None:
        (self.step if self.step.focusProxy() else self._next).setFocus()

    def _show(self) -> None:
        if not self._visited:
            return
        first = len(self._visited) == 1
        self.heading.setText(self.step.heading)
        self._back.setText(_("Cancel") if first else _("Back"))
        self._back.setVisible(self._can_cancel or not first)
        self._next.setText(self.step.button_text)
        self._next.setVisible(bool(self.step.button_text))
        self._next.setEnabled(self.step.ready and not self.busy)
        for part in (self._steps, self._other_ways, self._back):
            part.setEnabled(not self.busy)
        self._other_ways.setVisible(first)
        self._caption_label.setText(self._caption())

    def _submit_if_current(self, step: Step) -> None:
        """A slow drive may answer after the user has gone elsewhere."""
        if step is self.step:
            self._submit()

    def _submit(self) -> None:
        step = self.step
        if self.busy or not step.ready:
            return
        if isinstance(step, AddressStep) and step.address is None:
            step.inspect_then_submit()
        else:
            self._go_on(step)

    def _run(
        self,
        doing: str,
        work: Callable[[Address], T],
        done: Done[T],
        failed: Callable[[Problem], object],
    ) -> None:
        address = self._chosen.address
        if address is None:
            self.message.say(
                _("The drive was unplugged. Plug it in, and go back to choose it."), Tone.BAD
            )
            return

        def fail(problem: Problem) -> None:
            self.busy = False
            self._show_step()
            failed(problem)

        self.busy = True
        self.message.say(doing, Tone.TEXT)
        self._show()
        self._bridge.call(self, partial(work, address), done, fail)

    def _fail(self, retry: Callable[[PasswordStorage], None], problem: Problem) -> None:
        step, reason = self.step, problem.reason
        is_refused = reason.needs_password or reason is Reason.PASSWORD_COMMAND_FAILED
        address, found = self._chosen.address, self._chosen.inspection
        has_login = isinstance(address, Cloud) and address.needs_secret
        # Backups without a password need the keyring only for a cloud's login.
        is_plain = found is not None and found.repository_id and not found.encrypted
        may_help = is_refused or (reason in KEYRING_REASONS and not is_plain)
        if isinstance(step, AddressStep) and may_help:
            self._ask_password()
        elif reason in KEYRING_REASONS:
            choose_password_storage(self, self._bridge, reason, retry, has_login)
        elif isinstance(step, KnownPasswordStep) and is_refused:
            step.refuse()
        else:
            show_problem(self, problem)

    def _finish(self, plan: Plan, protect: Destination | None = None) -> None:
        """Append-only mode does not protect the key, so insist on a copy of `protect`'s key."""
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
        height = min(self.fontMetrics().height() * _DIALOG_LINES_HIGH, parent.window().height())
        self.resize(self.sizeHint().width(), height)
        flow.cancelled.connect(self.reject)
        flow.finished.connect(self.accept)

    def reject(self) -> None:
        """Stays open while it works, or the result would be lost."""
        if not self.flow.busy:
            super().reject()
