"""Saves a retention rule as it is typed, without letting half a number remove backups.

A rule that may remove more is kept as a draft, which prunes nothing, until the user confirms it.
"""

from dataclasses import dataclass, replace

from app.domain.errors import HaypileError
from app.domain.plan import Plan
from app.domain.retention import RuleDraft, check_retention, keeps_as_much
from app.domain.schedule import Retention
from app.operations.backup.prune import Pruning
from app.operations.shared.context import Context


@dataclass
class RuleDrafts:
    _context: Context
    _pruning: Pruning

    def get(self, plan_id: str) -> Retention | None:
        """A draft lapses when the rule is changed in another way."""
        draft = self._context.store.state.rule_draft(plan_id).get()
        saved = self._context.store.plans.get(plan_id).settings.retention
        return draft.typed if draft and draft.saved == saved else None

    def propose(self, plan_id: str, typed: Retention, is_finished: bool) -> bool:
        """Returns whether it is in force. If the user has finished typing, so is a stricter rule
        that keeps all the backups that there are."""
        plan = self._context.store.plans.get(plan_id)
        saved = plan.settings.retention
        try:
            check_retention(typed)
            is_safe = keeps_as_much(typed, saved) or (is_finished and not self._drops(plan, typed))
        except HaypileError:
            is_safe = False
        if is_safe:
            self.confirm(plan_id, typed)
        else:
            self._context.store.state.rule_draft(plan_id).set(RuleDraft(saved, typed))
        return is_safe

    def confirm(self, plan_id: str, rule: Retention) -> None:
        check_retention(rule)
        self._context.update_plan(
            plan_id, lambda plan: replace(plan, settings=replace(plan.settings, retention=rule))
        )
        self.discard(plan_id)

    def discard(self, plan_id: str) -> None:
        self._context.store.state.rule_draft(plan_id).set(None)

    def _drops(self, plan: Plan, rule: Retention) -> bool:
        """Backups that the catalog does not list may be dropped too."""
        for repository_id in (each.repository_id for each in plan.destinations):
            kept = self._pruning.kept_by(plan, repository_id, plan.settings.retention)
            last = self._context.store.runs.last_backup(plan.id, repository_id)
            if (last and not kept) or kept - self._pruning.kept_by(plan, repository_id, rule):
                return True
        return False
