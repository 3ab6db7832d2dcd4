"""How a restore ended, with the name of whatever did not come back."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QWidget

from app.domain.errors import Problem, Reason
from app.domain.restore import RestoreResult
from app.domain.run import FileNote, NoteKind, Outcome
from ui.gui.bridge import Bridge
from ui.gui.pages.restore.entries import short_name
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay, Rows
from ui.gui.pages.restore.table import RowsTable
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import Action, icon_button
from ui.gui.widgets.dialog import Dialog, show_problem
from ui.text import formats, runs
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_SHOWN_WITH_REASON = (
    NoteKind.IN_USE,
    NoteKind.NEEDS_DISK,
    NoteKind.INCONSISTENT,
    NoteKind.NAME_REFUSED,
)

Actions = Sequence[tuple[str, Action]]


class NotesDialog(Dialog):
    def __init__(self, parent: QWidget, notes: Sequence[FileNote]):
        super().__init__(parent, _("Files with something to note"), width=600)
        self.table = RowsTable(_("Files"), [ColumnSpec(_("File"))], _display, lines=2)
        self.table.horizontalHeader().hide()
        self.table.setMinimumHeight(260)
        self.table.rows_model.show(
            Rows.of(sorted(notes, key=lambda note: not note.kind.is_shortfall))
        )
        self.body.addWidget(self.table)
        self.add_button(_("Close"), self.reject, primary=True)


class ResultBanner(Banner):
    def __init__(self, bridge: Bridge):
        super().__init__()
        self._bridge = bridge
        if layout := self.layout():
            layout.setContentsMargins(14, 6, 8, 6)
            layout.addWidget(icon_button("x", _("Close this message"), self.hide))

    def say(self, text: str, tone: Tone = Tone.WARNING, actions: Actions = ()) -> None:
        super().say(text, tone, actions)
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))

    def show_result(self, result: RestoreResult, fixes: Actions) -> None:
        run, notes = result.details.run, result.details.notes
        actions = list(fixes)
        if [note.kind for note in notes] not in ([], [NoteKind.KEPT_BOTH]):
            actions.append((_("Show files"), lambda: NotesDialog(self, notes).open()))
        if result.paths:
            show = partial(self._bridge.service.file_manager.show, result.paths[0])
            actions.append((_("Show in folder"), partial(self._bridge.call, self, show)))
        whole = run.outcome is Outcome.SUCCEEDED and not run.problem
        more = [runs.trashed(run.totals.trashed)] if run.totals.trashed else []
        more += [describe(run.problem)] if run.problem and _is_older_copy(run.problem) else []
        self.say(" ".join(_sentences(result) + more), Tone.GOOD if whole else Tone.WARNING, actions)

    def show_failure(self, problem: Problem, fixes: Actions) -> None:
        if problem.reason is Reason.STOPPED:
            self.say(_("The restore was stopped before it began."), Tone.ACCENT)
            return
        details = [(_("Details"), partial(show_problem, self, problem))] if problem.detail else []
        text = _("Nothing was restored. {cause}").format(cause=describe(problem))
        self.say(text, Tone.BAD, [*details, *fixes])


def _sentences(result: RestoreResult) -> list[str]:
    run, notes = result.details.run, result.details.notes
    written = run.totals.files_read
    if run.outcome is Outcome.CANCELLED:
        return [
            _("Stopped after {files}. The rest was not restored.").format(files=runs.files(written))
        ]
    lost = [note for note in notes if note.kind.is_shortfall]
    beside = [note for note in notes if note.kind is NoteKind.KEPT_BOTH]
    left_alone = (NoteKind.EXISTING_SKIPPED, NoteKind.PROTECTED)
    skipped = sum(note.kind in left_alone and not note.kind.is_shortfall for note in notes)
    if run.outcome is Outcome.SUCCEEDED and not skipped:
        if written and len(beside) == 1 and (written == 1 or result.paths == (beside[0].path,)):
            beside_it = _("Restored as “{name}”, beside today’s copy.")
            return [beside_it.format(name=short_name(beside[0].path))]
        if run.totals.files == written == len(result.paths) == 1:
            return [_("Restored “{name}”.").format(name=short_name(result.paths[0]))]
        if run.totals.files and not written:
            return [_("Everything was there already, unchanged.")]
    sentences = [_("Restored {files}.").format(files=runs.files(written))]
    if count := len(beside):
        sentences.append(
            ngettext("{count} is beside today’s copy.", "{count} are beside today’s copies.", count)
        )
    if skipped:
        sentences.append(ngettext("{count} was skipped.", "{count} were skipped.", skipped))
    if run.problem and not _is_older_copy(run.problem):
        sentences += [_("The rest was not restored."), describe(run.problem)]
    elif lost and lost[0].kind in _SHOWN_WITH_REASON:
        said = _("{path}: {remark}.")
        sentences.append(said.format(path=short_name(lost[0].path), remark=runs.note(lost[0])))
    elif lost:
        missing = ngettext(
            "“{name}” was not restored.",
            "{count} files were not restored, among them “{name}”.",
            len(lost),
        )
        sentences.append(missing.format(name=short_name(lost[0].path)))
    return sentences


def _is_older_copy(problem: Problem) -> bool:
    """It keeps no file from coming back."""
    return problem.reason is Reason.DESTINATION_ROLLED_BACK


def _display(note: FileNote) -> RowDisplay:
    icon_name = "triangle-alert" if note.kind.is_shortfall else "info"
    return RowDisplay((formats.path(note.path),), icon_name, below=runs.note(note))
