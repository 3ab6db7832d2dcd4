"""What the steps for a server and for a cloud share: a form whose connection is tested."""

from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QSpinBox, QWidget

from app.domain.connection import CERTIFICATE, ConnectionReport, ConnectionStep, HostKey
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.location import Inspection, Remote
from ui.gui.bridge import Bridge, LatestCall
from ui.gui.dialogs.steps.connection_report import ConnectionPanel
from ui.gui.dialogs.steps.step import AddressStep, Goal
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import confirm
from ui.gui.widgets.fields import number_field
from ui.gui.widgets.layout import STRETCH, add_to
from ui.text import formats
from ui.text.problems import describe
from ui.text.servers import breakable, steps_for
from ui.text.translate import _

R = TypeVar("R", bound=Remote)
Fixes = list[tuple[str, Action]]

_KB = 1000


class ConnectionForm(QWidget, Generic[R]):
    changed = Signal()
    passed = Signal(object)
    """With the Inspection, when a test has passed every step."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.inspection: Inspection | None = None
        self.report = ConnectionPanel()
        self.tests_writing = False
        self._bridge, self._latest = bridge, LatestCall(bridge, self)
        self._is_testing = False

    @property
    def can_test(self) -> bool:
        return not self._is_testing

    def location(self) -> R:
        """Raises HaypileError for what cannot be used."""
        raise NotImplementedError

    def test(self, trusting: HostKey | None = None) -> None:
        if not self.can_test or not (location := self._usable()):
            return
        self.inspection, self._is_testing = None, True
        host = location.host or formats.name(location.name)
        self.report.say(_("Connecting to {host}…").format(host=host), Tone.ACCENT)
        work = partial(self._connect, location, trusting)
        self._latest(work, partial(self._tested, location), self._show_problem)
        self.changed.emit()

    def _connect(self, location: R, trusting: HostKey | None) -> ConnectionReport:
        """Runs off the window's thread."""
        raise NotImplementedError

    def _edited(self) -> None:
        self._latest.cancel()
        self.inspection, self._is_testing = None, False
        self.report.hide()
        self.changed.emit()

    def _usable(self) -> R | None:
        try:
            return self.location()
        except HaypileError as error:
            self._show_problem(error.problem)
            return None

    def _show_problem(self, problem: Problem) -> None:
        self._refuse(describe(problem), self._fixes(problem))

    def _refuse(self, text: str, fixes: Fixes | None = None) -> None:
        self._is_testing = False
        self.report.say(text, Tone.BAD, fixes or [])
        self.changed.emit()

    def _tested(self, location: R, report: ConnectionReport) -> None:
        self.inspection, self._is_testing = report.inspection, False
        fixes, advice = [], ""
        if problem := report.problem:
            fixes = self._trusting(problem, report.host_key) or self._fixes(problem)
            advice = self._advice(location, problem, report.failed)
        self.report.show_report(report, steps_for(location, self.tests_writing), fixes, advice)
        self.changed.emit()
        if report.inspection:
            self.passed.emit(report.inspection)

    def _fixes(self, problem: Problem) -> Fixes:
        return []

    def _advice(self, location: R, problem: Problem, step: ConnectionStep | None) -> str:
        """What the form can add to the problem's own sentence."""
        return ""

    def _trusting(self, problem: Problem, key: HostKey | None) -> Fixes:
        if not key:
            return []
        if problem.reason is not Reason.HOST_KEY_CHANGED:
            return [(_("Trust this server"), partial(self.test, key))]
        name = _("It was renewed…") if key.kind == CERTIFICATE else _("It was reinstalled…")
        return [(name, partial(self._ask_to_replace, key))]

    def _ask_to_replace(self, key: HostKey) -> None:
        text = _(
            "Go on only if your host has told you that the server’s {kind} fingerprint is now "
            "{fingerprint}. Otherwise your backups could go to a stranger."
        ).format(
            kind="TLS" if key.kind == CERTIFICATE else key.kind,
            fingerprint=breakable(key.fingerprint),
        )
        confirm(self, _("Trust the new fingerprint?"), text, _("Trust"), partial(self.test, key))


class RemoteStep(AddressStep, Generic[R]):
    def __init__(self, goal: Goal, form: ConnectionForm[R]) -> None:
        super().__init__(goal)
        self.form = form
        add_to(self.body, self.banners, form, STRETCH)
        self.setFocusProxy(form)
        form.changed.connect(self._show)
        form.passed.connect(self._passed)
        # The report is at the end, and its height is known only once it has been laid out.
        self.verticalScrollBar().rangeChanged.connect(self._reveal_report)
        self._show()

    def inspect_then_submit(self) -> None:
        self.form.test()

    def _address_for(self, typed: R) -> R | None:
        """None as long as it needs a test."""
        raise NotImplementedError

    def _passed(self, _inspection: Inspection) -> None:
        self._show()
        if not self._about_backups_here():
            self.submitted.emit()

    def _show(self) -> None:
        self.inspection = self.form.inspection
        try:
            self.address = self._address_for(self.form.location())
        except HaypileError:
            self.address = None
        self.ready = bool(self.address) or self.form.can_test
        self.button_text = self._button_text() if self.address else _("Connect")
        self.banners.say(self._about_backups_here())
        QTimer.singleShot(0, self, self._reveal_report)
        self.changed.emit()

    def _reveal_report(self) -> None:
        bar = self.verticalScrollBar()
        if self.form.report.isVisible():
            bar.setValue(0 if self.banners.isVisible() else bar.maximum())


class UploadLimit:
    def __init__(self, known: int | None) -> None:
        self._known = known or 0
        self.field: QSpinBox = number_field(
            _("Upload limit"), 0, 10**7, lambda _n: _("{count} kB/s")
        )
        self.field.setSpecialValueText(_("None"))
        self.field.setSingleStep(100)
        self.field.setValue(self._known // _KB)

    @property
    def value(self) -> int | None:
        """One that was left alone is not rounded."""
        typed = self.field.value()
        return (self._known if typed == self._known // _KB else typed * _KB) or None
