"""Takes a backup up again after its connection was lost. Its checkpoints spare the upload."""

import time

from app.borg.tasks import BackUp, Stored
from app.errors import HaypileError, Reason
from app.events import Phase, Progress
from app.jobs import RunningJob

PAUSES = (2.0, 15.0, 60.0, 120.0)
"""After the last, the run fails and the schedule tries again."""
_SECONDS_BETWEEN_CHECKS = 0.1


def run_reconnecting(job: RunningJob, task: BackUp) -> Stored:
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
                pauses = iter(PAUSES)
            if pauses is None or not (is_lost or error.reason is Reason.SERVER_UNREACHABLE):
                raise
            job.check()
            job.log.append(f"The connection failed: {error.problem.detail}")
            if (pause := next(pauses, None)) is None:
                raise
        job.report(Progress(Phase.RECONNECTING))
        deadline = time.monotonic() + pause
        while time.monotonic() < deadline:
            job.check()
            time.sleep(_SECONDS_BETWEEN_CHECKS)
