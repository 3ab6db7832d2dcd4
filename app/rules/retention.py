from app.errors import HaypileError, Reason
from app.model.schedule import Retention

MAX_COUNT = 100_000


def check_retention(retention: Retention) -> None:
    counts = (
        retention.within_hours,
        retention.last,
        retention.daily,
        retention.weekly,
        retention.monthly,
    )
    for value in counts:
        if not 0 <= value <= MAX_COUNT:
            raise HaypileError(Reason.RETENTION_INVALID, subject=str(value))
    if retention.enabled and not any(counts):
        raise HaypileError(Reason.RETENTION_INVALID, subject="0")
