"""Narrowing and grouping a list of photos, which is always newest first."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice

from app.domain.backup import Entry, Presence, from_nanoseconds
from app.domain.paths import parents, prefix_of, split
from app.domain.period import ANY_TIME, Period
from app.domain.values import frozen


@frozen
class PhotoFilter:
    deleted_only: bool = False
    folder: bytes = b"/"
    period: Period = ANY_TIME

    def apply(self, photos: Sequence[Entry]) -> list[Entry]:
        """A moved photo is listed once: at its new place, if a backup holds it there."""
        prefix, times = prefix_of(self.folder), self.period.nanoseconds()
        paths = {photo.path for photo in photos}
        return [
            photo
            for photo in photos
            if (photo.presence is Presence.DELETED or not self.deleted_only)
            and photo.moved_to not in paths
            and photo.path.startswith(prefix)
            and (photo.mtime_ns in times or self.period == ANY_TIME)
        ]


def months(photos: Sequence[Entry]) -> Iterator[tuple[date, range]]:
    """The first day of each month, in local time, and the positions of its photos."""
    start = 0
    while start < len(photos):
        moment = from_nanoseconds(photos[start].mtime_ns)
        month = moment.astimezone().date().replace(day=1)
        began = Period(month).nanoseconds().start
        stop = bisect_right(photos, -began, start + 1, key=lambda photo: -photo.mtime_ns)
        yield month, range(start, stop)
        start = stop


def main_folders(photos: Sequence[Entry], most: int) -> list[bytes]:
    """Those that hold the most photos at any depth, by name. None that narrows nothing."""
    counts: Counter[bytes] = Counter()
    for folder, count in Counter(photo.path.rpartition(b"/")[0] for photo in photos).items():
        for holder in (folder, *parents(folder or b"/")):
            counts[holder] += count
    passed_through = {
        split(one)[0] for one, count in counts.items() if counts.get(split(one)[0]) == count
    }
    useful = (
        one
        for one, count in counts.most_common()
        if count < len(photos) and one not in passed_through
    )
    return sorted(islice(useful, most))
