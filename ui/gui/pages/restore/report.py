"""How a restore ended, with the name of whatever did not come back."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QWidget

from app.domain.destination import Destination
from app.domain.errors import Problem, Reason
from app.domain.restore import RestoreResult
from app.domain.run import FileNote, NoteKind, Outcome
from ui.gui.bridge import Bridge
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay, Rows
from ui.gui.pages.restore.table import RowsTable
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import Action, icon_button
from ui.gui.widgets.dialog import Dialog, show_problem
from ui.text import formats, restoring, runs
from ui.text.problems import describe
from ui.text.translate import _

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

    def show_result(
        self, result: RestoreResult, fixes: Actions, undo: Actions, *at: Destination
    ) -> None:
        run, notes = result.details.run, result.details.notes
        actions = list(fixes)
        if [note.kind for note in notes] not in ([], [NoteKind.KEPT_BOTH]):
            actions.append((_("Show files"), lambda: NotesDialog(self, notes).open()))
        if result.paths:
            show = partial(self._bridge.service.file_manager.show, result.paths[0])
            actions.append((_("Show in folder"), partial(self._bridge.call, self, show)))
        actions += undo
        whole = run.outcome is Outcome.SUCCEEDED and not run.problem
        self.say(restoring.result(result, *at), Tone.GOOD if whole else Tone.WARNING, actions)

    def show_failure(
        self, problem: Problem, fixes: Actions, *at: Destination, is_undo: bool = False
    ) -> None:
        if problem.reason is Reason.STOPPED:
            stopped = (
                _("Undoing stopped") if is_undo else _("The restore was stopped before it began.")
            )
            self.say(stopped, Tone.ACCENT)
            return
        show = partial(show_problem, self, problem, at=at)
        details = [(_("Details"), show)] if problem.detail else []
        text = (
            _("The restore was not undone. {cause}")
            if is_undo
            else _("Nothing was restored. {cause}")
        )
        self.say(text.format(cause=describe(problem, *at)), Tone.BAD, [*details, *fixes])


def _display(note: FileNote) -> RowDisplay:
    icon_name = "triangle-alert" if note.kind.is_shortfall else "info"
    return RowDisplay((formats.path(note.path),), icon_name, below=runs.note(note))
