"""How far a connection got, and what to do about the step that failed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.domain.connection import ConnectionReport, ConnectionStep
from app.domain.errors import Problem, Reason
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import Action, button, link_button
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import SMALL, ElidedLabel, IconLabel
from ui.gui.widgets.layout import STRETCH, add_to, clear, column, row
from ui.text import formats
from ui.text.problems import describe
from ui.text.servers import STEPS, breakable, failed_at
from ui.text.translate import _


class ConnectionPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._steps = row(spacing=4)
        self._banner = Banner()
        self._banner.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._banner.label.setMinimumWidth(1)  # No address may push the buttons out of sight.
        self._buttons = row()
        self.setLayout(column(self._steps, self._banner, self._buttons))
        self.hide()

    def say(self, text: str, tone: Tone, actions: Sequence[tuple[str, Action]] = ()) -> None:
        clear(self._steps)
        clear(self._buttons)
        self._banner.say(text, tone)
        self._buttons.addStretch(1)
        for name, action in actions:
            self._buttons.addWidget(button(name, action))
        self.show()

    def show_report(
        self,
        report: ConnectionReport,
        steps: Sequence[ConnectionStep],
        actions: Sequence[tuple[str, Action]],
        advice: str = "",
    ) -> None:
        if report.problem and report.failed:
            problem = report.problem
            if report.host_key:
                problem = replace(problem, subject=breakable(problem.subject))
            self._show_failure(report.failed, problem, actions, advice)
        else:
            self.say(_("The connection works."), Tone.GOOD)
        icon, tone = "circle-check", Tone.GOOD
        for step in (each for each in STEPS if each in steps or each is report.failed):
            if step is report.failed:
                icon, tone = ("info", Tone.ACCENT) if _is_new(report.problem) else _FAILED
            ink = Tone.MUTED if tone is Tone.MUTED else Tone.TEXT
            label = ElidedLabel(STEPS[step], ink, scale=SMALL)
            add_to(self._steps, IconLabel(icon, tone, 14), label, STRETCH)
            if step is report.failed:
                icon, tone = "ellipsis", Tone.MUTED

    def _show_failure(
        self,
        step: ConnectionStep,
        problem: Problem,
        actions: Sequence[tuple[str, Action]],
        advice: str,
    ) -> None:
        if _is_new(problem):
            self.say(_introduction(problem), Tone.ACCENT, actions)
            return
        self.say(f"{failed_at(step)} {describe(problem)} {advice}".strip(), Tone.BAD, actions)
        if problem.detail:
            details = link_button(_("Details"), partial(show_problem, self, problem))
            self._buttons.insertWidget(0, details)


_NEW = (Reason.HOST_KEY_UNKNOWN, Reason.CERTIFICATE_UNKNOWN)
_FAILED = ("circle-x", Tone.BAD)


def _is_new(problem: Problem | None) -> bool:
    """An unknown fingerprint is normal for a new server, so it is not shown as a failure."""
    return problem is not None and problem.reason in _NEW


def _introduction(problem: Problem) -> str:
    if problem.reason is not Reason.CERTIFICATE_UNKNOWN or not problem.subject:
        return describe(problem)
    return _(
        "No authority vouches for this certificate. That is usual for a NAS, but not for a "
        "provider. Trust it only if your server’s own settings show this fingerprint:\n"
        "{fingerprint}"
    ).format(fingerprint=formats.text(problem.subject))
