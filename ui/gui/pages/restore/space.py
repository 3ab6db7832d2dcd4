"""What takes the space in a backup, or in what it added."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QComboBox

from app.domain.backup import Backup, Usage
from app.domain.paths import is_within, parents, rebased, split
from app.domain.plan import Plan, Role
from app.service import BackupsView
from ui.gui.pages.files.changes import adding, removing
from ui.gui.pages.restore.breadcrumb import Breadcrumb
from ui.gui.pages.restore.entries import icon_of, size_column
from ui.gui.pages.restore.pane import Pane, shortcut
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay, Rows
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.widgets.labels import hint
from ui.gui.widgets.layout import row
from ui.text import formats
from ui.text.translate import _

MAX_ROWS = 200


@dataclass(frozen=True)
class _Measured:
    backup: Backup
    top: bytes
    folder: bytes
    usage: list[Usage]


class SpacePane(Pane[Usage]):
    def __init__(self, selection: BackupSelection):
        columns = [
            ColumnSpec(_("Largest first")),
            ColumnSpec("", "M" * 11),
            size_column(),
            ColumnSpec("", _("Excluded · Undo") + "  ", numeric=True),
        ]
        super().__init__(selection, _("What takes the space"), "chart-pie", columns)
        self.folder: bytes | None = None
        self._measured: _Measured | None = None
        self.breadcrumb = Breadcrumb()
        self.scope = QComboBox()
        self.scope.setAccessibleName(_("What to measure"))
        self.scope.addItems([_("Everything in this backup"), _("What this backup added")])
        self.note = hint()
        self.note.setContentsMargins(6, 2, 6, 0)
        self.body.insertLayout(0, row(self.breadcrumb, self.scope, grow=self.breadcrumb))
        self.body.addWidget(self.note)
        self.breadcrumb.opened.connect(self.open)
        self.scope.activated.connect(self.reload)
        self.table.opened.connect(self._open_row)
        self.table.link_clicked.connect(self._toggle_current)
        selection.state_changed.connect(self.table.rows_model.redraw)
        shortcut(self, _("Folder above"), ["Backspace", "Alt+Up"], self.breadcrumb.go_up)
        shortcut(self.table, _("Exclude, or undo that"), ["Ctrl+E"], self._toggle_current)

    def open(self, folder: bytes | None) -> None:
        self.folder = folder
        self.start_over()
        self.reload()

    def show_added(self) -> None:
        self.scope.setCurrentIndex(1)
        self.open(None)

    def display(self, item: Usage) -> RowDisplay:
        usage = self._measured.usage if self._measured else [item]
        share = item.size / (sum(one.size for one in usage) or 1)
        excluded = self.selection.plan.settings.selection.excluded_paths
        path = self._excludable(item)
        within_excluded = bool(path) and any(above in excluded for above in parents(path or b"/"))
        if within_excluded:
            action = _("Excluded")
        else:
            action = "" if not path else _("Excluded · Undo") if path in excluded else _("Exclude")
        name = formats.name(split(item.path)[1])
        return RowDisplay(
            (name, formats.percent(share), formats.size(item.size), action),
            icon="folder" if item.is_folder else icon_of(item.path),
            faded=within_excluded or path in excluded,
            share=share,
            link=bool(path) and not within_excluded,
        )

    def load(self, backup: Backup) -> None:
        view, added_only = self.selection.view, self.scope.currentIndex() == 1
        work = partial(_measure, view, backup, self.folder, added_only)
        self.query(work, partial(self._show, view, added_only), self.selection.fail)

    def _show(self, view: BackupsView, added_only: bool, measured: _Measured) -> None:
        self._measured = measured
        self.breadcrumb.show_folder(measured.top, measured.folder)
        if added_only:
            self.empty.say(
                _("This backup added nothing here"), _("Move along the timeline to see another.")
            )
        else:
            self.empty.say(_("Nothing takes space here"), _("This backup has no files here."))
        notes = [_("Sizes are before compression.")]
        if len(measured.usage) == MAX_ROWS:
            notes.append(_("The {count} largest are listed.").format(count=MAX_ROWS))
        if self.selection.plan.role is not Role.FOREIGN:
            notes.append(_("Exclude (Ctrl+E) affects future backups only."))
        self.note.setText(" ".join(notes))
        self.show_rows(Rows.of(measured.usage), lambda one: view.entry(measured.backup, one.path))

    def _excludable(self, item: Usage) -> bytes | None:
        """The path as the plan would name it. A source is removed under Files to back up."""
        plan = self.selection.plan
        if self._measured is None or plan.role is Role.FOREIGN:
            return None
        roots = self._measured.backup.roots
        if any(is_within(root.path, item.path) for root in roots):
            return None
        holding = [root for root in roots if is_within(item.path, root.path)]
        if not holding:
            return None
        root = max(holding, key=lambda root: len(root.path))
        return rebased(item.path, root.path, root.source)

    def _open_row(self, item: Usage) -> None:
        if item.is_folder:
            self.open(item.path)

    def _toggle_current(self) -> None:
        item = self.table.current()
        if item is None or not self.display(item).link or not (path := self._excludable(item)):
            return
        plan, bridge = self.selection.plan, self.selection.bridge
        exclude = path not in plan.settings.selection.excluded_paths
        change = (adding if exclude else removing)("excluded_paths", [path])
        bridge.save(self, partial(bridge.service.plans.edit, plan.id, change), self._saved)

    def _saved(self, plan: Plan) -> None:
        if plan.id == self.selection.plan.id:
            self.selection.set_plan(plan)


def _measure(
    view: BackupsView, backup: Backup, folder: bytes | None, added_only: bool
) -> _Measured:
    top = view.top(backup)
    return _Measured(
        backup, top, folder or top, view.usage(backup, folder or top, added_only, MAX_ROWS)
    )
