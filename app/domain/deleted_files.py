"""How long a deleted file stays restorable, and which files get this protection.

Unless a plan keeps only its last few backups, a file's last version is kept for 30 days after the
file was deleted.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise

from app.domain.backup import Backup, Root
from app.domain.due import lies_in_future
from app.domain.location import Space
from app.domain.matching import Matcher
from app.domain.paths import innermost_holding, parents, prefix_of, split
from app.domain.schedule import Retention

KEPT_FOR = timedelta(days=30)
_DAYS_TO_TRUST_A_LEAP = 3
_FULL_BELOW_SHARE, _FULL_BELOW_BYTES = 0.05, 10**9
_MADE_BY_PROGRAMS = re.compile(
    rb"(\.(o|lo|pyc|class|tmp|swp|part|crdownload)|~|\.(db|sqlite3?)-(wal|shm|journal))\Z"
)
_FOLDERS_REMEMBERED = 4096


def keeps_deleted_files(retention: Retention) -> bool:
    return retention.enabled and sum(retention.counts) > retention.last


def is_full(space: Space) -> bool:
    return space.free < min(space.total * _FULL_BELOW_SHARE, _FULL_BELOW_BYTES)


def protection_expired(as_made: Sequence[Backup], now: datetime) -> list[bool]:
    """For each backup, whether protection has expired for the files that it was the first to lack.

    A wrong clock must not end it early. So a backup that is dated too early or in the future
    takes the date of the next, and a leap forward counts only if the last three days with backups
    all lie beyond it.
    """
    times: list[datetime | None] = []
    trusted: list[datetime] = []
    for backup in as_made:
        is_late = not trusted or backup.time >= trusted[-1]
        is_plausible = is_late and not lies_in_future(backup.time, now)
        times.append(backup.time if is_plausible else None)
        trusted += [backup.time] if is_plausible else []
    confirmed = min(_on_the_last_days(as_made, now), default=now)
    doubtful = (
        earlier
        for earlier, later in pairwise(trusted)
        if confirmed - earlier < KEPT_FOR <= later - earlier
    )
    today = next(doubtful, trusted[-1] if trusted else now)
    over, following = [], today
    for time in reversed(times):
        following = time or following
        over.append(today - following > KEPT_FOR)
    return over[::-1]


def _on_the_last_days(as_made: Sequence[Backup], now: datetime) -> Iterator[datetime]:
    days: set[date] = set()
    for backup in reversed(as_made):
        if len(days) < _DAYS_TO_TRUST_A_LEAP and not lies_in_future(backup.time, now):
            days.add(backup.time.date())
            yield backup.time


class Documents:
    """Tells the user's own files from those that programs make and remove all day."""

    def __init__(self, roots: Sequence[Root], matcher: Matcher):
        """`matcher` must match today's exclusions and the preset for build output."""
        self._sources = {root.path for root in roots}
        self._matcher = matcher
        self._is_left_out = functools.lru_cache(_FOLDERS_REMEMBERED)(self._folder_is_left_out)

    def is_document(self, path: bytes) -> bool:
        return not (self.is_hidden(path) or self.is_disposable(path))

    def is_hidden(self, path: bytes) -> bool:
        """Only names below the source count: a hidden folder chosen as a source is wanted."""
        source = innermost_holding(path, self._sources)
        return b"/." in path[len(prefix_of(source)) - 1 :]

    def is_disposable(self, path: bytes) -> bool:
        """Build output, temporary files, and whatever is excluded."""
        folder, name = split(path)
        return path not in self._sources and bool(
            _MADE_BY_PROGRAMS.search(name)
            or self._is_left_out(folder)
            or self._matcher.matching(path, name, False)
        )

    def _folder_is_left_out(self, folder: bytes) -> bool:
        for path in (folder, *parents(folder)):
            if path in self._sources:
                break
            if self._matcher.matching(path, split(path)[1], True):
                return True
        return False
