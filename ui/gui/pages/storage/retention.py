"""Which backups to keep. It saves as one types, but a rule that removes more waits for a click."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox

from app.domain.errors import HaypileError, Problem
from app.domain.retention import check_retention
from app.domain.schedule import Retention
from ui.gui.bridge import Bridge
from ui.gui.pages.storage.feed import StorageFeed
from ui.gui.pages.storage.rule import RuleForm
from ui.gui.plan_editor import PlanEditor
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button
from ui.gui.widgets.dialog import show_problem
from ui.gui.widgets.labels import heading, hint, plain_tooltip
from ui.gui.widgets.layout import STRETCH, Card, add_to, panel, row
from ui.text import schedule as wording
from ui.text.problems import describe
from ui.text.translate import _, ngettext


class RetentionCard(Card):
    asking = Signal()
    """A draft has begun to wait for the user."""

    def __init__(self, feed: StorageFeed) -> None:
        super().__init__()
        self.setAccessibleName(_("Which backups to keep"))
        self._feed, self._drafts = feed, feed.bridge.service.rule_drafts
        self._plan_id = ""
        self._saved: Retention | None = None
        self._unanswered = 0
        self._is_draft = False
        self.rule = RuleForm()
        self.effect = hint()
        self.confirm = button(_("Use it"), self._confirm)
        self.undo = button(_("Undo"), self._undo)
        self._answers = panel(row(self.confirm, self.undo, STRETCH))
        self._answers.hide()
        self.body.setContentsMargins(16, 10, 16, 12)
        self.body.setSpacing(6)
        top = row(heading(_("Keep")), STRETCH, self.rule.kind)
        add_to(self.body, top, self.rule, self.effect, self._answers, STRETCH)
        self.rule.edited.connect(self._save)

    def show_state(self) -> None:
        plan = self._feed.plan
        if plan.id != self._plan_id:
            self._plan_id, self._is_draft = plan.id, False
            self.rule.start_over(plan.settings.retention)
            self._saved = None
        if plan.settings.retention != self._saved:
            self._saved = plan.settings.retention
            self._read_back()
        self._describe()

    def _save(self, is_finished: bool) -> None:
        self._call(partial(self._drafts.propose, self._plan_id, self.rule.retention, is_finished))

    def _confirm(self) -> None:
        self.rule.kind.setFocus()
        self._call(partial(self._drafts.confirm, self._plan_id, self.rule.retention))

    def _undo(self) -> None:
        self.rule.kind.setFocus()
        self._call(partial(self._drafts.discard, self._plan_id))

    def _read_back(self) -> None:
        self._call(lambda: None)

    def _call(self, change: Callable[[], object]) -> None:
        """Then shows what is stored, unless the user has typed on meanwhile."""
        plan_id, service = self._plan_id, self._feed.bridge.service

        def work() -> tuple[Retention, Retention | None]:
            change()
            return service.plans.get(plan_id).settings.retention, self._drafts.get(plan_id)

        def done(stored: tuple[Retention, Retention | None]) -> None:
            self._unanswered -= 1
            if plan_id == self._plan_id and not self._unanswered:
                saved, draft = stored
                self._is_draft = draft is not None
                if not self.rule.is_typing:
                    self.rule.set_retention(draft or saved)
                self._feed.load()
                self._describe()

        def failed(problem: Problem) -> None:
            self._unanswered -= 1
            show_problem(self, problem)

        self._unanswered += 1
        self._feed.bridge.save(self, work, done, failed)

    def _describe(self) -> None:
        rule, is_asking = self.rule.retention, self._is_draft and not self.rule.is_typing
        if is_asking and self._answers.isHidden():
            self.asking.emit()
        self._answers.setVisible(is_asking)
        try:
            check_retention(rule)
        except HaypileError as error:
            self.effect.say(describe(error.problem), Tone.BAD)
            self.confirm.setEnabled(False)
            return
        self.confirm.setEnabled(True)
        if is_asking:
            self.effect.say(self._warning(), Tone.WARNING)
        else:
            self.effect.say(wording.survival(rule, self._feed.plan.settings.schedule), Tone.MUTED)

    def _warning(self) -> str:
        figures = self._feed.figures
        going = sum(not each.stays for each in figures.report.verdicts) if figures else 0
        if not going:
            return _("This rule keeps fewer backups, and is not in use yet.")
        return ngettext(
            "This rule would remove {count} backup here, and is not in use yet.",
            "This rule would remove {count} backups here, and is not in use yet.",
            going,
        )


class FreesRoomChoice(QCheckBox):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__(_("When a backup does not fit, remove the oldest without asking"))
        self.editor = PlanEditor(bridge, self)
        spared = _(
            "Pinned backups, the newest one, a file’s last sound copy and a lost computer’s last "
            "backup always stay."
        )
        self.setToolTip(plain_tooltip(spared))
        self.clicked.connect(lambda: self.editor.save(frees_room=self.isChecked()))
        self.editor.changed.connect(self._show_saved)

    def _show_saved(self) -> None:
        if plan := self.editor.plan:
            self.setChecked(plan.settings.frees_room)
