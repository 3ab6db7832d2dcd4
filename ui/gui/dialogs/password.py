"""Asking for a destination's password, and for where it may be kept."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.destination import PasswordStorage
from app.domain.errors import Problem, Reason
from app.domain.keys import KEYRING_REASONS
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import Label, hint
from ui.gui.widgets.layout import add_to
from ui.gui.widgets.password import PasswordField
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _


def choose_password_storage(
    parent: QWidget,
    bridge: Bridge,
    reason: Reason,
    chosen: Callable[[PasswordStorage], object],
    with_login: bool = False,
) -> None:
    """Asks where to keep a password that the keyring cannot take."""
    title, again = {
        Reason.KEYRING_LOCKED: (_("Your keyring is locked"), _("Unlock")),
        Reason.KEYRING_REFUSED: (_("Your keyring refused"), _("Try again")),
        Reason.KEYRING_SILENT: (_("Your keyring does not answer"), _("Try again")),
    }.get(reason, (_("No keyring is running"), _("Look again")))
    dialog = Dialog(
        parent,
        title,
        _("Haypile keeps the password in your keyring, so that it can back up while you are away."),
        width=480,
    )
    in_file = _(
        "It can keep the password in a file instead. The file is not encrypted: anyone who can "
        "use your account, or read this computer’s disk, could then open your backups."
    )
    nowhere = _("Or it can ask you each time it starts. Backups wait until you have answered.")
    add_to(dialog.body, Label(in_file, wrap=True), Label(nowhere, wrap=True))
    if with_login:
        login = _(
            "The same applies to the storage’s login, which may give access to more than the "
            "backups."
        )
        dialog.body.addWidget(Label(login, wrap=True))

    def use_keyring() -> None:
        unlock = bridge.service.passwords.unlock_keyring
        bridge.call(parent, unlock, lambda _unlocked: chosen(PasswordStorage.KEYRING))

    dialog.add_button(_("Cancel"), dialog.reject)
    dialog.add_answer(_("Keep in a file"), partial(chosen, PasswordStorage.FILE))
    dialog.add_answer(_("Ask each time"), partial(chosen, PasswordStorage.NOWHERE))
    dialog.add_answer(again, use_keyring, True).setFocus()
    dialog.open()


class PasswordDialog(Dialog):
    """Asks for the password, tests it and stores it, then calls `done`."""

    def __init__(
        self, parent: QWidget | None, bridge: Bridge, plan: Plan, repository_id: str, done: Action
    ) -> None:
        destination = plan.at(repository_id)
        text = _("Enter the password of the backups on “{destination}”.")
        super().__init__(
            parent, _("Password needed"), text.format(destination=formats.name(destination.name))
        )
        self._bridge = bridge
        self._supply = partial(
            bridge.service.passwords.supply_wherever_lacking, plan.id, repository_id
        )
        self._destination, self._done = destination, done
        self._usual_storage = destination.password_storage
        self.field = PasswordField(_("Password"))
        self.remember = QCheckBox(_("Remember it, so that backups run unattended"))
        self.remember.setChecked(self._usual_storage is not PasswordStorage.NOWHERE)
        self.message = hint()
        add_to(self.body, self.field, self.remember, self.message)
        self.add_button(_("Cancel"), self.reject)
        self._submit = self.add_button(_("Continue"), self._submit_as_usual, primary=True)
        self.field.setFocus()

    def _submit_as_usual(self) -> None:
        if not self.remember.isChecked():
            self._check(PasswordStorage.NOWHERE)
        elif self._usual_storage is PasswordStorage.FILE:
            self._check(PasswordStorage.FILE)
        else:
            self._check(PasswordStorage.KEYRING)

    def _check(self, storage: PasswordStorage) -> None:
        self._submit.setEnabled(False)
        self.message.say(_("Checking the password…"), Tone.MUTED)
        work = partial(self._supply, self.field.edit.text(), storage)
        self._bridge.call(self, work, lambda _none: self._answer(self._done), self._refused)

    def _refused(self, problem: Problem) -> None:
        self._submit.setEnabled(True)
        if problem.reason in KEYRING_REASONS:
            self.message.say("")
            choose_password_storage(self, self._bridge, problem.reason, self._check)
            return
        wrong = problem.reason is Reason.PASSWORD_WRONG
        text = _("That is not the password.") if wrong else describe(problem, self._destination)
        self.message.say(text, Tone.BAD)
        self.field.edit.selectAll()
        self.field.setFocus()
