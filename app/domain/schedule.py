"""A plan's schedule and retention settings, and the conditions for starting a backup."""

from datetime import time
from enum import StrEnum

from app.domain.values import frozen


class Frequency(StrEnum):
    NEVER = "never"
    HOURS = "hours"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"


@frozen
class Schedule:
    frequency: Frequency = Frequency.HOURS
    hours: int = 1
    at: time = time(12, 0)
    """The preferred local time."""
    weekday: int = 0
    """Monday is 0."""
    day_of_month: int = 1
    needs_mains: bool = False
    needs_unmetered: bool = False


@frozen
class Retention:
    enabled: bool = True
    within_hours: int = 24
    last: int = 0
    daily: int = 14
    weekly: int = 8
    monthly: int = 24
    yearly: int = 0
    """A stored rule that lacks it keeps none."""

    @property
    def counts(self) -> tuple[int, ...]:
        return self.within_hours, self.last, self.daily, self.weekly, self.monthly, self.yearly


DEFAULT_RETENTION = Retention(yearly=10)


@frozen
class StartConditions:
    """What decides whether a backup that is due can start."""

    present: bool = True
    remote: bool = False
    """Whether the destination is a share or a server, reached over the network."""
    on_battery: bool = False
    metered: bool = False
    offline: bool = False
    keyring_starting: bool = False
