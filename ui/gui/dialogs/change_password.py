"""Changing the password at all of a plan's destinations."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.errors import HaypileError, Problem
from app.domain.events import JobKind
from app.domain.keys import PasswordChange
from app.domain.plan import Plan
from app.domain.settings import check_password
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import fixes_for
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import Label, hint
from ui.gui.widgets.layout import add_to, column, panel
from ui.gui.widgets.password import NewPasswordField
from ui.gui.widgets.password_strength import strength
from ui.text import formats, keys
from ui.text.problems import describe
from ui.text.translate import _


class ChangePasswordDialog(Dialog):
    def __init__(self, parent: QWidget, bridge: Bridge, plan: Plan) -> None:
        text = _(
            "The new password opens all backups, old and new. If you lose it, nobody can reset it. "
            "Other computers that use these destinations will ask for it."
        )
        super().__init__(parent, _("Change the password"), text, width=500)
        self._bridge, self._plan = bridge, plan
        self._results: dict[str, Message] = {}
        self.field = NewPasswordField(_("New password"))
        self.advice = hint()
        self.banners = Banners()
        names = Label(_("New password")), Label(_("The same password again"))
        self._fields = panel(
            column(names[0], self.field, names[1], self.field.again_row, self.advice, spacing=4)
        )
        add_to(self.body, self._fields, self.banners)
        self._close = self.add_button(_("Cancel"), self.reject)
        self._submit = self.add_button(_("Change password"), self._start, primary=True)
        self.setTabOrder(self.field.edit, self.field.again)
        self.field.edit.textChanged.connect(self._validate)
        self.field.again.textChanged.connect(self._validate)
        self.field.setFocus()
        self._validate()

    def _validate(self) -> None:
        first, second = self.field.edit.text(), self.field.again.text()
        words, is_valid = strength(first), True
        try:
            check_password(first)
        except HaypileError as error:
            words, is_valid = (describe(error.problem) if first else "", Tone.BAD), False
        if not first.startswith(second):
            words = _("The two passwords differ."), Tone.BAD
        self.advice.setText(words[0])
        self.advice.set_tone(words[1])
        self._submit.setEnabled(is_valid and first == second)

    def _start(self) -> None:
        service = self._bridge.service
        for part in (self._fields, self._submit, self.text):
            part.hide()
        self._close.setText(_("Close"))
        self._close.setFocus()
        others = [job.activity for job in service.jobs.active()]
        busy = {each.repository_id for each in others if each.kind is JobKind.BACKUP}
        for job in service.keys.change_password(self._plan, self.field.edit.text()):
            repository_id = job.activity.repository_id
            text = (
                _("“{destination}” gets the new password after the backup that is running.")
                if repository_id in busy
                else _("Changing the password of “{destination}”…")
            )
            name = formats.name(self._plan.at(repository_id).name)
            self._say(repository_id, Message(text.format(destination=name), Tone.ACCENT))
            self._bridge.watch(self, job, self._on_changed, partial(self._fail, repository_id))

    def _on_changed(self, change: PasswordChange) -> None:
        repository_id = change.destination.repository_id
        message = Message(keys.password_change(change), Tone.GOOD)
        if change.problem and change.will_follow:
            message = message._replace(tone=Tone.ACCENT)
        elif change.problem:
            arguments = (self, self._bridge, self._plan, repository_id)
            fixes = fixes_for(*arguments, change.problem, self._start)
            message = Message(message.text, Tone.BAD, fixes[-1:])
        self._say(repository_id, message)
        if not change.problem:
            self.text.say(keys.OLD_EXPORTS)

    def _fail(self, repository_id: str, problem: Problem) -> None:
        self._say(repository_id, Message(describe(problem, self._plan.at(repository_id)), Tone.BAD))

    def _say(self, repository_id: str, message: Message) -> None:
        self._results[repository_id] = message
        self.banners.say(list(self._results.values()))
