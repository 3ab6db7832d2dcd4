"""Starting a check, and what the overview says of its findings."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.checks import CheckResult
from app.domain.damage import Damage
from app.domain.errors import Reason
from app.domain.plan import Plan
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Message
from ui.gui.widgets.fixes import fixes_for, offer_fix
from ui.text import checks, formats
from ui.text.problems import describe
from ui.text.translate import _


def check_now(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str | None, full: bool = False
) -> None:
    """Without a destination, it checks all, and minds an absent one only if all are."""
    absent: list[CheckResult] = []

    def ended(checked: CheckResult) -> None:
        run = checked.details.run
        if run.problem and run.problem.reason is Reason.DESTINATION_ABSENT:
            absent.append(checked)
            if len(absent) < len(jobs):
                return
        if run.problem:
            retry = partial(check_now, parent, bridge, plan, run.repository_id, full)
            offer_fix(parent, bridge, plan, run.repository_id, run.problem, retry)
        elif not checked.check_state.alarm and checked.damage != Damage():
            show_damage(parent, bridge, plan, run.repository_id)  # No banner tells of these.

    jobs = bridge.service.checks.start(plan, repository_id, full)
    for job in jobs:
        bridge.watch(parent, job, ended)


check_everything = partial(check_now, full=True)


def show_damage(parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
    from ui.gui.dialogs.checks.report import DamageReport, Findings

    def load() -> Findings:
        return Findings.of(bridge.service.checks.damage(repository_id))

    def show(findings: Findings) -> None:
        mend = partial(repair, parent, bridge, plan, repository_id)
        DamageReport(parent, plan.at(repository_id), findings, bridge.service.now(), mend).open()

    bridge.call(parent, load, show)


def repair(parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
    from ui.gui.dialogs.repair.dialog import RepairDialog

    RepairDialog(parent, bridge, plan, repository_id).open()


def messages(page: QWidget, bridge: Bridge, status: PlanStatus) -> Iterator[Message]:
    for each in status.destinations:
        here = (page, bridge, status.plan, each.destination.repository_id)
        alarm, failure = each.check_state.alarm, each.check_state.failure
        again = partial(check_now, *here)
        if alarm:
            mend = (_("Repair"), partial(repair, *here))
            actions = [(_("Show files"), partial(show_damage, *here))]
            actions.append(mend if alarm.needs_repair else (_("Check again"), again))
            message = Message(checks.alarm_sentence(alarm), Tone.BAD, actions)
        elif failure and not each.checking:
            text = _("The last check failed. {cause}").format(cause=describe(failure))
            message = Message(text, Tone.WARNING, fixes_for(*here, failure, again))
        else:
            continue
        if len(status.destinations) > 1:
            name = formats.name(each.destination.name)
            text = _("{destination}: {message}").format(destination=name, message=message.text)
            message = message._replace(text=text)
        yield message
