"""A period of whole days, in local time."""

from datetime import date, datetime, time, timedelta

from app.domain.values import frozen

_LIMIT_NS = 2**63 - 1


@frozen
class Period:
    """Both days belong to it. None leaves that end open."""

    first: date | None = None
    last: date | None = None

    @staticmethod
    def last_days(count: int, today: date) -> "Period":
        """Today is one of them."""
        return Period(today - timedelta(days=count - 1), today)

    @staticmethod
    def year(year: int) -> "Period":
        return Period(date(year, 1, 1), date(year, 12, 31))

    def nanoseconds(self) -> range:
        """The file times that lie in it, as far as 64 bits hold them."""
        start = _midnight_ns(self.first, 0) if self.first else -_LIMIT_NS
        return range(start, _midnight_ns(self.last, 1) if self.last else _LIMIT_NS)


ANY_TIME = Period()


def _midnight_ns(day: date, days_later: int) -> int:
    day = min(max(day, date(1677, 1, 1)), date(2263, 1, 1)) + timedelta(days=days_later)
    seconds = int(datetime.combine(day, time()).timestamp())
    return min(max(seconds * 10**9, -_LIMIT_NS), _LIMIT_NS)
