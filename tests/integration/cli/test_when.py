from datetime import UTC, date, datetime

import pytest

from ui.cli.when import last_moment_of

TODAY = date(2026, 7, 2)


@pytest.mark.parametrize(
    ("typed", "in_utc"),
    [
        ("2026-07-01", "2026-07-01 21:59:59.999999"),
        ("yesterday", "2026-07-01 21:59:59.999999"),
        ("2026-03-29", "2026-03-29 21:59:59.999999"),
        ("2026-10-25", "2026-10-25 22:59:59.999999"),
        ("2026-10-25 02:30", "2026-10-25 01:30:59.999999"),
        ("14:02", "2026-07-02 12:02:59.999999"),
        ("9:05", "2026-07-02 07:05:59.999999"),
        ("2026-07-01 14:02:03", "2026-07-01 12:02:03.999999"),
        ("2026-07-01T14:02:03.25-05:00", "2026-07-01 19:02:03.250000"),
        ("2026-07-01T14:02Z", "2026-07-01 14:02:59.999999"),
    ],
)
def test_a_day_minute_or_second_includes_its_end(time_zone, typed, in_utc):
    time_zone("Europe/Berlin")
    assert last_moment_of(typed, TODAY) == datetime.fromisoformat(in_utc).replace(tzinfo=UTC)


@pytest.mark.parametrize("typed", ["", "01/02/2026", "2026-02-30", "2026-07-01_14", "25:00", "3"])
def test_what_is_unclear_is_refused(typed):
    with pytest.raises(ValueError, match=r"."):
        last_moment_of(typed, TODAY)
