"""Which commands the user has approved on this computer. No other command is ever run."""

from collections.abc import Iterable
from dataclasses import replace

from app.domain.commands import Commands, Script, check_commands
from app.domain.errors import HaypileError, Reason
from app.domain.events import PlansChanged
from app.domain.plan import Plan
from app.operations.shared.context import Context


class Approvals:
    def __init__(self, context: Context):
        self._context = context

    def unapproved(self, plan: Plan) -> tuple[Script, ...]:
        scripts = plan.settings.commands.scripts
        approved = self._approved(plan.id) if scripts else ()
        return tuple(script for script in scripts if script.digest not in approved)

    def require_approved(self, plan: Plan) -> None:
        if self.unapproved(plan):
            raise HaypileError(Reason.COMMANDS_UNAPPROVED, subject=plan.name)

    def approve(self, plan_id: str, scripts: Iterable[Script]) -> None:
        """Approves commands that the user typed or read. Forgets those no longer in the plan."""
        store = self._context.store
        in_plan = {script.digest for script in store.plans.get(plan_id).settings.commands.scripts}
        digests = in_plan.intersection(self._approved(plan_id)) | {s.digest for s in scripts}
        store.state.approved_commands(plan_id).set(tuple(sorted(digests)))
        self._context.publish(PlansChanged())

    def save_typed(self, plan_id: str, shown: Commands, typed: Commands) -> Plan:
        """The user changed `shown` into `typed`. Editing a command that waits for approval does
        not approve it, since they may have seen only a part."""
        typed, approved = check_commands(typed), self._approved(plan_id)
        waiting = {script.purpose for script in shown.scripts if script.digest not in approved}
        self.approve(plan_id, (script for script in typed.scripts if script.purpose not in waiting))
        return self._context.update_plan(
            plan_id, lambda plan: replace(plan, settings=replace(plan.settings, commands=typed))
        )

    def _approved(self, plan_id: str) -> tuple[str, ...]:
        return self._context.store.state.approved_commands(plan_id).get()
