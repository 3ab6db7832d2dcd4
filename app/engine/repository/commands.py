"""Borg's own command line, run inside this process so that it has our patches."""

import logging
import os
import sys
from typing import Any

from borg import archiver

from app.domain.errors import HaypileError, Reason
from app.engine.repository.base import LOCK_WAIT_SECONDS, Repository

log = logging.getLogger(__name__)


def run_borg(command: str, *arguments: str, borg: Any = None) -> None:
    """Errors arrive as Borg's exceptions, and its messages go to our log."""
    borg = borg or archiver.Archiver()
    borg.lock_wait = LOCK_WAIT_SECONDS
    options = borg.parse_args([command, *arguments])
    options.progress |= borg.__class__ is not archiver.Archiver
    logging.getLogger("borg").json = False  # type: ignore[attr-defined]
    borg.prerun_checks(log, False)
    options.func(options)


def run_on_terminal(repository: Repository, arguments: tuple[str, ...]) -> int:
    """Returns Borg's exit code."""
    with repository.connect(None, as_found=True):
        pass  # Refuses another repository at that address.
    os.environ["BORG_REPO"] = os.fsdecode(repository.spec.address)
    logging.getLogger().handlers.clear()
    sys.argv = ["borg", *repository.borg_options(), *arguments]
    with repository.lock_owners().recorded():
        try:
            archiver.main()
        except SystemExit as ending:
            return int(ending.code or 0)
    raise HaypileError(Reason.UNEXPECTED, detail="Borg's main() returned")
