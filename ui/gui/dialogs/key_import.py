"""Importing a key: for a plan's destination, or on the way to recovering the plans."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QWidget

from app.domain.destination import PasswordStorage
from app.domain.errors import Problem, Reason
from app.domain.keys import KEYRING_REASONS, ImportedKey
from app.domain.location import Address
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.password import choose_password_storage
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import ElidedLabel, Label, hint
from ui.gui.widgets.layout import add_to, row
from ui.gui.widgets.password import PasswordField
from ui.gui.widgets.pickers import pick_file
from ui.text import formats, keys
from ui.text.problems import describe
from ui.text.translate import _

T = TypeVar("T")
_Work = Callable[[bytes, str | None, PasswordStorage], object]


def offer_key_import(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str, done: Action | None = None
) -> None:
    def work(path: bytes, password: str | None, _storage: PasswordStorage) -> ImportedKey:
        return bridge.service.keys.import_key(plan, path, password, repository_id).wait()

    def show_result(imported: ImportedKey) -> None:
        dialog = Dialog(parent, _("Import a key"), keys.imported(imported))
        dialog.add_answer(_("Close"), done or (lambda: None), primary=True)
        dialog.open()

    KeyImportDialog(parent, bridge, work, show_result).open()


def connect_with_key(
    parent: QWidget, bridge: Bridge, address: Address, done: Callable[[list[Plan]], object]
) -> None:
    def work(path: bytes, password: str | None, storage: PasswordStorage) -> list[Plan]:
        return bridge.service.recovery.connect(address, password, storage, path)

    dialog = KeyImportDialog(parent, bridge, work, done)
    dialog.message.say(_("These backups do not hold their key, so they need your copy."))
    dialog.open()


class KeyImportDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        bridge: Bridge,
        work: Callable[[bytes, str | None, PasswordStorage], T],
        done: Callable[[T], object],
    ) -> None:
        text = _(
            "Choose an exported key, or a text file in which you have typed the key’s lines from "
            "a recovery sheet. Haypile tests it before it changes anything."
        )
        super().__init__(parent, _("Import a key"), text, width=480)
        self._bridge = bridge
        self._work: _Work = work
        self._done: Callable[..., object] = done
        self._path = b""
        self._file = ElidedLabel(_("No file is chosen."), Tone.MUTED)
        self._file.setMaximumWidth(340)
        self.field = PasswordField(_("Password"))
        self.message = hint()
        choose = button(_("Choose the key file…"), self._pick)
        self.body.addLayout(row(choose, self._file, grow=self._file))
        self.body.addWidget(Label(_("The password at the time when the key was saved")))
        add_to(self.body, self.field, self.message)
        self.add_button(_("Cancel"), self.reject)
        self._submit = self.add_button(_("Import"), self._import, primary=True)
        self._submit.setEnabled(False)
        choose.setFocus()

    def _pick(self) -> None:
        pick_file(self, _("Choose the key file"), self._on_file)

    def _on_file(self, path: bytes) -> None:
        self._path = path
        self._file.say(formats.path(path), Tone.TEXT)
        self._submit.setEnabled(True)
        self.field.setFocus()

    def _import(self, storage: PasswordStorage = PasswordStorage.KEYRING) -> None:
        self._submit.setEnabled(False)
        self.message.say(_("Testing the key…"), Tone.MUTED)
        work = partial(self._work, self._path, self.field.edit.text() or None, storage)
        self._bridge.call(
            self, work, lambda result: self._answer(partial(self._done, result)), self._show_problem
        )

    def _show_problem(self, problem: Problem) -> None:
        self._submit.setEnabled(True)
        if problem.reason in KEYRING_REASONS:
            self.message.say("")
            choose_password_storage(self, self._bridge, problem.reason, self._import)
            return
        self.message.say(describe(problem), Tone.BAD)
        if problem.reason is Reason.KEY_PASSWORD_NEEDED:
            self.field.edit.selectAll()
            self.field.setFocus()
