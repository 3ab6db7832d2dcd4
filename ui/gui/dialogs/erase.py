"""Shows where a file is held, asks, erases it, and says what remains."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.erase import EraseReport
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import Event, Job, JobChanged
from app.domain.paths import split
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import fixes_for
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.fields import text_view
from ui.gui.widgets.labels import ElidedLabel, Label, heading, hint
from ui.gui.widgets.layout import STRETCH, clear, column, row
from ui.gui.widgets.progress import Meter
from ui.text import erasing, formats, runs
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_WIDTH = 500
_REMAINS_HEIGHT = 84
_LONGEST_NAME = 40


class EraseDialog(Dialog):
    def __init__(self, parent: QWidget, bridge: Bridge, plan: Plan, paths: Sequence[bytes]):
        text = _("Every version is removed from every backup of “{plan}”. This cannot be undone.")
        super().__init__(parent, _title(paths), text.format(plan=formats.text(plan.name)), _WIDTH)
        self._bridge, self._plan, self._paths = bridge, plan, paths
        self._erasing = bridge.service.erasing
        self._jobs: list[Job[EraseReport]] = []
        self._is_erasing = self._is_closed = False
        self._plan_names: dict[str, str] = {}
        self._offers_exclusion = False
        self._build()
        bridge.service_event.connect(self._on_event)
        self.finished.connect(self._closed)
        self._preview()

    def _build(self) -> None:
        where = ElidedLabel(", ".join(map(formats.path, self._paths)), Tone.MUTED)
        where.setMaximumWidth(_WIDTH)
        self.destinations = column(spacing=8)
        self.status = Label(wrap=True)
        self.meter = Meter(_("Progress"))
        self._remains_title = heading(_("What remains"))
        self.remains = text_view(_("What remains"))
        self.remains.setFixedHeight(_REMAINS_HEIGHT)
        self.exclude = QCheckBox(_("&Exclude it from future backups"))
        self.exclude.setChecked(True)
        self._note = hint(
            _("The current file is not deleted. Its name stays visible in the plan’s exclusions.")
        )
        self.body.addWidget(where)
        self.body.addLayout(self.destinations)
        for part in (self._remains_title, self.remains, self.status, self.meter):
            self.body.addWidget(part)
        self.body.addLayout(column(self.exclude, self._note, spacing=2))
        self.stop = self.add_button(_("Stop"), self._stop)
        self.cancel = self.add_button(_("Cancel"), self.reject)
        self.submit = self.add_button(_("Erase"), self._erase, destructive=True)
        self.stop.hide()
        self.cancel.setFocus()

    def _preview(self) -> None:
        def start() -> list[Job[EraseReport]]:
            self._plan_names = {plan.id: plan.name for plan in self._bridge.service.plans.all()}
            self._offers_exclusion = self._erasing.is_still_backed_up(self._plan, self._paths)
            return self._erasing.preview(self._plan, self._paths)

        self._run(start, self._show_preview, _("Looking through the backups"))

    def _erase(self) -> None:
        self._is_erasing = True
        exclude = self._offers_exclusion and self.exclude.isChecked()
        start = partial(self._erasing.start, self._plan, self._paths, exclude)
        self._run(start, self._show_result, _("Erasing"))
        self.submit.hide()
        self.stop.show()
        self.cancel.setText(_("Close"))
        self.cancel.setFocus()

    def _run(
        self,
        start: Callable[[], list[Job[EraseReport]]],
        done: Callable[[list[EraseReport]], None],
        doing: str,
    ) -> None:
        def work() -> list[EraseReport]:
            self._jobs = start()
            if self._is_closed:
                self._closed()
            return [self._report_of(job) for job in self._jobs]

        self._show([], erasing.preview_line)
        self._offer_exclusion(False)
        self.submit.setEnabled(False)
        self.status.say(doing, Tone.MUTED)
        self.meter.set_fraction(0)
        self.meter.show()
        self._bridge.call(self, work, done, self._show_problem)

    def _report_of(self, job: Job[EraseReport]) -> EraseReport:
        try:
            return job.wait()
        except HaypileError as error:
            return EraseReport(self._plan.at(job.activity.repository_id), problem=error.problem)

    def _on_event(self, event: Event) -> None:
        jobs = [job.activity for job in self._jobs]
        if isinstance(event, JobChanged) and event.activity in jobs and self.meter.isVisible():
            self.status.setText(runs.phase(event.activity.progress.phase))
            self.meter.set_fraction(event.activity.progress.fraction)

    def _show_preview(self, reports: list[EraseReport]) -> None:
        self._show(reports, erasing.preview_line)
        self._offer_exclusion(self._offers_exclusion)
        self.submit.setEnabled(True)

    def _show_result(self, reports: list[EraseReport]) -> None:
        self._show(reports, erasing.result_line)
        self.text.hide()
        self.stop.hide()
        self.cancel.setFocus()

    def _show_problem(self, problem: Problem) -> None:
        self.meter.hide()
        self.stop.hide()
        self.status.say(describe(problem), Tone.BAD)

    def _show(self, reports: list[EraseReport], line_of: Callable[[EraseReport], str]) -> None:
        self.meter.hide()
        self.status.hide()
        clear(self.destinations)
        for report in reports:
            name = ElidedLabel(formats.name(report.destination.name), bold=True)
            name.setMaximumWidth(_WIDTH)
            line = Label(line_of(report), Tone.WARNING if report.problem else Tone.TEXT, wrap=True)
            fixes = row(*self._fixes(report), STRETCH)
            self.destinations.addLayout(column(name, line, fixes, spacing=1))
        lines = erasing.remains(reports, self._plan_names) if reports else []
        self.remains.setPlainText("\n".join(lines))
        self.remains.setVisible(bool(lines))
        self._remains_title.setVisible(bool(lines))

    def _fixes(self, report: EraseReport) -> list[QWidget]:
        problem, repository_id = report.problem, report.destination.repository_id
        if self._is_erasing or not problem or problem.reason is Reason.DESTINATION_ABSENT:
            return []
        fixes = fixes_for(self, self._bridge, self._plan, repository_id, problem, self._preview)
        return [link_button(text, action) for text, action in fixes]

    def _offer_exclusion(self, offered: bool) -> None:
        self.exclude.setVisible(offered)
        self._note.setVisible(offered)

    def _stop(self) -> None:
        """Also withdraws the erasure at destinations where it has not started yet."""
        for job in self._jobs:
            job.stop()
        self._bridge.save(self, partial(self._erasing.withdraw, self._plan.id, self._paths))

    def _closed(self) -> None:
        """Closing stops a preview. An erasure goes on, and the overview shows it."""
        self._is_closed = True
        if not self._is_erasing:
            for job in self._jobs:
                job.stop()


def _title(paths: Sequence[bytes]) -> str:
    name = formats.name(split(paths[0])[1])
    if len(paths) == 1 and len(name) <= _LONGEST_NAME:
        return _("Erase “{name}” from all backups").format(name=name)
    return ngettext(
        "Erase {count} item from all backups", "Erase {count} items from all backups", len(paths)
    )
