"""Set-up: where, what, password. Nothing is written before its last button."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.errors import Problem, Reason
from app.model.plan import PasswordHome, Plan, Role
from ui.bridge import Bridge
from ui.setup.password import KnownPasswordStep, NewPasswordStep
from ui.setup.step import Step
from ui.setup.what import WhatStep
from ui.setup.where import WhereStep
from ui.theme import Tone
from ui.widgets.buttons import button, link_button, primary_button
from ui.widgets.dialogs import show_problem
from ui.widgets.labels import hint, title
from ui.widgets.layout import GAP, STRETCH, column, row
from ui.widgets.password import KEYRING_REASONS, choose_password_home
from ui.wording.translate import _

_WIDTH_IN_DIGITS = 70
_MOST_LINES_HIGH = 42
_PASSWORD_REFUSED = (Reason.PASSWORD_NEEDED, Reason.PASSWORD_WRONG, Reason.PASSWORD_COMMAND_FAILED)


class Wizard(QWidget):
    finished = Signal(object)
    """With the plan to show."""
    cancelled = Signal()

    def __init__(self, bridge: Bridge, taken_names: Collection[str]) -> None:
        super().__init__()
        self._bridge = bridge
        self._service = bridge.service
        self._first_run = not taken_names
        self._restoring = False
        self._trail: list[Step] = []
        self.busy = False
        self._counter = hint()
        self.heading = title()
        self.message = hint()
        self._steps = QStackedWidget()
        self._existing = link_button(_("I already have a backup"), self._ask_for_backup)
        self._back = button("", self._go_back)
        self._next = primary_button("", self._submit)
        footer = row(self._existing, STRETCH, self._back, self._next)
        sheet = QWidget()
        sheet.setLayout(
            column(
                self._counter,
                self.heading,
                self._steps,
                self.message,
                footer,
                spacing=GAP,
                grow=self._steps,
            )
        )
        sheet.setFixedWidth(max(540, self.fontMetrics().horizontalAdvance("0") * _WIDTH_IN_DIGITS))
        sheet.setMaximumHeight(self.fontMetrics().height() * _MOST_LINES_HIGH)
        layout = row(STRETCH, sheet, STRETCH)
        layout.setContentsMargins(20, 32, 20, 24)
        self.setLayout(layout)
        QShortcut(QKeySequence(Qt.Key.Key_Escape), self).activated.connect(self._go_back)

        self.what = WhatStep(bridge, taken_names)
        self.where = WhereStep(bridge, self.what.sources, restoring=False)
        self.where.back_up_anyway.connect(self._ask_what)
        self.what.surveyor.changed.connect(self._pass_on_sources)
        self._adopt(self.what)
        self._go_to(self._adopt(self.where))

    @property
    def step(self) -> Step:
        return self._trail[-1]

    @property
    def is_unasked_and_untouched(self) -> bool:
        return (
            self._first_run and self.step is self.where and not self.where.touched and not self.busy
        )

    def showEvent(self, event: QShowEvent) -> None:
        self.what.surveyor.measure(self.what.settings.selection)
        self._focus()

    def hideEvent(self, event: QHideEvent) -> None:
        self.what.surveyor.stop()

    def _pass_on_sources(self) -> None:
        self.where.sources = self.what.sources
        self.where.set_needed(self.what.needed)

    def _adopt(self, step: Step) -> Step:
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
        if self.step is self.where:
            if not self._first_run:
                self.cancelled.emit()
            return
        left = self._trail.pop()
        if left is not self.what:
            self._steps.removeWidget(left)
            left.deleteLater()
        self._restoring = self._restoring and self.step is not self.where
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
        first = self.step is self.where
        counter = _("Restore from a backup") if self._restoring else _("Step {number} of 3")
        self._counter.setText(counter.format(number=len(self._trail)))
        self.heading.setText(self.step.heading)
        self._existing.setVisible(first)
        self._back.setText(_("Cancel") if first else _("Back"))
        self._back.setVisible(not (first and self._first_run))
        self._next.setText(self.step.verb)
        self._next.setEnabled(self.step.ready and not self.busy)
        for part in (self._steps, self._existing, self._back):
            part.setEnabled(not self.busy)

    def _submit(self) -> None:
        step = self.step
        if self.busy or not step.ready:
            return
        if isinstance(step, WhereStep):
            if step.folder is None:
                step.look_then_submit()
            elif step.holds_backups:
                self._connect(None, PasswordHome.KEYRING)
            else:
                self._ask_what()
        elif isinstance(step, NewPasswordStep | KnownPasswordStep):
            (self._connect if self._restoring else self._create)(
                step.password, PasswordHome.KEYRING
            )
        else:
            place = self.where.place
            if place and place.repository_id:
                self._go_to(self._adopt(KnownPasswordStep(False, place.encrypted)))
            else:
                self._go_to(self._adopt(NewPasswordStep()))

    def _ask_for_backup(self) -> None:
        self._restoring = True
        self._go_to(self._adopt(WhereStep(self._bridge, (), restoring=True)))

    def _ask_what(self) -> None:
        self.what.set_folder(self._folder() or b"")
        self._go_to(self.what)

    def _folder(self) -> bytes | None:
        """None once its drive has been unplugged."""
        return next(step for step in reversed(self._trail) if isinstance(step, WhereStep)).folder

    def _create(self, password: str | None, home: PasswordHome) -> None:
        service, settings = self._service, self.what.settings

        def create(folder: bytes) -> Plan:
            plan = service.plans.create(settings, [folder], password, home, password is not None)
            service.backups.start(plan)
            return plan

        self._work(_("Preparing the destination…"), create, partial(self._create, password))

    def _connect(self, password: str | None, home: PasswordHome) -> None:
        service = self._service

        def connect(folder: bytes) -> Plan:
            plans = service.plans.connect(folder, password, home)
            for plan in plans:
                for destination in plan.destinations:
                    service.browse.refresh(plan, destination.repository_id)
            return plans[0]

        self._work(_("Opening the backup…"), connect, partial(self._connect, password))

    def _work(
        self, doing: str, work: Callable[[bytes], Plan], retry: Callable[[PasswordHome], None]
    ) -> None:
        folder = self._folder()
        if folder is None:
            self.message.say(
                _("The drive was unplugged. Plug it in, and go back to choose it."), Tone.BAD
            )
            return
        self.busy = True
        self.message.say(doing, Tone.TEXT)
        self._show()
        self._bridge.call(self, partial(work, folder), self._succeed, partial(self._fail, retry))

    def _succeed(self, plan: Plan) -> None:
        if plan.role is Role.ACTIVE:
            self._bridge.save(self.window(), self._service.preferences.enable_start_at_login)
        self.finished.emit(plan)

    def _fail(self, retry: Callable[[PasswordHome], None], problem: Problem) -> None:
        self.busy = False
        self._arrive()
        asking_where = isinstance(self.step, WhereStep)
        if asking_where and problem.reason in (*_PASSWORD_REFUSED, *KEYRING_REASONS):
            self._restoring = True
            self._go_to(self._adopt(KnownPasswordStep(restoring=True)))
        elif problem.reason in KEYRING_REASONS:
            choose_password_home(self, self._bridge, problem.reason, retry)
        elif isinstance(self.step, KnownPasswordStep) and problem.reason in _PASSWORD_REFUSED:
            self.step.refuse()
        else:
            show_problem(self, problem)
