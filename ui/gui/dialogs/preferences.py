"""Preferences: start at login, notifications, and forgetting the list of files."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QLayout, QWidget

from app.domain.errors import Problem
from app.domain.notices import NoticeChoices
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button
from ui.gui.widgets.dialog import Dialog, confirm, show_problem
from ui.gui.widgets.labels import SMALL, Label, hint
from ui.gui.widgets.layout import STRETCH, Card, add_to, column, row
from ui.text.translate import _


class PreferencesDialog(Dialog):
    """Each change is saved as it is made."""

    def __init__(self, bridge: Bridge, parent: QWidget | None = None) -> None:
        super().__init__(parent, _("Preferences"), width=480)
        self._bridge = bridge
        self._preferences = bridge.service.preferences
        self._save = partial(bridge.save, self, failed=self._not_saved)

        self.start_at_login = QCheckBox(_("Start Haypile when I log in"))
        self.start_at_login.clicked.connect(self._save_start)
        start = Card(_("Start at login"))
        why = _("Scheduled backups run only while Haypile does.")
        start.body.addLayout(_explained(self.start_at_login, why))

        self.problems = QCheckBox(_("When backups need my attention"))
        self.drives = QCheckBox(_("When to plug in or unplug a drive"))
        notices = Card(_("Notifications"))
        which = _("Failed, incomplete, overdue or running out of space.")
        add_to(notices.body, _explained(self.problems, which), self.drives)
        for box in (self.problems, self.drives):
            box.clicked.connect(self._save_notices)

        self.forget = button(_("Forget the list of files"), self._confirm_forgetting)
        self.forgotten = Label(tone=Tone.GOOD, scale=SMALL)
        privacy = Card(_("List of files"))
        about = _(
            "Haypile keeps the names of your backed-up files on this computer, so that you can "
            "search them with the drive unplugged. They are encrypted if the backups are."
        )
        add_to(privacy.body, hint(about), row(self.forget, self.forgotten, STRETCH, spacing=12))
        add_to(self.body, start, notices, privacy)
        self.add_button(_("Close"), self.accept, primary=True).setFocus()
        for box in self._boxes():
            box.setEnabled(False)
        self._load()

    def _boxes(self) -> tuple[QCheckBox, ...]:
        return self.start_at_login, self.problems, self.drives

    def _load(self) -> None:
        def read() -> tuple[bool, ...]:
            choices = self._preferences.notices()
            return self._preferences.starts_at_login(), choices.problems, choices.drives

        # In the queue of writes, so that it sees every one before it.
        self._bridge.save(self, read, self._show)

    def _show(self, values: tuple[bool, ...]) -> None:
        for box, value in zip(self._boxes(), values, strict=True):
            box.setChecked(value)
            box.setEnabled(True)

    def _save_start(self, enabled: bool) -> None:
        self._save(lambda: self._preferences.set_start_at_login(enabled))

    def _save_notices(self) -> None:
        choices = NoticeChoices(self.problems.isChecked(), self.drives.isChecked())
        self._save(lambda: self._preferences.set_notices(choices))

    def _not_saved(self, problem: Problem) -> None:
        self._load()
        show_problem(self, problem)

    def _confirm_forgetting(self) -> None:
        text = _(
            "Your backups stay as they are. Haypile makes the list again when you next back "
            "up or restore, which takes longer that once and needs the destination."
        )
        confirm(
            self, _("Forget the list of files?"), text, _("Forget"), self._forget, destructive=True
        )

    def _forget(self) -> None:
        self.forgotten.setText("")
        forget, done = self._bridge.service.browse.forget, _("The list is forgotten.")
        self._bridge.call(self, forget, lambda _none: self.forgotten.setText(done))


def _explained(box: QCheckBox, text: str) -> QLayout:
    box.setAccessibleDescription(text)
    explanation = hint(text)
    explanation.setContentsMargins(24, 0, 0, 0)
    return column(box, explanation, spacing=2)
