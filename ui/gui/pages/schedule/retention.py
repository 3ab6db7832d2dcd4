"""Which backups to keep. A rule deletes things, so it is previewed and saved only on request."""

from dataclasses import replace
from functools import partial

from app.domain.errors import HaypileError
from app.domain.plan import Plan
from app.domain.retention import check_retention
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.schedule.backups import BackupsPanel
from ui.gui.pages.schedule.rule import RuleForm
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button, primary_button
from ui.gui.widgets.labels import Label, heading
from ui.gui.widgets.layout import STRETCH, Card, column, row
from ui.text import formats
from ui.text import schedule as wording
from ui.text.problems import describe
from ui.text.translate import _


class RetentionCard(Card):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.setAccessibleName(_("Which backups to keep"))
        self._bridge = bridge
        self._plan: Plan | None = None
        self._status: PlanStatus | None = None

        self.space = Label(tone=Tone.MUTED)
        self.survival = Label(tone=Tone.MUTED, wrap=True)
        self.rule = RuleForm()
        self.effect = Label(wrap=True)
        self.save = primary_button(_("Save"), self._save)
        self.discard = button(_("Discard"), self._discard)
        self.backups = BackupsPanel(bridge)
        self.remove_now = button(_("Remove now…"), self.backups.remove_unneeded)

        buttons = row(self.save, self.discard, self.remove_now, STRETCH)
        left = column(self.rule, self.effect, buttons, STRETCH, spacing=10)
        self.body.addLayout(row(heading(_("Which backups to keep")), STRETCH, self.space))
        self.body.addWidget(self.survival)
        self.body.addLayout(row(left, self.backups, spacing=20, grow=self.backups), 1)

        self.rule.edited.connect(self.reload)
        self.backups.changed.connect(self._describe)

    @property
    def _edited(self) -> bool:
        return self._plan is not None and self.rule.retention != self._plan.settings.retention

    def set_plan(self, plan: Plan) -> None:
        keeps_draft = self._edited and self._plan is not None and self._plan.id == plan.id
        self._plan = plan
        if not keeps_draft:
            self.rule.set_retention(plan.settings.retention)
        self.backups.set_plan(plan)
        self._describe()

    def show_status(self, status: PlanStatus) -> None:
        self._status = status
        self._describe_space()

    def reload(self) -> None:
        if not self._rule_error():
            self.backups.preview(self.rule.retention)
        self._describe()

    def _rule_error(self) -> str:
        try:
            check_retention(self.rule.retention)
        except HaypileError as error:
            return describe(error.problem)
        return ""

    def _describe(self) -> None:
        if self._plan is None:
            return
        going = sum(not verdict.stays for verdict in self.backups.verdicts)
        if error_text := self._rule_error():
            self.effect.say(error_text, Tone.BAD)
        else:
            self.survival.setText(
                wording.survival(self.rule.retention, self._plan.settings.schedule)
            )
            effect = wording.effect(len(self.backups.verdicts), going, saved=not self._edited)
            self.effect.say(effect, Tone.WARNING if going and self._edited else Tone.MUTED)
        self.save.setVisible(self._edited)
        self.save.setEnabled(not error_text)
        self.discard.setVisible(self._edited)
        self.remove_now.setVisible(going > 0 and not self._edited)
        self.remove_now.setEnabled(not self.backups.removing)
        self._describe_space()

    def _describe_space(self) -> None:
        self.space.clear()
        for each in self._status.destinations if self._status else ():
            if each.destination.repository_id == self.backups.repository_id and each.space:
                text = _("{size} free").format(size=formats.size(each.space.free))
                self.space.say(text, Tone.WARNING if each.filling_up else Tone.MUTED)

    def _save(self) -> None:
        if self._plan:
            change = partial(replace, retention=self.rule.retention)
            save = partial(self._bridge.service.plans.edit, self._plan.id, change)
            self.rule.kind.setFocus()
            self._bridge.save(self, save)

    def _discard(self) -> None:
        if self._plan:
            self.rule.kind.setFocus()
            self.rule.set_retention(self._plan.settings.retention)
            self.reload()
