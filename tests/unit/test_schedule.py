from dataclasses import replace
from datetime import time, timedelta
from itertools import pairwise
from time import tzset

import pytest

from app.domain.due import check_schedule, next_run, parse_every, tomorrow_morning
from app.domain.errors import HaypileError, Reason
from app.domain.plan import Role
from app.domain.run import Outcome
from app.domain.schedule import Frequency, Schedule
from tests.support.timeline import BERLIN, DAY, HOUR, MINUTE, berlin, make_plan, make_run

NOON = berlin("2025-06-10 12:00")
MONTHLY = Schedule(Frequency.MONTHLY, day_of_month=1)


def daily(hour, minute=0):
    return Schedule(Frequency.DAILY, at=time(hour, minute))


def upcoming(schedule, runs, now, zone=BERLIN, **plan_fields):
    """`runs` are in the order in which they were made."""
    last = next((run for run in reversed(runs) if run.counts_as_backup), None)
    return next_run(make_plan(schedule, **plan_fields), last, runs[::-1], now, zone)


def live(schedule, runs, start, end, outcome=Outcome.SUCCEEDED, reason=None):
    """Ask every minute, as the scheduler does. Returns when the runs started."""
    started = []
    for minute in range((end - start) // MINUTE):
        now = start + minute * MINUTE
        due = upcoming(schedule, runs, now)
        assert due >= now
        if due == now:
            runs.append(make_run(now, outcome, reason))
            started.append(now)
    return started


def test_a_plan_that_never_ran_is_due_at_once():
    assert upcoming(MONTHLY, [], NOON) == NOON


@pytest.mark.parametrize("role", [Role.RECOVERED, Role.FOREIGN])
def test_only_active_plans_are_due(role):
    assert upcoming(Schedule(), [], NOON, role=role) is None


def test_no_schedule_means_no_retry_either():
    failed = make_run(NOON - DAY, Outcome.FAILED, Reason.DESTINATION_FULL)
    assert upcoming(Schedule(Frequency.NEVER), [failed], NOON) is None


@pytest.mark.parametrize("nights", [1, 40])
def test_sleep_leads_to_exactly_one_catch_up(nights):
    runs = [make_run(berlin("2025-06-10 04:00"))]
    waking = berlin("2025-06-10 08:00") + nights * DAY
    assert live(daily(4), runs, waking, waking + 15 * HOUR) == [waking]


def test_a_catch_up_does_not_move_the_preferred_time():
    runs = [make_run(berlin("2025-06-08 18:00"))]
    morning = berlin("2025-06-10 09:45")
    assert live(daily(18), runs, morning, morning + 14 * HOUR) == [
        morning,
        berlin("2025-06-10 18:00"),
    ]


def test_every_four_weeks_runs_on_time():
    schedule = parse_every("4w", Schedule())
    runs, due = [make_run(NOON)], NOON + 28 * DAY
    assert live(schedule, runs, due - HOUR, due + HOUR) == [due]


def test_the_seconds_that_a_start_takes_do_not_add_up():
    runs = [make_run(NOON + timedelta(seconds=40))]
    assert upcoming(Schedule(), runs, NOON + MINUTE) == NOON + HOUR


@pytest.mark.parametrize("change", ["2025-03-30", "2025-10-26"])
def test_a_time_that_the_clocks_skip_or_repeat_runs_once_a_day(change):
    midnight = berlin(f"{change} 00:00")
    started = live(daily(2, 30), [make_run(midnight - HOUR)], midnight, midnight + 2 * DAY - HOUR)
    local = [moment.astimezone(BERLIN) for moment in started]
    assert [moment.date().isoformat() == change for moment in local] == [True, False]
    assert local[1].time() == time(2, 30)


@pytest.mark.parametrize("change", ["2025-03-30", "2025-10-26"])
def test_hourly_counts_real_hours_when_the_clocks_change(change):
    midnight = berlin(f"{change} 00:00")
    started = live(Schedule(), [], midnight, midnight + 6 * HOUR)
    assert started == [midnight + hours * HOUR for hours in range(6)]


@pytest.fixture
def system_in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        tzset()
        yield
    tzset()


def test_no_zone_means_that_of_the_system(system_in_berlin):
    for last in ("2025-03-29 02:30", "2025-10-25 02:30", "2025-10-26 02:30"):
        runs, now = [make_run(berlin(last))], berlin(last) + HOUR
        assert upcoming(daily(2, 30), runs, now, zone=None) == upcoming(daily(2, 30), runs, now)


@pytest.mark.parametrize(
    ("last", "expected"),
    [("2025-01-31", "2025-02-28"), ("2024-01-31", "2024-02-29"), ("2025-02-28", "2025-03-31")],
)
def test_a_month_without_the_preferred_day_uses_its_last(last, expected):
    now = berlin(f"{last} 12:00")
    schedule = replace(MONTHLY, day_of_month=31)
    assert upcoming(schedule, [make_run(now)], now) == berlin(f"{expected} 12:00")


def test_weekly_keeps_its_day():
    friday = Schedule(Frequency.WEEKLY, weekday=4, at=time(9, 15))
    assert upcoming(friday, [make_run(NOON)], NOON) == berlin("2025-06-13 09:15")


def test_a_day_of_failures_backs_off_to_a_cap_and_recovers():
    runs = []
    tries = live(MONTHLY, runs, NOON, NOON + DAY, Outcome.FAILED, Reason.DESTINATION_FAILING)
    waits = [(later - earlier) // MINUTE for earlier, later in pairwise(tries)]
    assert waits[:4] == [5, 10, 20, 40]
    assert set(waits[4:]) == {60}
    assert live(MONTHLY, runs, NOON + DAY, NOON + 2 * DAY) == [tries[-1] + HOUR]


def test_trying_by_hand_does_not_lengthen_the_back_off():
    runs = [make_run(NOON, Outcome.FAILED, Reason.DESTINATION_FULL, False) for _ in range(6)]
    assert upcoming(MONTHLY, runs, NOON) == NOON + 5 * MINUTE


def test_an_interrupted_run_carries_on_at_once_but_never_in_a_loop():
    tries = live(MONTHLY, [], NOON, NOON + HOUR, Outcome.INTERRUPTED)
    assert [(moment - NOON) // MINUTE for moment in tries] == [0, 1, 2, 7, 17, 37]


def test_asking_for_an_absent_drive_does_not_delay_the_backup_when_it_comes():
    runs = [make_run(NOON, Outcome.FAILED, Reason.DESTINATION_ABSENT, False) for _ in range(6)]
    assert upcoming(MONTHLY, runs, NOON) == NOON


@pytest.mark.parametrize(
    ("schedule", "wait"),
    [(Schedule(), HOUR), (daily(12, 5), HOUR), (daily(18), 6 * HOUR), (MONTHLY, DAY)],
)
@pytest.mark.parametrize(
    "ending",
    [{"outcome": Outcome.CANCELLED}, {"outcome": Outcome.INCOMPLETE, "missing_sources": 1}],
)
def test_stop_and_a_missing_source_wait_for_the_next_regular_time(schedule, wait, ending):
    run = make_run(NOON - 3 * HOUR, finished=NOON, **ending)
    assert upcoming(schedule, [run], NOON + MINUTE) == NOON + wait


def test_stopping_an_extra_backup_does_not_bring_the_next_one_forward():
    runs = [make_run(NOON - DAY), make_run(NOON, Outcome.CANCELLED)]
    assert upcoming(MONTHLY, runs, NOON) == berlin("2025-07-01 12:00")


def test_skipped_files_count_as_a_backup():
    run = make_run(NOON, Outcome.INCOMPLETE, shortfalls=3)
    assert upcoming(MONTHLY, [run], NOON) == berlin("2025-07-01 12:00")


@pytest.mark.parametrize("outcome", [Outcome.SUCCEEDED, Outcome.FAILED, Outcome.CANCELLED])
def test_history_in_the_future_does_not_stall_the_schedule(outcome):
    runs = [make_run(NOON + 365 * DAY, outcome)]
    assert live(daily(18), runs, NOON, NOON + 12 * HOUR) == [NOON, NOON + 6 * HOUR]


def test_a_pause_puts_off_only_what_falls_within_it():
    assert upcoming(Schedule(), [], NOON, paused_until=NOON + HOUR) == NOON + HOUR
    assert upcoming(Schedule(), [], NOON, paused_until=NOON - HOUR) == NOON
    assert upcoming(daily(18), [make_run(NOON)], NOON, paused_until=NOON + HOUR) == NOON + 6 * HOUR


def test_a_pause_does_not_last_a_year_because_the_clock_was_set_back():
    assert upcoming(Schedule(), [], NOON, paused_until=NOON + 365 * DAY) == NOON


def test_until_tomorrow_ends_the_next_morning():
    assert tomorrow_morning(berlin("2025-03-29 23:50"), BERLIN) == berlin("2025-03-30 06:00")


@pytest.mark.parametrize(
    ("text", "frequency", "hours"),
    [
        ("hour", Frequency.HOURS, 1),
        (" 3H ", Frequency.HOURS, 3),
        ("2d", Frequency.HOURS, 48),
        ("day", Frequency.DAILY, 5),
        ("week", Frequency.WEEKLY, 5),
        ("month", Frequency.MONTHLY, 5),
        ("never", Frequency.NEVER, 5),
    ],
)
def test_parsing_keeps_the_rest_of_the_schedule(text, frequency, hours):
    base = Schedule(hours=5, at=time(7), needs_mains=True)
    assert parse_every(text, base) == replace(base, frequency=frequency, hours=hours)


@pytest.mark.parametrize("text", ["", "0h", "-1h", "1.5h", "3", "h", "٣h", "9" * 5000 + "h", "99w"])
def test_a_malformed_frequency_is_refused(text):
    with pytest.raises(HaypileError) as raised:
        parse_every(text, Schedule())
    assert raised.value.reason is Reason.SCHEDULE_INVALID


@pytest.mark.parametrize("fields", [{"hours": 0}, {"weekday": 7}, {"day_of_month": 32}])
def test_an_impossible_schedule_is_refused(fields):
    with pytest.raises(HaypileError):
        check_schedule(Schedule(**fields))
