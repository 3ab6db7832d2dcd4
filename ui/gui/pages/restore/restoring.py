"""One restore, from the click to "Show in folder" or "Undo"."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from app.domain.errors import HaypileError, Problem, Reason, Remedy
from app.domain.events import Job, JobKind
from app.domain.plan import Plan
from app.domain.restore import Existing, RestoreRequest, RestoreResult, Undoable
from app.domain.run import Outcome
from ui.gui.dialogs.fixes import fixes_for, offer_fix
from ui.gui.pages.restore.chosen_files import ChosenFiles
from ui.gui.pages.restore.confirmation import RestoreDialog
from ui.gui.pages.restore.entries import short_name
from ui.gui.pages.restore.report import ResultBanner
from ui.gui.pages.restore.selection import BackupSelection, jobs_at
from ui.gui.pages.restore.undoing import UndoOffer
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import ElidedLabel
from ui.gui.widgets.layout import column
from ui.gui.widgets.pickers import pick_folder
from ui.gui.widgets.progress import ProgressRow
from ui.text.places import told_apart
from ui.text.translate import _, ngettext

Source = tuple[Plan, str]
"""A plan and a repository's id. They are copied, as the user may switch plans during a restore."""


class _Attempt(NamedTuple):
    source: Source
    retry: Action
    is_undo: bool = False


