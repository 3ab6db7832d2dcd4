"""Banners about background work at a plan's destinations: pending erasures, and parity."""

from collections.abc import Iterator
from functools import partial

from app.domain.events import Event, JobChanged, JobEnded, JobKind, PlansChanged
from app.domain.plan import Plan
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import offer_fix
from ui.gui.theme import Tone
from ui.gui.widgets.banner import Banners, Message
from ui.text import erasing, repairs
from ui.text.translate import _


class _JobBanners(Banners):
    def __init__(self, bridge: Bridge):
        super().__init__()
        self._bridge, self._service = bridge, bridge.service
        self._query = bridge.latest(self)
        self._plan: Plan | None = None
        bridge.service_event.connect(self._on_event)

    def set_plan(self, plan: Plan) -> None:
        self._plan = plan
        self._query(lambda: list(self._messages(plan)), self.say)

    def _on_event(self, event: Event) -> None:
        if self._plan and self._is_affected_by(event):
            self.set_plan(self._plan)

    def _is_affected_by(self, event: Event) -> bool:
        raise NotImplementedError

    def _messages(self, plan: Plan) -> Iterator[Message]:
        """Runs off the GUI thread."""
        raise NotImplementedError


class PendingErasures(_JobBanners):
    def _is_affected_by(self, event: Event) -> bool:
        ended = isinstance(event, JobEnded) and event.activity.kind is JobKind.ERASE
        return ended or isinstance(event, PlansChanged)

    def _messages(self, plan: Plan) -> Iterator[Message]:
        pending = self._service.erasing.pending(plan.id)
        for job in self._service.jobs.active(plan.id):
            if job.activity.kind is JobKind.ERASE:
                pending.pop(job.activity.repository_id, None)
        for each in plan.destinations:
            if paths := pending.get(repository_id := each.repository_id):
                withdraw = partial(self._service.erasing.withdraw, plan.id, paths, repository_id)
                actions = [
                    (_("Do not erase"), partial(self._bridge.save, self, withdraw)),
                    (_("Erase now"), partial(self._resume, plan, repository_id)),
                ]
                yield Message(erasing.pending(each.name, paths), Tone.ACCENT, actions)

    def _resume(self, plan: Plan, repository_id: str) -> None:
        retry = partial(self._resume, plan, repository_id)
        fix = partial(offer_fix, self, self._bridge, plan, repository_id, retry=retry)
        job = self._service.erasing.resume(plan, repository_id)
        self._bridge.watch(self, job, lambda report: report.problem and fix(report.problem), fix)
        self.set_plan(plan)


class ParityBanners(_JobBanners):
    def _is_affected_by(self, event: Event) -> bool:
        return isinstance(event, JobChanged | JobEnded) and event.activity.kind is JobKind.PARITY

    def _messages(self, plan: Plan) -> Iterator[Message]:
        parity = self._service.parity
        jobs = {job.activity.repository_id: job for job in parity.under_way()}
        for each in plan.destinations if plan.settings.parity else ():
            if job := jobs.get(each.repository_id):
                progress = job.activity.progress
                if progress.seconds_left is not None:  # Most updates are over within a second.
                    text = repairs.parity_progress(each.name, progress.fraction)
                    yield Message(text, Tone.ACCENT, [(_("Later"), job.stop)])
            elif (state := parity.state(each.repository_id)).failure:
                start = partial(parity.start, plan.id, each.repository_id)
                retry = (_("Try again"), partial(self._bridge.call, self, start))
                yield Message(repairs.parity_failure(each, state), Tone.WARNING, [retry])
