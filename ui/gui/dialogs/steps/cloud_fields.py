"""The fields of a cloud's form. One set serves every kind, which labels those that it needs."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from app.domain.cloud_forms import Field, Form, entries_of, form_of, named_in
from app.domain.connection import RcloneRemote
from app.domain.location import Cloud
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button, icon_button
from ui.gui.widgets.fields import choice_field
from ui.gui.widgets.labels import ElidedLabel, Label, hint
from ui.gui.widgets.layout import GAP, panel, row, tab_as_laid_out
from ui.gui.widgets.password import PasswordField
from ui.gui.widgets.pickers import pick_file
from ui.text import formats
from ui.text.cloud_forms import FORMS
from ui.text.translate import _


class CloudFields(QWidget):
    changed = Signal()
    form_changed = Signal()
    entered = Signal()
    remotes_wanted = Signal()

    def __init__(self, known: Cloud | None) -> None:
        super().__init__()
        self.form = form_of(known) if known else Form.NEXTCLOUD
        self.key_file = known.key_file if known else None
        self._typed = {self.form: entries_of(known)} if known else {}
        """Each form keeps its own entries, so that no password goes to another kind's server."""
        self._named: dict[Field, str] = {}
        self._kind = choice_field(_("Storage"), [text.name for text in FORMS.values()])
        self._kind.setCurrentIndex(list(FORMS).index(self.form))
        self._help = hint()
        self._help.setContentsMargins(0, 0, 0, 6)
        self._secret = PasswordField("")
        self.edits = {
            field: QLineEdit() for field in (Field.ADDRESS, Field.TOP, Field.FOLDER, Field.USER)
        } | {Field.SECRET: self._secret.edit}
        self._remote = choice_field(_("Remote"), [])
        self._key_name = ElidedLabel(tone=Tone.MUTED)
        self._no_key = icon_button("x", _("Use a password"), partial(self._use_key, None))
        self._lay_out()
        self._show_form()
        for edit in self.edits.values():
            edit.textChanged.connect(self.changed)
            edit.returnPressed.connect(self.entered)
        self.edits[Field.ADDRESS].textChanged.connect(self._spread_address)
        self._kind.currentIndexChanged.connect(self._switch)
        self._remote.activated.connect(self._choose_remote)

    @property
    def entries(self) -> dict[Field, str]:
        return {field: self.edits[field].text() for field in FORMS[self.form].rows}

    @property
    def label_width(self) -> int:
        """That of the longest, so that the fields stay in place when the kind changes."""
        names = (each.label for text in FORMS.values() for each in text.rows.values())
        return max(map(self.fontMetrics().horizontalAdvance, names))

    def choose(self, form: Form) -> None:
        self._kind.setCurrentIndex(list(FORMS).index(form))
        self.focus(Field.ADDRESS)

    def lacking(self) -> Field | None:
        """The first empty field that is needed. The secret may be a stored one."""
        needed = (Field.ADDRESS, Field.TOP, Field.USER)
        return next(
            (f for f, text in self.entries.items() if f in needed and not text.strip()), None
        )

    def focus(self, field: Field | None = None) -> None:
        """Without a field, or if this form lacks it, the first one or the choice of kind."""
        shown = [f for f, edit in self.edits.items() if edit.isVisibleTo(self)]
        edit = self.edits[field if field in shown else shown[0]]
        self.setFocusProxy(edit if field else self._kind)
        self.setFocus()
        if edit is not self.edits[Field.ADDRESS]:
            edit.selectAll()

    def show_remotes(self, remotes: Sequence[RcloneRemote]) -> None:
        """One that was chosen stays chosen, even if it has gone from the configuration."""
        chosen = self.edits[Field.ADDRESS].text()
        names = {each.name: f"{each.name} ({each.kind})" for each in remotes}
        if chosen:
            names.setdefault(chosen, chosen)
        self._remote.clear()
        self._remote.setPlaceholderText(_("None is set up yet"))
        for name, text in names.items():
            self._remote.addItem(formats.text(text), name)
        self._remote.setCurrentIndex(max(self._remote.findData(chosen), 0))
        self._choose_remote()

    def _lay_out(self) -> None:
        again = button(_("Look again"), self.remotes_wanted.emit)
        choose = button(_("Choose…"), partial(pick_file, self, _("Key file"), self._use_key))
        self._remote_row = panel(row(self._remote, again, grow=self._remote))
        self._key_row = panel(row(self._key_name, self._no_key, choose, grow=self._key_name))
        self._widgets: dict[Field, QWidget] = {**self.edits, Field.SECRET: self._secret}
        self._labels = {
            widget: Label()
            for widget in (self._kind, self._remote_row, *self._widgets.values(), self._key_row)
        }
        self._labels[self._kind].setText(_("Storage"))
        self._labels[self._remote_row].setText(_("Remote"))
        self._labels[self._key_row].setText(_("Key file"))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(GAP)
        grid.setColumnStretch(1, 1)
        for widget, label in self._labels.items():
            grid.addWidget(label, line := grid.rowCount(), 0)
            grid.addWidget(widget, line, 1)
            if widget is self._kind:
                grid.addWidget(self._help, line + 1, 1)
        grid.setColumnMinimumWidth(0, self.label_width)
        self._kind.setMinimumWidth(1)
        self._remote.setMinimumWidth(1)
        tab_as_laid_out(grid)

    def _switch(self, index: int) -> None:
        self._typed[self.form] = self.entries
        self.form = list(FORMS)[index]
        self._show_form()
        self.form_changed.emit()

    def _show_form(self) -> None:
        text, typed = FORMS[self.form], self._typed.get(self.form, {})
        self._help.setText(text.help)
        for field, edit in self.edits.items():
            with QSignalBlocker(edit):
                edit.setText(typed.get(field, ""))
            if field in text.rows:
                label, example = text.rows[field]
                self._labels[self._widgets[field]].setText(label)
                edit.setAccessibleName(label)
                edit.setPlaceholderText(example)
        self._named = named_in(self.form, typed.get(Field.ADDRESS, ""))
        self._show_rows()

    def _show_rows(self) -> None:
        shown = {self._kind, *(self._widgets[field] for field in FORMS[self.form].rows)}
        if self.form is Form.RCLONE:
            shown ^= {self.edits[Field.ADDRESS], self._remote_row}
        if self.form is Form.SFTP:
            shown ^= {self._key_row, self._secret} if self.key_file else {self._key_row}
        for widget, label in self._labels.items():
            widget.setVisible(widget in shown)
            label.setVisible(widget in shown)
        key = formats.path(self.key_file) if self.key_file else _("In place of the password")
        self._key_name.setText(key)
        self._no_key.setVisible(bool(self.key_file))

    def _spread_address(self, address: str) -> None:
        """Shows in their own fields the user, share or folder that a pasted address names."""
        before, self._named = self._named, named_in(self.form, address)
        for field, edit in self.edits.items():
            old, new = before.get(field, ""), self._named.get(field, "")
            if new != old and (new or edit.text() == old):
                edit.setText(new)

    def _choose_remote(self) -> None:
        self.edits[Field.ADDRESS].setText(self._remote.currentData() or "")

    def _use_key(self, file: bytes | None) -> None:
        self.key_file = file
        self._show_rows()
        self.changed.emit()
