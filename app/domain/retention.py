"""Which backups pruning keeps, and why. Start with `judge`.

If several computers run the same plan, each prunes only its own backups. The exception is a
computer that has made no backup since this one got the plan, at least DAYS_UNTIL_GONE ago. Even
then its last backup stays, and so does its last complete one.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from enum import StrEnum

from app.domain.backup import Backup
from app.domain.due import lies_in_future
from app.domain.errors import HaypileError, Reason
from app.domain.paths import is_within_any
from app.domain.schedule import Retention
from app.domain.values import frozen


class Keep(StrEnum):
    """Reasons to keep a backup, strongest first. The values appear in JSON and never change."""

    PINNED = "pinned"
    OTHER_COMPUTER = "other-computer"
    NEWEST = "newest"
    JUST_MADE = "just-made"
    RECENT = "recent"
    LAST = "last"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    YEARLY = "yearly"
    OLDEST = "oldest"
    LAST_GOOD_COPY = "last-good-copy"
    DELETED_FILE = "deleted-file"
    SOURCE_MISSING = "source-missing"
    MASS_CHANGE = "mass-change"
    EVERYTHING = "everything"


GUARDS = (
    Keep.PINNED,
    Keep.OTHER_COMPUTER,
    Keep.NEWEST,
    Keep.JUST_MADE,
    Keep.LAST_GOOD_COPY,
    Keep.SOURCE_MISSING,
)
"""The reasons that hold even when a destination is full."""


@frozen
class Verdict:
    backup: Backup
    reasons: tuple[Keep, ...]
    """Strongest first. Empty for a backup that is to be deleted."""

    @property
    def stays(self) -> bool:
        return bool(self.reasons)

    @property
    def protected(self) -> bool:
        """Whether even deleting it by hand is refused."""
        return not {Keep.PINNED, Keep.NEWEST}.isdisjoint(self.reasons)


@frozen
class RuleDraft:
    """A rule that the user typed, and has yet to confirm."""

    saved: Retention
    """The rule that it is to replace."""
    typed: Retention


MAX_COUNT = 100_000

_HOURS_REACH_BACK = timedelta(days=7)
_LATELY = {Keep.NEWEST, Keep.JUST_MADE, Keep.RECENT, Keep.LAST, Keep.DAILY}
_Kept = Iterator[tuple[Backup, Keep]]


@frozen
class RetentionInput:
    """One plan's backups at one destination."""

    backups: Sequence[Backup]
    holds: Callable[[Backup, bytes], bool]
    """Whether a path is stored in a backup."""
    pinned: Collection[str] = ()
    made_lately: Sequence[str] = ()
    """Backup names from the history, newest first, for backups that record no `order`."""
    of_others: Collection[str] = ()
    """Names of the backups that other computers made."""


def check_retention(retention: Retention) -> None:
    for value in retention.counts:
        if not 0 <= value <= MAX_COUNT:
            raise HaypileError(Reason.RETENTION_INVALID, subject=str(value))
    if retention.enabled and not any(retention.counts):
        raise HaypileError(Reason.RETENTION_INVALID, subject="0")


def keeps_as_much(new: Retention, old: Retention) -> bool:
    """Whether no part of the rule became smaller."""
    pairs = zip(new.counts, old.counts, strict=True)
    return not new.enabled or (old.enabled and all(now >= before for now, before in pairs))


def judge(
    given: RetentionInput, retention: Retention, now: datetime, zone: tzinfo | None = None
) -> list[Verdict]:
    """A verdict on every backup, oldest first."""
    check_retention(retention)
    own = [backup for backup in given.backups if backup.name not in given.of_others]
    others = [backup for backup in given.backups if backup.name in given.of_others]
    others.sort(key=lambda backup: backup.made, reverse=True)
    reasons = {backup.name: {Keep.OTHER_COMPUTER} for backup in others}
    for backup, reason in _always(others, given):
        # Once this computer has a complete backup, the user may delete the other's last.
        if reason is not Keep.NEWEST or not any(each.complete for each in own):
            reasons[backup.name].add(reason)
    verdicts = _judge_own(replace(given, backups=own), retention, now, zone)
    verdicts += [Verdict(b, tuple(r for r in Keep if r in reasons[b.name])) for b in others]
    return sorted(verdicts, key=lambda verdict: verdict.backup.made)


