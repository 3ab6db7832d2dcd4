"""The files that a restore concerns, in groups that do not overlap."""

from datetime import datetime
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QSizePolicy, QWidget

from app.domain.paths import split
from app.domain.restore import Existing, Group, NamedFile, Summary
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay, Rows
from ui.gui.pages.restore.table import RowsTable
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import SMALL, ElidedLabel, Label, heading
from ui.gui.widgets.layout import STRETCH, add_to, clear, column, row
from ui.text import formats, restoring
from ui.text.translate import _, ngettext

_TONES = {
    Group.BACK: Tone.GOOD,
    Group.OLDER: Tone.WARNING,
    Group.ADDED: Tone.MUTED,
    Group.LEFT: Tone.MUTED,
    Group.UNSURE: Tone.MUTED,
}
_INDENT = 20


class SummaryView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._column = column(spacing=14)
        self.setLayout(self._column)

    def show_summary(self, summary: Summary, existing: Existing, now: datetime, names: int) -> None:
        """`names` is how many there is room for."""
        clear(self._column)
        totals = summary.totals()
        groups = [group for group in restoring.LISTED if totals[group]]
        sizes = [len(summary.named(group)) for group in groups]
        most = next((n for n in range(names, 1, -1) if sum(min(n, s) for s in sizes) <= names), 1)
        for group in groups:
            title = restoring.heading(group, totals[group], existing)
            self._column.addLayout(self._group(summary, group, title, now, most))
        if same := totals[Group.SAME]:
            text = restoring.heading(Group.SAME, same, existing)
            self._column.addLayout(_indented(row(Label(text, Tone.MUTED))))

    def _group(
        self, summary: Summary, group: Group, title: str, now: datetime, most: int
    ) -> QLayout:
        named, total = summary.named(group), summary.totals()[group]
        dot = Label("●", _TONES[group], scale=0.8)
        dot.setFixedWidth(_INDENT)
        top = row(dot, heading(title), STRETCH, spacing=0)
        lines = column(*(_line(file, now) for file in named[:most]), spacing=3)
        if len(named) > most:
            show = partial(self._show_all, title, named, total, now)
            more = link_button(_("Show all"), show)
            more.setAccessibleDescription(title)
            top.addWidget(more)
        if summary.unsaved[group] > most:
            unsaved = restoring.unsaved(summary.unsaved[group])
            lines.addWidget(Label(unsaved, _TONES[group], scale=SMALL))
        return column(top, _indented(lines), spacing=3)

    def _show_all(self, title: str, named: list[NamedFile], total: int, now: datetime) -> None:
        NamesDialog(self, title, named, total, now).open()


class NamesDialog(Dialog):
    def __init__(
        self, parent: QWidget, title: str, named: list[NamedFile], total: int, now: datetime
    ):
        is_cut = total > sum(file.files for file in named)
        first = ngettext(
            "The first {count} is listed.", "The first {count} are listed.", len(named)
        )
        super().__init__(parent, title, first if is_cut else "", width=600)
        self.table = RowsTable(_("Files"), [ColumnSpec(_("File"))], partial(_display, now), lines=2)
        self.table.horizontalHeader().hide()
        self.table.setMinimumHeight(320)
        self.table.rows_model.show(Rows.of(named))
        add_to(self.body, self.table)
        self.add_button(_("Close"), self.reject, primary=True)


def _line(file: NamedFile, now: datetime) -> QLayout:
    name = ElidedLabel(restoring.name_of(file))
    name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    is_edited = file.is_unsaved and file.group is Group.OLDER
    tone = Tone.WARNING if is_edited else Tone.MUTED
    remark = Label(restoring.remark_on(file, now), tone, scale=SMALL)
    remark.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return row(name, remark, spacing=16, grow=name)


def _indented(layout: QLayout) -> QLayout:
    layout.setContentsMargins(_INDENT, 0, 0, 0)
    return layout


def _display(now: datetime, file: NamedFile) -> RowDisplay:
    below = (formats.place(split(file.path)[0]), restoring.remark_on(file, now))
    name = formats.name(split(file.path)[1])
    icon_name = "triangle-alert" if file.is_unsaved else "file"
    return RowDisplay((name,), icon_name, below=" · ".join(filter(None, below)))
