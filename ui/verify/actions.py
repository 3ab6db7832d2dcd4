"""Starting a check, and what the overview says of its findings."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QWidget

from app.errors import Reason
from app.model.damage import Damage
from app.model.plan import Plan
from app.model.proof import Checked
from app.model.status import PlanStatus
from ui.bridge import Bridge
from ui.theme import Tone
from ui.widgets.banner import Message
from ui.widgets.fixes import fixes_for, offer_fix
from ui.wording import checks, formats
from ui.wording.problems import describe
from ui.wording.translate import _


def check_now(
    parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str | None, full: bool = False
) -> None:
    """Without a destination, it checks all, and minds an absent one only if all are."""
    absent: list[Checked] = []

    def ended(checked: Checked) -> None:
        run = checked.details.run
        if run.problem and run.problem.reason is Reason.DESTINATION_ABSENT:
            absent.append(checked)
            if len(absent) < len(jobs):
                return
        if run.problem:
            retry = partial(check_now, parent, bridge, plan, run.repository_id, full)
            offer_fix(parent, bridge, plan, run.repository_id, run.problem, retry)
        elif not checked.proof.alarm and checked.damage != Damage():
            show_damage(parent, bridge, plan, run.repository_id)  # No banner tells of these.

    jobs = bridge.service.checks.start(plan, repository_id, full)
    for job in jobs:
        bridge.watch(parent, job, ended)


check_everything = partial(check_now, full=True)


def show_damage(parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
    from ui.verify.report import DamageReport, Findings

    def load() -> Findings:
        return Findings.of(bridge.service.checks.damage(repository_id))

    def show(findings: Findings) -> None:
        mend = partial(repair, parent, bridge, plan, repository_id)
        DamageReport(parent, plan.at(repository_id), findings, bridge.service.now(), mend).open()

    bridge.call(parent, load, show)


def repair(parent: QWidget, bridge: Bridge, plan: Plan, repository_id: str) -> None:
    from ui.repair.dialog import RepairDialog

    RepairDialog(parent, bridge, plan, repository_id).open()


def messages(page: QWidget, bridge: Bridge, status: PlanStatus) -> Iterator[Message]:
    for each in status.destinations:
        here = (page, bridge, status.plan, each.destination.repository_id)
        alarm, failure = each.proof.alarm, each.proof.failure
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
