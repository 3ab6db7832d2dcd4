"""One run: its figures or its problem, the files that it noted, and its log."""

from functools import partial

from app.domain.destination import Destination
from app.domain.plan import Plan, Role
from app.domain.run import (
    MOST_PICKS_NAMED,
    FileNote,
    HistoryEntry,
    NoteKind,
    Run,
    RunDetails,
    RunKind,
)
from ui.gui.bridge import Bridge
from ui.gui.pages.files.changes import excluding
from ui.gui.path_menu import about_path
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button
from ui.gui.widgets.context_menu import Entries, copy_lines, offer_menu
from ui.gui.widgets.fields import text_view
from ui.gui.widgets.labels import Label, heading, hint
from ui.gui.widgets.layout import Card, add_to, column, row
from ui.gui.widgets.table import Column, Table
from ui.text import checks, formats, restoring, runs, speed, storage
from ui.text.places import names_of, told_apart
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_EXCLUDABLE = (
    NoteKind.SKIPPED,
    NoteKind.CHANGED_WHILE_READ,
    NoteKind.INCONSISTENT,
    NoteKind.MOUNT_UNDECIDED,
    NoteKind.MOUNT_ABSENT,
)
_LOG_LINES = 11
_NOTE_ROWS = 6


class RunDetailsCard(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._query = bridge.latest(self)
        self._plan: Plan | None = None
        self._excluded: frozenset[bytes] = frozenset()
        self._title = heading()
        self._title.setWordWrap(True)
        self._facts = hint()
        self._timing = hint()
        self._problem = Label(wrap=True)
        self._exclude = button("", self._exclude_files)
        self._show_log = button(_("Log"), self._arrange)
        self._show_log.setCheckable(True)
        self.notes = Table[FileNote](
            _("Files with a note"),
            [
                Column(_("File"), lambda note: formats.path(note.path), stretch=True),
                Column(_("Note"), self._note, stretch=True, tone=lambda _note: Tone.MUTED),
            ],
            many=True,
        )
        self.log = text_view(_("Log"), monospace=True)
        self.log.setPlaceholderText(_("Nothing was logged."))
        words = column(self._title, self._facts, self._timing, spacing=2)
        self.body.addLayout(row(words, self._exclude, self._show_log, grow=words))
        add_to(self.body, self._problem, self.notes, self.log)
        self.log.setFixedHeight(self.fontMetrics().height() * _LOG_LINES)
        self.notes.selection_changed.connect(self._arrange)
        offer_menu(self.notes, self._menu)
        self.hide()

    def set_plan(self, plan: Plan) -> None:
        self._plan = plan
        self._excluded = frozenset(plan.settings.selection.excluded_paths)
        self.notes.viewport().update()
        self._arrange()

    def show_entry(self, entry: HistoryEntry | None) -> None:
        if entry is None:
            self._query.cancel()
            self.hide()
        else:
            load = partial(self._bridge.service.history.details, entry.run.id)
            self._query(load, partial(self._show, entry))

    def show_log(self) -> None:
        self._show_log.setChecked(True)
        self._arrange()

    def copy(self) -> None:
        words = [label.text() for label in (self._title, self._facts, self._problem)]
        notes = [f"{formats.path(note.path)}: {runs.note(note)}" for note in self.notes.values]
        copy_lines(list(filter(None, (*words, *notes, self.log.toPlainText()))))

    def _show(self, entry: HistoryEntry, details: RunDetails) -> None:
        run = details.run
        at = told_apart(self._plan, run.repository_id) if self._plan else ()
        self._title.setText(runs.outcome(run))
        self._facts.setText(" · ".join(filter(None, (names_of(at), *_facts_of(run)))))
        timing = run.totals.timing
        self._timing.say(speed.why_it_took_long(timing) if timing else "")
        self._problem.say(_problem_of(run, at))
        notes = sorted(details.notes, key=lambda note: not note.kind.is_shortfall)
        if run.kind is RunKind.RESTORE and len(entry.paths) <= MOST_PICKS_NAMED:
            notes += (FileNote(NoteKind.PICKED, path) for path in entry.paths)
        self.notes.show_values(notes)
        self.notes.fit_height(_NOTE_ROWS)
        detail = run.problem.detail if run.problem else ""
        lines = ["" if detail in details.log else detail, details.log]
        lines += speed.where_the_time_went(timing) if timing else []
        self.log.setPlainText("\n".join(filter(None, lines)))
        self._arrange()
        self.show()

    def _menu(self) -> Entries:
        paths = [note.path for note in self.notes.selected() if note.path.startswith(b"/")]
        exclude = [(_("Exclude"), self._exclude_files)] if self._paths_to_exclude() else []
        if len(paths) == 1:
            return [*about_path(self, self._bridge, paths[0]), *exclude]
        return [(_("Copy paths"), partial(copy_lines, paths)), *exclude] if paths else []

    def _note(self, note: FileNote) -> str:
        if note.kind in _EXCLUDABLE and note.path in self._excluded:
            return _("Excluded from now on")
        return runs.note(note)

    def _paths_to_exclude(self) -> list[bytes]:
        """The selected files; with none selected, all that were skipped."""
        if not self._plan or self._plan.role is Role.FOREIGN:
            return []
        notes = self.notes.selected() or [
            n for n in self.notes.values if n.kind is NoteKind.SKIPPED
        ]
        return [n.path for n in notes if n.kind in _EXCLUDABLE and n.path not in self._excluded]

    def _arrange(self) -> None:
        logging = self._show_log.isChecked()
        self.log.setVisible(logging)
        self.notes.setVisible(bool(self.notes.values) and not logging)
        count = len(self._paths_to_exclude())
        self._exclude.setText(ngettext("Exclude {count} file", "Exclude {count} files", count))
        self._exclude.setVisible(bool(count) and not logging)

    def _exclude_files(self) -> None:
        if self._plan:
            change = excluding(self._paths_to_exclude())
            self._bridge.save(self, partial(self._bridge.service.plans.edit, self._plan.id, change))


def _problem_of(run: Run, at: tuple[Destination, ...]) -> str:
    if run.lost_its_destination:
        return _("The destination was disconnected while it was in use.")
    return describe(run.problem, *at) if run.problem else ""


def _facts_of(run: Run) -> list[str]:
    facts = []
    if run.kind is RunKind.PRUNE:
        removed = run.totals.backups_removed
        facts.append(ngettext("{count} backup removed", "{count} backups removed", removed))
        if run.totals.reach:
            facts.append(storage.reach(run.totals.reach, run.started))
    elif run.kind is RunKind.CHECK:
        facts += checks.figures(run)
    elif run.kind in (RunKind.RESTORE, RunKind.UNDO):
        facts += restoring.figures(run)
    elif run.totals.files:
        facts += [runs.files(run.totals.files), formats.size(run.totals.size)]
    if run.finished:
        took = formats.duration((run.finished - run.started).total_seconds())
        facts.append(_("took {duration}").format(duration=took))
    if run.scheduled:
        facts.append(_("started by the schedule"))
    return facts
