import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest
from borg.helpers.misc import prune_split

from app.domain.errors import HaypileError, Reason
from app.domain.retention import Keep, RetentionInput, check_retention, judge
from app.domain.schedule import Frequency, Retention, Schedule
from tests.support.timeline import BERLIN, DAY, HOUR, MINUTE, berlin, make_backup
from ui.text import schedule as wording

NOW = berlin("2025-06-10 12:00")
NOTHING = Retention(within_hours=0, daily=0, weekly=0, monthly=0)
LAST_ONE = replace(NOTHING, last=1)


def readable(backup, path):
    return backup.covers(path)


def reasons(backups, retention, now=NOW, holds=readable, zone=BERLIN, **driver):
    """The reasons of each backup, in the order given."""
    verdicts = judge(RetentionInput(backups, holds, **driver), retention, now, zone)
    found = {verdict.backup.name: verdict.reasons for verdict in verdicts}
    return [found[backup.name] for backup in backups]


def stays(*args, **kwargs):
    return [bool(found) for found in reasons(*args, **kwargs)]


def hourly(count, until=NOW):
    return [make_backup(until - age * HOUR) for age in reversed(range(count))]


def test_the_default_rule_keeps_a_day_then_days_weeks_and_months():
    backups = hourly(24 * 365 * 3)
    found = [each[-1] for each in reasons(backups, Retention()) if each]
    assert Counter(found) == {Keep.RECENT: 24, Keep.DAILY: 14, Keep.WEEKLY: 8, Keep.MONTHLY: 24}
    assert found[-24:] == [Keep.RECENT] * 24


@pytest.mark.parametrize("seed", range(25))
def test_days_weeks_months_and_years_agree_with_borg(seed):
    dice = random.Random(seed)
    ages = dice.sample(range(dice.choice([300, 3000, 30_000, 200_000])), dice.randint(1, 150))
    backups = [make_backup(NOW - age * HOUR) for age in ages]
    counts = {name: dice.randint(1, 12) for name in ("daily", "weekly", "monthly", "yearly")}
    archives = [SimpleNamespace(id=backup.name, ts=backup.time) for backup in backups]
    kept_by_borg = {}
    for name, places in counts.items():
        prune_split(archives, name, places, kept_by_borg)
    assert stays(backups, replace(NOTHING, **counts), zone=None) == [
        backup.name in kept_by_borg for backup in backups
    ]


def test_days_are_the_users_own():
    times = ["2025-06-08 10:00", "2025-06-08 23:30", "2025-06-09 00:30"]
    backups = [make_backup(berlin(time)) for time in times]
    assert stays(backups, replace(NOTHING, daily=2)) == [False, True, True]


def test_a_gap_longer_than_the_whole_rule_removes_nothing():
    backups = hourly(500)
    assert reasons(backups, Retention(), now=NOW + 3650 * DAY) == reasons(backups, Retention())


def test_with_the_rule_off_everything_stays():
    assert all(stays(hourly(100), Retention(enabled=False)))


def test_no_backups_is_no_error():
    assert reasons([], Retention()) == []


def test_a_pinned_backup_stays_and_uses_no_place():
    backups = hourly(4)
    assert reasons(backups, replace(NOTHING, last=2), pinned=[backups[0].name]) == [
        (Keep.PINNED,),
        (),
        (Keep.LAST,),
        (Keep.NEWEST, Keep.LAST),
    ]


def test_a_missing_source_holds_everything_back():
    backups = [*hourly(3, NOW - HOUR), make_backup(NOW, complete=False)]
    found = reasons(backups, LAST_ONE)
    assert all(Keep.SOURCE_MISSING in each for each in found)
    assert [Keep.NEWEST in each for each in found] == [False, False, True, False]


def test_a_missing_source_holds_back_with_the_clock_set_back_too():
    backups = [*hourly(3), make_backup(NOW - 365 * DAY, complete=False)]
    assert all(stays(backups, LAST_ONE, made_lately=[backups[-1].name]))


