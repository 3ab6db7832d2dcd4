"""Measuring what a selection would back up, and what compression would make of it."""

from app.borg.tasks import Advise, Measure, Repo
from app.errors import HaypileError, Reason
from app.events import Job, JobKind
from app.jobs import RunningJob
from app.model.advice import Advice
from app.model.plan import Destination, Plan, Selection
from app.model.survey import Survey
from app.operations.access import Access
from app.operations.context import Context


class Surveys:
    def __init__(self, context: Context):
        self._context = context

    def measure(
        self, selection: Selection, plan_id: str = "", all_presets: bool = True
    ) -> Job[Survey]:
        def work(job: RunningJob) -> Survey:
            mounts = self._context.store.plans.get(plan_id).source_mounts if plan_id else ()
            return job.run(Measure(Access(self._context).scope(selection, mounts), all_presets))

        return self._context.jobs.submit(JobKind.OTHER, plan_id, "", work)

    def advise(self, plan: Plan, destination: Destination) -> Job[Advice]:
        access, settings = Access(self._context), plan.settings

        def work(job: RunningJob) -> Advice:
            if not settings.selection.sources:
                raise HaypileError(Reason.NO_SOURCES)
            repo = None
            if folder := job.unless_stopped(lambda: access.find(destination)):
                folders, server = self._context.folders, destination.server
                repo = Repo(folder, destination.repository_id, False, folders, None, server)
            scope = access.scope(settings.selection, plan.source_mounts)
            return job.run(Advise(scope, repo, settings.threads, settings.gentle))

        return self._context.jobs.submit(JobKind.OTHER, plan.id, "", work)
