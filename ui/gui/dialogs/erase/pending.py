"""The erasures that still wait for a destination."""

from functools import partial

from app.domain.events import Event, JobEnded, JobKind, PlansChanged
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.gui.widgets.fixes import offer_fix
from ui.text import erasing
from ui.text.translate import _


class PendingErasures(Banners):
    def __init__(self, bridge: Bridge):
        super().__init__()
        self._bridge = bridge
        self._ask = bridge.latest(self)
        self._plan: Plan | None = None
        bridge.happened.connect(self._notice)

    def set_plan(self, plan: Plan) -> None:
        self._plan = plan
        self._ask(partial(self._waiting, plan), partial(self._show, plan))

    def _notice(self, event: Event) -> None:
        ended = isinstance(event, JobEnded) and event.activity.kind is JobKind.ERASE
        if self._plan and (ended or isinstance(event, PlansChanged)):
            self.set_plan(self._plan)

    def _waiting(self, plan: Plan) -> dict[str, tuple[bytes, ...]]:
        service = self._bridge.service
        pending = service.erasing.pending(plan.id)
        for job in service.jobs.active(plan.id):
            if job.activity.kind is JobKind.ERASE:
                pending.pop(job.activity.repository_id, None)
        return pending

    def _show(self, plan: Plan, pending: dict[str, tuple[bytes, ...]]) -> None:
        self.say(
            [
                Message(
                    erasing.pending(destination.name, paths),
                    Tone.ACCENT,
                    [
                        (_("Do not erase"), partial(self._withdraw, plan, paths, repository_id)),
                        (_("Erase now"), partial(self._resume, plan, repository_id)),
                    ],
                )
                for destination in plan.destinations
                if (paths := pending.get(repository_id := destination.repository_id))
            ]
        )

    def _withdraw(self, plan: Plan, paths: tuple[bytes, ...], repository_id: str) -> None:
        withdraw = self._bridge.service.erasing.withdraw
        self._bridge.save(self, partial(withdraw, plan.id, paths, repository_id))

    def _resume(self, plan: Plan, repository_id: str) -> None:
        retry = partial(self._resume, plan, repository_id)
        fix = partial(offer_fix, self, self._bridge, plan, repository_id, retry=retry)
        job = self._bridge.service.erasing.resume(plan, repository_id)
        self._bridge.watch(self, job, lambda report: report.problem and fix(report.problem), fix)
        self.set_plan(plan)
