"""`haypile borg`: Borg's command line on the user's terminal."""

import logging
import os
import sys

from borg import archiver

from app.domain.errors import HaypileError, Reason
from app.engine.repository.kinds import repository_for
from app.engine.runtime.parent import ParentConnection
from app.jobs.tasks import RunBorg


def run_on_terminal(task: RunBorg, parent: ParentConnection) -> int:
    repository = repository_for(task.repo)
    with repository.connect(None, as_found=True):
        pass  # Refuses another repository at that address.
    os.environ["BORG_REPO"] = os.fsdecode(repository.spec.address)
    logging.getLogger().handlers.clear()
    sys.argv = ["borg", *repository.borg_options(), *task.arguments]
    with repository.lock_owners().recorded():
        try:
            archiver.main()
        except SystemExit as ending:
            return int(ending.code or 0)
    raise HaypileError(Reason.UNEXPECTED, detail="Borg's main() returned")
