"""Backups that the user starts, and the one dialog that their failures may open."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from app.domain.errors import Remedy
from app.domain.plan import Plan
from app.domain.run import Run, RunDetails
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import offer_fix


def back_up(
    page: QWidget, bridge: Bridge, plan_id: str, repository_ids: Sequence[str] | None
) -> None:
    """With None, to every destination."""
    # Queued behind pending saves, since the user may have just changed a setting.
    get = partial(bridge.service.plans.get, plan_id)
    bridge.save(page, get, lambda plan: _Attempt(page, bridge, plan, repository_ids))


class _Attempt:
    """Failures get a banner. A dialog opens only for a password, or if no backup could start."""

    def __init__(
        self, page: QWidget, bridge: Bridge, plan: Plan, repository_ids: Sequence[str] | None
    ) -> None:
        self._page, self._bridge, self._plan = page, bridge, plan
        self._waiting: list[Run] = []
        self._locked: list[Run] = []
        backups = bridge.service.backups
        wanted = repository_ids or [each.repository_id for each in plan.destinations]
        with backups.reports.as_one_run():
            self._jobs = [job for each in wanted for job in backups.start(plan, repository_id=each)]
        for job in self._jobs:
            bridge.watch(page, job, self._ended)

    def _ended(self, details: RunDetails) -> None:
        run = details.run
        if not (problem := run.problem):
            return
        offer = partial(offer_fix, self._page, self._bridge, self._plan, run.repository_id, problem)
        if problem.reason.needs_password:
            self._locked.append(run)
            if len(self._locked) == 1:
                offer(partial(self._retry, self._locked))
        elif problem.reason.remedy is Remedy.WAIT and not run.had_begun:
            self._waiting.append(run)
            if len(self._waiting) == len(self._jobs):
                offer(partial(self._retry, self._waiting))

    def _retry(self, runs: list[Run]) -> None:
        back_up(self._page, self._bridge, self._plan.id, [run.repository_id for run in runs])
        runs.clear()