def _judge_own(
    given: RetentionInput, retention: Retention, now: datetime, zone: tzinfo | None
) -> list[Verdict]:
    backups = sorted(given.backups, key=lambda backup: (backup.time, backup.name), reverse=True)
    past = [backup for backup in backups if not lies_in_future(backup.time, now)]
    future = backups[: len(backups) - len(past)]
    ordered = sorted((b for b in backups if b.order), key=lambda b: b.made, reverse=True)
    given = replace(
        given, made_lately=[*dict.fromkeys([*(b.name for b in ordered), *given.made_lately])]
    )
    ranks = {name: rank for rank, name in enumerate(given.made_lately)}
    as_made = sorted(past + future, key=lambda backup: ranks.get(backup.name, len(ranks)))
    reasons: defaultdict[str, set[Keep]] = defaultdict(set)

    def keep(kept: _Kept) -> None:
        for backup, reason in kept:
            reasons[backup.name].add(reason)

    keep((backup, Keep.NEWEST) for backup in [b for b in ordered if b.complete][:1])
    for group in (past, future):
        keep(_always(group, given))
        if retention.enabled:
            keep(_by_rule([backup for backup in group if backup.complete], retention, zone))
            keep(pair for pair in _by_rule(group, retention, zone) if not pair[0].complete)

    if not retention.enabled:
        keep((backup, Keep.EVERYTHING) for backup in backups)
    elif not all(backup.complete for backup in past[:1] + as_made[:1]):
        keep((backup, Keep.SOURCE_MISSING) for backup in backups)
    else:
        lately = {name for name, found in reasons.items() if found & _LATELY}
        # Dates may be wrong, and the history may lack backups, so both orders are applied.
        for order in [backups] if as_made == backups else [backups, as_made]:
            keep(_last_good_copies(order, lately, given.holds))
    return [
        Verdict(backup, tuple(reason for reason in Keep if reason in reasons[backup.name]))
        for backup in reversed(backups)
    ]


def _always(newest_first: Sequence[Backup], given: RetentionInput) -> _Kept:
    newest = next((backup for backup in newest_first if backup.complete), None)
    for backup in newest_first:
        if backup is newest:
            yield backup, Keep.NEWEST
        elif backup.name in given.made_lately[:1]:
            yield backup, Keep.JUST_MADE
        if backup.name in given.pinned:
            yield backup, Keep.PINNED


def _by_rule(newest_first: Sequence[Backup], retention: Retention, zone: tzinfo | None) -> _Kept:
    window = timedelta(hours=retention.within_hours)
    hours = [backup.time.timestamp() // 3600 for backup in newest_first]
    last_hours = set([*dict.fromkeys(hours)][: retention.within_hours])
    kept = {
        index: Keep.RECENT
        for index, backup in enumerate(newest_first)
        if (age := newest_first[0].time - backup.time) < window
        or (hours[index] in last_hours and age < _HOURS_REACH_BACK)
    }
    days = [backup.time.astimezone(zone).date() for backup in newest_first]
    steps: list[tuple[Keep, int, Sequence[object]]] = [
        (Keep.LAST, retention.last, range(len(days))),
        (Keep.DAILY, retention.daily, days),
        (Keep.WEEKLY, retention.weekly, [day.isocalendar()[:2] for day in days]),
        (Keep.MONTHLY, retention.monthly, [date(day.year, day.month, 1) for day in days]),
        (Keep.YEARLY, retention.yearly, [day.year for day in days]),
    ]
    for reason, quota, periods in steps:
        candidates = [
            index
            for index, period in enumerate(periods)
            if index not in kept and (index == 0 or period != periods[index - 1])
        ]
        kept.update(dict.fromkeys(candidates[:quota], reason))
        if periods and len(candidates) < quota:
            kept.setdefault(len(periods) - 1, Keep.OLDEST)
    return ((newest_first[index], reason) for index, reason in kept.items())


def _last_good_copies(
    newest_first: Sequence[Backup], lately: set[str], holds: Callable[[Backup, bytes], bool]
) -> _Kept:
    """Follow each skipped path back to the last backup that could read it."""
    wanted: set[bytes] = set()
    seen: set[bytes] = set()
    for backup in newest_first:
        gaps = {*backup.gaps, *backup.unsettled}
        roots = {root.path for root in backup.roots}
        read = {p for p in wanted - gaps if is_within_any(p, roots) and not is_within_any(p, gaps)}
        if any(holds(backup, path) for path in read):
            yield backup, Keep.LAST_GOOD_COPY
        wanted -= read
        if read:
            wanted.update(gap for gap in gaps if is_within_any(gap, read))
        if backup.name in lately and backup.complete:
            newest = newest_first[0]
            wanted.update(gap for gap in gaps - seen if backup is newest or not holds(newest, gap))
            seen |= gaps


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
