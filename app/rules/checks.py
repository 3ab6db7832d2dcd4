"""When a destination is checked, and for how long.

- The first check comes an hour after the destination joined its plan, the next a day after the
  last. One that was cut short by something that passes is tried again after an hour.
- A round reads all the data, and should take four weeks. Each check gets its share of what is
  left, judged by the speed so far and by how rarely the destination is there.
"""

from datetime import datetime, timedelta

from app.errors import Remedy
from app.model.damage import Damage, Harm
from app.model.plan import Destination, Plan, Role
from app.model.proof import Alarm, Proof
from app.rules.schedule import pause_end

EVERY = timedelta(days=1)
SOON = timedelta(hours=1)
ROUND = timedelta(days=28)
SHORTEST, LONGEST = timedelta(minutes=1), timedelta(hours=1)
LONGEST_BEFORE_EJECT = timedelta(minutes=10)
"""Somebody is waiting to unplug it."""


def is_due(plan: Plan, destination: Destination, proof: Proof, now: datetime) -> bool:
    if plan.role is not Role.ACTIVE or not plan.settings.checks or pause_end(plan, now):
        return False
    may_pass = proof.problem is not None and proof.problem.reason.remedy is Remedy.WAIT
    pause = SOON if may_pass or proof.tried is None else EVERY
    # A clock that was set back must not hold up checks until it has caught up.
    return abs(now - (proof.tried or destination.added or plan.created)) >= pause


def budget(proof: Proof, destination: Destination, now: datetime) -> float:
    """In seconds."""
    longest = LONGEST_BEFORE_EJECT if destination.eject_after_backup else LONGEST
    if not (proof.round_began and proof.share_read):
        return SHORTEST.total_seconds()
    work = proof.seconds_spent * (1 - proof.share_read) / proof.share_read
    gap = max(EVERY, abs(now - (proof.checked or now)))
    checks_left = max(1, (proof.round_began + ROUND - now) // gap + 1)
    return min(max(work / checks_left, SHORTEST.total_seconds()), longest.total_seconds())


def alarm_for(damage: Damage, earlier: Alarm | None, now: datetime) -> Alarm | None:
    """Zeros that a repair has left were agreed to, and nothing more can be done about them."""
    since = earlier.since if earlier else now
    if damage.needs_repair:
        holding = {n for each in damage.files if each.harm is Harm.DAMAGED for n in each.backups}
        unreadable = {backup.name for backup in damage.backups if backup.unreadable}
        files = len(damage.paths(Harm.DAMAGED))
        return Alarm(since, files, len(holding if files else unreadable))
    different = damage.paths(Harm.DIFFERENT)
    return Alarm(since, len(different), 1, needs_repair=False) if different else None
