"""Measuring what a selection would back up."""

from app.borg.tasks import Measure
from app.events import Job, JobKind
from app.jobs import RunningJob
from app.model.plan import Selection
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
