"""Resumes a backup after its connection was lost. Checkpoints avoid uploading data twice."""

import time

from app.domain.errors import HaypileError, Reason
from app.domain.events import Phase, Progress
from app.jobs.running_job import RunningJob
from app.jobs.tasks import BackUp, BackupResult

RETRY_DELAYS = (2.0, 15.0, 60.0, 120.0)
"""Seconds before each retry. After the last, the run fails and the scheduler takes over."""


def run_reconnecting(job: RunningJob, task: BackUp) -> BackupResult:
    """Retries only after a lost connection. An unreachable server is left to the scheduler."""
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
            job.raise_if_stopped()
            job.log.append(f"The connection failed: {error.problem.detail}")
            if (pause := next(pauses, None)) is None:
                raise
        job.report(Progress(Phase.RECONNECTING))
        job.sleep(pause)
