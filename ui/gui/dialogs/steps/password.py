"""The last step: a new password, or that of the backups which are already there."""

from PySide6.QtWidgets import QCheckBox

from app.domain.errors import HaypileError
from app.domain.location import Inspection
from app.domain.settings import check_password
from ui.gui.dialogs.steps.step import Step
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.labels import Label, hint
from ui.gui.widgets.layout import GAP, STRETCH, add_to, column, panel, row
from ui.gui.widgets.password import NewPasswordField, PasswordField
from ui.gui.widgets.password_strength import strength
from ui.text.problems import describe
from ui.text.translate import _


class PasswordStep(Step):
    def __init__(self) -> None:
        super().__init__()
        self.more = column(spacing=GAP)
        """For what else the last step has to say or ask."""

    @property
    def password(self) -> str | None:
        """None for backups that are not encrypted."""
        raise NotImplementedError


def password_step_for(inspection: Inspection | None) -> PasswordStep:
    """Asks for the password of the backups that were found, or else for a new one."""
    if inspection and inspection.repository_id:
        return KnownPasswordStep(restoring=False, encrypted=inspection.encrypted)
    return NewPasswordStep()


class NewPasswordStep(PasswordStep):
    def __init__(self) -> None:
        super().__init__()
        self.heading, self.button_text = _("Choose a password"), _("Start backing up")
        self.field = NewPasswordField(_("Password"))
        self.advice = hint()
        self.mismatch = hint()
        self._unencrypted = QCheckBox(_("Do not encrypt these backups"))
        self._advanced = link_button(_("Advanced"), self._reveal_advanced)
        first = (Label(_("Password")), self.field, self.advice)
        second = (Label(_("The same password again")), self.field.again_row, self.mismatch)
        self._fields = panel(column(*first, *second, spacing=4))
        self.advice.setContentsMargins(0, 0, 0, 8)
        add_to(self.body, self._fields, self.banners)
        add_to(self.body, self.more, row(self._advanced, self._unencrypted, STRETCH), STRETCH)
        self._unencrypted.hide()
        self.setFocusProxy(self.field.edit)
        self.setTabOrder(self.field.edit, self.field.again)
        self.field.edit.textChanged.connect(self._show)
        self.field.edit.returnPressed.connect(self.field.again.setFocus)
        self.field.again.textChanged.connect(self._show)
        self.field.again.returnPressed.connect(self._enter)
        self._unencrypted.toggled.connect(self._show)
        self._show()

    @property
    def password(self) -> str | None:
        return None if self._unencrypted.isChecked() else self.field.edit.text()

    def _reveal_advanced(self) -> None:
        self._unencrypted.show()
        self._unencrypted.setFocus()
        self._advanced.hide()

    def _enter(self) -> None:
        self._show_mismatch(self.field.again.text() != self.field.edit.text())
        self.submitted.emit()

    def _show(self) -> None:
        first, second = self.field.edit.text(), self.field.again.text()
        self.ready = self.password is None or first == second
        try:
            check_password(first)
            self.advice.say(*strength(first))
        except HaypileError as error:
            self.ready = self.password is None
            if first:
                self.advice.say(describe(error.problem), Tone.BAD)
            else:
                self.advice.say(
                    _("It encrypts your backups, so that only you can read them."), Tone.MUTED
                )
        self._show_mismatch(not first.startswith(second))
        self._fields.setEnabled(self.password is not None)
        if self.password is None:
            warning = _("Anyone who gets hold of the destination can read all of these files.")
        else:
            warning = _(
                "If you lose this password, your backups are lost too: nobody can reset it. "
                "Write it down, and keep it away from this computer."
            )
        self.banners.say([Message(warning)])
        self.changed.emit()

    def _show_mismatch(self, differ: bool) -> None:
        self.mismatch.setText(_("The two passwords differ.") if differ else "")
        self.mismatch.set_tone(Tone.BAD)


class KnownPasswordStep(PasswordStep):
    """For backups that exist. Their password is not validated, and may even be empty."""

    def __init__(self, restoring: bool, encrypted: bool = True) -> None:
        super().__init__()
        self._encrypted = encrypted
        self.ready = True
        self.button_text = _("Open backup") if restoring else _("Start backing up")
        self.field = PasswordField(_("Password"))
        if encrypted:
            self.heading = _("Enter the backup’s password")
            self.body.addWidget(
                Label(_("It was chosen when the first backup was made here."), wrap=True)
            )
            self.body.addWidget(self.field)
            self.setFocusProxy(self.field.edit)
        else:
            self.heading = _("The backups here have no password")
            warning = _(
                "They are not encrypted, so yours will not be either. "
                "To use a password, go back and choose another folder."
            )
            self.banners.say([Message(warning)])
        add_to(self.body, self.banners, self.more, STRETCH)
        self.field.edit.returnPressed.connect(self.submitted)

    @property
    def password(self) -> str | None:
        return self.field.edit.text() if self._encrypted else None

    def refuse(self) -> None:
        self.banners.say([Message(_("That is not the password. Try again."), Tone.BAD)])
        self.field.edit.selectAll()