def test_incomplete_backups_never_take_the_place_of_complete_ones():
    complete = [make_backup(NOW - days * DAY) for days in (11, 10, 9)]
    lacking = [make_backup(NOW - days * DAY, complete=False) for days in (4, 3, 2, 1)]
    backups = [*complete, *lacking, make_backup(NOW)]
    found = stays(backups, replace(NOTHING, daily=3))
    assert found == [False, True, True, False, False, True, True, True]


@pytest.mark.parametrize("set_back", [MINUTE, HOUR, 365 * DAY])
def test_the_backup_just_made_stays_when_the_clock_was_set_back(set_back):
    backups = [*hourly(3), make_backup(NOW - set_back)]
    for now in (NOW - set_back, NOW):
        assert stays(backups, LAST_ONE, now=now, made_lately=[backups[-1].name])[-2:] == [
            True,
            True,
        ]


def test_a_backup_from_a_wrong_future_does_not_disturb_the_others():
    backups = hourly(1000)
    found = reasons([*backups, make_backup(NOW + 3650 * DAY)], Retention())
    assert found[:-1] == reasons(backups, Retention())


def test_the_last_copy_of_a_skipped_file_stays():
    skipping = [make_backup(NOW - age * HOUR, gaps=[b"/home/a"]) for age in (1, 0)]
    found = reasons([*hourly(2, NOW - DAY), *skipping], LAST_ONE)
    assert found[:3] == [(), (Keep.LAST_GOOD_COPY,), ()]


def test_a_file_skipped_before_its_whole_folder_was_is_followed_further_back():
    backups = [
        *hourly(2, NOW - DAY),
        make_backup(NOW - 2 * HOUR, gaps=[b"/home/a/file"]),
        make_backup(NOW - HOUR, gaps=[b"/home/a"]),
        make_backup(NOW, gaps=[b"/home/a"]),
    ]
    assert stays(backups, LAST_ONE) == [False, True, True, False, True]


def test_a_file_that_was_never_readable_holds_nothing_back():
    backups = [*hourly(2, NOW - DAY), make_backup(NOW, gaps=[b"/home/a"])]
    assert stays(backups, LAST_ONE, holds=lambda backup, path: False) == [False, False, True]


def test_a_skipped_file_is_released_once_it_is_read_again_but_not_when_it_vanishes():
    backups = [make_backup(NOW - DAY), make_backup(NOW - HOUR, gaps=[b"/home/a"]), make_backup(NOW)]
    last_two = replace(NOTHING, last=2)
    assert stays(backups, last_two) == [False, True, True]
    assert all(stays(backups, last_two, holds=lambda backup, path: backup is backups[0]))


@pytest.mark.parametrize("retention", [NOTHING, Retention(daily=-1), Retention(last=10**12)])
def test_a_rule_that_keeps_nothing_or_makes_no_sense_is_refused(retention):
    for check in (check_retention, lambda retention: reasons(hourly(2), retention)):
        with pytest.raises(HaypileError) as raised:
            check(retention)
        assert raised.value.reason is Reason.RETENTION_INVALID


@pytest.mark.parametrize(
    ("retention", "schedule", "expected"),
    [
        (Retention(), Schedule(), "You can go back about 2 years."),
        (
            Retention(yearly=10),
            Schedule(),
            "about 12 years. Deleted documents stay for at least 30",
        ),
        (replace(NOTHING, daily=4), Schedule(Frequency.WEEKLY), "about 4 weeks."),
        (replace(NOTHING, last=3), Schedule(), "until 3 more backups"),
        (replace(NOTHING, within_hours=48), Schedule(Frequency.NEVER), "about 2 days."),
        (Retention(last=100_000, monthly=100_000), Schedule(hours=8784), "years"),
        (Retention(enabled=False), Schedule(), "as long as you keep"),
    ],
)
def test_the_survival_of_a_deleted_file_is_put_in_a_sentence(retention, schedule, expected):
    assert expected in wording.survival(retention, schedule)
