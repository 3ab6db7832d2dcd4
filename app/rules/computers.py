"""Whose backups a computer may thin out, when several have run the same plan.

Each thins out its own. Those of another computer stay, unless that one is evidently gone: it has
made no backup since this computer got the plan, and that was a long time ago. Even then its
last backup stays, and its last complete one.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from app.model.backup import Backup

DAYS_UNTIL_GONE = 90


def of_other_computers(
    backups: Sequence[Backup], computer: str, connected: datetime, now: datetime
) -> set[str]:
    """The names of the backups that this computer leaves alone."""
    others = [backup for backup in backups if backup.computer not in ("", computer)]
    if now - connected >= timedelta(days=DAYS_UNTIL_GONE):
        alive = {backup.computer for backup in others if backup.time > connected}
        as_made = sorted(others, key=lambda backup: backup.made)
        last = {(backup.computer, backup.complete): backup for backup in as_made}
        others = [backup for backup in others if backup.computer in alive]
        others += (b for b in last.values() if b.made >= last.get((b.computer, True), b).made)
    return {backup.name for backup in others}
