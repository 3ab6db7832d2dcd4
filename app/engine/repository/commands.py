"""Borg's own command line, run inside this process so that it has our patches."""

import logging
from typing import Any

from app.engine.repository.base import LOCK_WAIT_SECONDS

log = logging.getLogger(__name__)


def run_borg(command: str, *arguments: str, borg: Any = None) -> None:
    """Errors arrive as Borg's exceptions, and its messages go to our log."""
    from borg import archiver  # Slow to import, and seldom needed.

    borg = borg or archiver.Archiver()
    borg.lock_wait = LOCK_WAIT_SECONDS
    options = borg.parse_args([command, *arguments])
    options.progress |= borg.__class__ is not archiver.Archiver
    logging.getLogger("borg").json = False  # type: ignore[attr-defined]
    borg.prerun_checks(log, False)
    options.func(options)
