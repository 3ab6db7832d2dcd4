"""Measuring what a selection would back up, and what compression would make of it."""

from dataclasses import replace

from app.domain.advice import CompressionAdvice
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.events import Job, JobKind
from app.domain.plan import Plan, Selection
from app.domain.run import FileNote
from app.domain.survey import Survey
from app.jobs.running_job import RunningJob
from app.jobs.tasks import AdviseCompression, FindUnreadable, MeasureSources
from app.operations.shared.operation import Operation


class Surveys(Operation):
    def measure(
        self, selection: Selection, plan_id: str = "", all_presets: bool = True
    ) -> Job[Survey]:
        def work(job: RunningJob) -> Survey:
            mounts = self._context.store.plans.get(plan_id).source_mounts if plan_id else ()
            return job.run(MeasureSources(self._access.scope(selection, mounts), all_presets))

        return self._context.jobs.submit(JobKind.OTHER, plan_id, "", work)

    def find_unreadable(self, plan: Plan, sources: tuple[bytes, ...]) -> Job[list[FileNote]]:
        """`measure` tells the same, but is slower: it also enters what is excluded."""

        def work(job: RunningJob) -> list[FileNote]:
            selection = replace(plan.settings.selection, sources=sources)
            return job.run(FindUnreadable(self._access.scope(selection)))

        return self._context.jobs.submit(JobKind.OTHER, plan.id, "", work)

    def advise(self, plan: Plan, destination: Destination) -> Job[CompressionAdvice]:
        access, settings = self._access, plan.settings

        def work(job: RunningJob) -> CompressionAdvice:
            if not settings.selection.sources:
                raise HaypileError(Reason.NO_SOURCES)
            address = job.unless_stopped(lambda: access.find(destination))
            repo = access.spec_without_password(destination, address) if address else None
            scope = access.scope(settings.selection, plan.source_mounts)
            return job.run(AdviseCompression(scope, repo, settings.threads, settings.gentle))

        return self._context.jobs.submit(JobKind.OTHER, plan.id, "", work)
