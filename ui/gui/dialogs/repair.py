"""The repair dialog. It repairs what it can without loss, and asks before giving up data."""

from functools import partial
from operator import itemgetter

from PySide6.QtWidgets import QWidget

from app.domain.errors import Problem, Reason
from app.domain.plan import Plan
from app.domain.repair import DataLoss, RepairResult
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import fixes_for
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button, link_button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import Label, heading
from ui.gui.widgets.layout import add_to, clear, row
from ui.gui.widgets.progress import ProgressRow
from ui.gui.widgets.table import Column, Table
from ui.text import formats, repairs
from ui.text.translate import _

_WIDTH = 540
_MOST_ROWS = 7


class RepairDialog(Dialog):
    """Closing it lets the repair go on, and the overview shows it."""

    def __init__(self, parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str):
        name = formats.name(plan.at(repository_id).name)
        title = _("Repair the backups on {destination}").format(destination=name)
        super().__init__(parent, title, width=_WIDTH)
        self._bridge, self._plan, self._id = bridge, plan, repository_id
        self._at_stake = DataLoss()
        self.progress = ProgressRow()
        self.verdict = Label(bold=True, wrap=True)
        self.steps = Label(wrap=True)
        self._stakes_title = heading(_("If the repair continues"))
        self.stakes = Label(wrap=True)
        self.lost: Table[tuple[str, str]] = Table(
            _("What is lost"),
            [Column(_("Name"), itemgetter(0), stretch=True), Column(_("Lost"), itemgetter(1))],
        )
        self._parts = (self.verdict, self.steps, self._stakes_title, self.stakes, self.lost)
        add_to(self.body, self.progress, *self._parts)
        self._fixes = row()
        self.buttons.addLayout(self._fixes)
        self.give_up = self.add_button(
            _("Give up this data"), lambda: self._start(self._at_stake), destructive=True
        )
        self.leave = self.add_button(_("Close"), self.reject, primary=True)
        bridge.service_event.connect(self.progress.on_event)
        self._start()

    def _start(self, accepted: DataLoss | None = None) -> None:
        for part in (*self._parts, self.give_up):
            part.hide()
        clear(self._fixes)
        job = self._bridge.service.repairs.start(self._plan, self._id, accepted)
        self.progress.follow(job)
        self.progress.show()
        self.leave.setFocus()
        self._bridge.watch(
            self, job, self._show, lambda cause: self._show(RepairResult(problem=cause))
        )

    def _show(self, result: RepairResult) -> None:
        self._at_stake = result.at_stake
        self.progress.hide()
        is_whole = result.is_sound and not (result.given_up or result.zeroed)
        self.verdict.say(
            repairs.verdict(result, self._plan.at(self._id)),
            Tone.GOOD if is_whole else Tone.WARNING,
        )
        self.steps.say("\n".join([*repairs.steps(result), *repairs.given_up(result.given_up)]))
        self._stakes_title.setVisible(bool(result.at_stake))
        self.stakes.say("\n".join(repairs.at_stake(result)) if result.at_stake else "")
        self.lost.show_values(repairs.loss_rows(result.at_stake or result.given_up))
        self.lost.setVisible(bool(self.lost.values))
        self.lost.fit_height(_MOST_ROWS)
        self.give_up.setVisible(bool(result.at_stake))
        if result.problem:
            self._offer_fixes(result.problem)
        elif result.at_stake:
            self._fixes.addWidget(button(_("Search again"), self._start))
        self.leave.setFocus()

    def _offer_fixes(self, problem: Problem) -> None:
        if problem.detail and problem.reason is not Reason.STOPPED:
            details = partial(self._bridge.show_problem, self, problem)
            self._fixes.addWidget(link_button(_("Details"), details))
        for fix in fixes_for(self, self._bridge, self._plan, self._id, problem, self._start):
            self._fixes.addWidget(button(*fix))
