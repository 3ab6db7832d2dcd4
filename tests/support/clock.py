"""A clock that tests move by hand."""

from datetime import UTC, datetime, timedelta


class Clock:
    """It advances by a microsecond at each reading, so that no two backups share a name."""

    def __init__(self):
        self.now = datetime(2025, 6, 10, 12, 0, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(microseconds=1)
        return self.now

    def advance(self, **amount):
        self.now += timedelta(**amount)
