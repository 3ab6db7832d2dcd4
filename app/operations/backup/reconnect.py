"""Takes a backup up again after its connection was lost. Its checkpoints spare the upload."""

import time

from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase, Progress
from app.jobs.running_job import RunningJob
from app.jobs.tasks import BackUp, BackupResult

RETRY_DELAYS = (2.0, 15.0, 60.0, 120.0)
"""After the last, the run fails and the schedule tries again."""


def run_reconnecting(job: RunningJob, task: BackUp) -> BackupResult:
    """A server that cannot be reached in the first place is left to the schedule."""
    pauses = None
    while True:
        started = time.monotonic()
        try:
            return job.run(task)
        except HaypileError as error:
            is_lost = error.reason is Reason.CONNECTION_LOST
            has_advanced = time.monotonic() - started > 2 * task.checkpoint_seconds
            if is_lost and (pauses is None or has_advanced):
                pauses = iter(RETRY_DELAYS)
            if pauses is None or not (is_lost or error.reason is Reason.SERVER_UNREACHABLE):
                raise
            job.check()
            job.log.append(f"The connection failed: {error.problem.detail}")
            if (pause := next(pauses, None)) is None:
                raise
        job.report(Progress(Phase.RECONNECTING))
        job.sleep(pause)