class RestoreRunner(QWidget):
    """Starts a restore and shows its progress. Its `report` says how it ended."""

    started = Signal()
    ended = Signal()

    def __init__(self, selection: BackupSelection, page: QWidget):
        super().__init__()
        self._selection, self._bridge = selection, selection.bridge
        self._query = selection.bridge.latest(self)
        self.job: Job[RestoreResult | None] | None = None
        self.report = ResultBanner(selection.bridge)
        self.undo_offer = UndoOffer(page, selection, self.report, self._undo)
        self.headline = ElidedLabel(bold=True)
        self.progress = ProgressRow()
        self.setLayout(column(self.headline, self.progress, spacing=4))
        selection.bridge.service_event.connect(self.progress.on_event)

    def in_place(self, choice: ChosenFiles, existing: Existing = Existing.KEEP_BOTH) -> None:
        self._prepare((self._selection.plan, self._selection.repository_id), choice, existing, None)

    def elsewhere(self, choice: ChosenFiles) -> None:
        source = (self._selection.plan, self._selection.repository_id)
        pick_folder(
            self, _("Restore to"), partial(self._prepare, source, choice, Existing.KEEP_BOTH)
        )

    def _prepare(
        self, source: Source, choice: ChosenFiles, existing: Existing, target: bytes | None
    ) -> None:
        preview = partial(self._bridge.service.restores.preview, *source)
        is_chosen = self._selection.is_chosen

        def build_request() -> tuple[RestoreRequest, bool]:
            request = RestoreRequest(choice.picks(), target, existing, from_nearest=not is_chosen)
            if target or existing is not Existing.KEEP_BOTH or not choice.is_few_files():
                return request, False
            try:
                expected = preview(request)
                return request, expected.fits and not expected.needs_a_look(request)
            except HaypileError as error:
                if error.reason.remedy is Remedy.REPAIR:
                    raise
                return request, False

        def proceed(built: tuple[RestoreRequest, bool]) -> None:
            self.window().unsetCursor()
            request, needs_no_dialog = built
            start = partial(self._ask_about_backup, source)
            if needs_no_dialog:
                start(request)
            elif request.picks:
                RestoreDialog(self, self._bridge, source, request, start).open()

        def failed(problem: Problem) -> None:
            self.window().unsetCursor()
            self._selection.fail(problem)
            self.report.show_failure(problem, [], *told_apart(*source))

        self.window().setCursor(Qt.CursorShape.BusyCursor)
        self._query(build_request, proceed, failed)

    def _ask_about_backup(self, source: Source, request: RestoreRequest) -> None:
        backups = partial(jobs_at, self._bridge, source[1], JobKind.BACKUP)
        if not backups():
            self._start(source, request)
            return

        def stop_first() -> None:
            for backup in backups():
                if not backup.activity.stopping:
                    backup.stop()
            self._start(source, request)

        text = _(
            "The restore has to wait for it. If you stop it, the next backup reuses what it has "
            "stored so far."
        )
        dialog = Dialog(self, _("A backup is running"), text)
        dialog.add_button(_("Cancel"), dialog.reject)
        dialog.add_answer(_("Restore afterwards"), partial(self._start, source, request))
        dialog.add_answer(_("Stop it and restore"), stop_first, primary=True).setFocus()
        dialog.open()

    def _start(self, source: Source, request: RestoreRequest) -> None:
        if not self.job:
            job = self._bridge.service.restores.start(*source, request)
            retry = partial(self._ask_about_backup, source, request)
            self._follow(job, _headline(request), _Attempt(source, retry))

    def _undo(self, plan: Plan, last: Undoable) -> None:
        if not self.job:
            retry = partial(self._undo, plan, last)
            attempt = _Attempt((plan, last.repository_id), retry, is_undo=True)
            self._follow(
                self._bridge.service.undoing.start(last), _("Undoing the restore"), attempt
            )

    def _follow(self, job: Job[RestoreResult | None], headline: str, attempt: _Attempt) -> None:
        self.report.hide()
        self.undo_offer.withdraw()
        self.job = job
        self.started.emit()
        self.progress.follow(job)
        self.headline.setText(headline)
        # Stop appears where Restore was, and must not catch the rest of a double click.
        self.progress.setEnabled(False)
        delay = QApplication.doubleClickInterval()
        QTimer.singleShot(delay, self, lambda: self.progress.setEnabled(True))
        self._bridge.watch(self, job, partial(self._finish, attempt), partial(self._fail, attempt))

    def _finish(self, attempt: _Attempt, result: RestoreResult | None) -> None:
        if result is None:
            self._end()
            self.report.say(_("That restore can no longer be undone."), Tone.ACCENT)
            return
        run, last = result.details.run, result.undoable
        if run.problem and run.outcome is Outcome.FAILED and not (run.totals.files_read or last):
            self._fail(attempt, run.problem)
            return
        self._end(last)
        problem = None if run.outcome is Outcome.CANCELLED else run.problem
        then = self.report.hide if run.outcome is Outcome.SUCCEEDED else attempt.retry
        fixes = fixes_for(self, self._bridge, *attempt.source, problem, then) if problem else []
        verb = _("Undo the rest") if attempt.is_undo else _("Undo")
        undo = [(verb, partial(self._undo, attempt.source[0], last))] if last else []
        self.report.show_result(result, fixes[-1:], undo, *told_apart(*attempt.source))

    def _fail(self, attempt: _Attempt, problem: Problem) -> None:
        self._end()
        source = attempt.source

        def retry() -> None:
            self._selection.refresh()
            attempt.retry()

        if problem.reason.needs_password:
            offer_fix(self, self._bridge, *source, problem, retry)
        if problem.reason is Reason.CATALOG_DAMAGED:
            self._selection.fail(problem)
        stopped = problem.reason is Reason.STOPPED
        fixes = [] if stopped else fixes_for(self, self._bridge, *source, problem, retry)
        self.report.show_failure(problem, fixes[-1:], *told_apart(*source), is_undo=attempt.is_undo)

    def _end(self, last: Undoable | None = None) -> None:
        self.job = None
        self.undo_offer.offer(last)
        self.ended.emit()


def _headline(request: RestoreRequest) -> str:
    picks = request.picks
    if len(picks) == 1 and picks[0].path:
        return _("Restoring “{name}”").format(name=short_name(picks[0].path))
    return ngettext("Restoring {count} item", "Restoring {count} items", len(picks))
