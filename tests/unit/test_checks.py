from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from app.domain import checks
from app.domain.checks import CheckState, DamageAlarm
from app.domain.damage import Damage, Harm, HarmedBackup, HarmedFiles
from app.domain.destination import Destination
from app.domain.errors import Problem, Reason
from app.domain.location import Folder
from app.domain.plan import Plan, Role, Settings
from ui.text.checks import alarm_sentence, damage_sentence

NOW = datetime(2025, 6, 10, 12, tzinfo=UTC)
PLACE = Destination("id", Folder(b"/backups"), True)
PLAN = Plan("plan", NOW - timedelta(days=100), Settings("Home"), (PLACE,))


def ago(**amount):
    return NOW - timedelta(**amount)


@pytest.mark.parametrize(
    ("plan", "check_state", "is_due"),
    [
        (PLAN, CheckState(), True),
        (replace(PLAN, created=ago(minutes=59)), CheckState(), False),
        (replace(PLAN, role=Role.FOREIGN), CheckState(), False),
        (replace(PLAN, paused_until=ago(hours=-1)), CheckState(), False),
        (PLAN, CheckState(tried=ago(hours=23)), False),
        (PLAN, CheckState(tried=ago(hours=24)), True),
        (PLAN, CheckState(tried=ago(days=-400)), True),
        (PLAN, CheckState(tried=ago(hours=1), problem=Problem(Reason.DESTINATION_ABSENT)), True),
        (PLAN, CheckState(tried=ago(hours=1), problem=Problem(Reason.DESTINATION_FAILING)), False),
    ],
)
def test_when_a_check_is_due(plan, check_state, is_due):
    assert checks.is_due(plan, PLACE, check_state, NOW) == is_due


def a_round(hours_of_reading, days_apart, place=PLACE):
    """The days that it takes, and the longest check in minutes."""
    check_state, now, work, longest = CheckState(), NOW, hours_of_reading * 3600, 0
    while True:
        longest = max(longest, seconds := checks.budget(check_state, place, now))
        spent = check_state.seconds_spent + seconds
        if spent >= work - 1e-6:
            return (now - NOW).days, longest / 60
        check_state = CheckState(
            checked=now, round_began=NOW, share_read=spent / work, seconds_spent=spent
        )
        now += timedelta(days=days_apart)


@pytest.mark.parametrize(("hours", "days_apart"), [(1, 1), (6, 1), (25, 1), (3, 7), (1, 14)])
def test_a_round_is_spread_evenly_over_four_weeks(hours, days_apart):
    days, longest = a_round(hours, days_apart)
    assert days == 28
    assert longest == pytest.approx(hours * 60 / (28 / days_apart), rel=0.05)


def test_a_check_keeps_to_its_limits_however_much_there_is():
    assert a_round(0.01, 1) == (0, 1)
    assert a_round(100, 1) == (100, 60)
    assert a_round(100, 7, replace(PLACE, eject_after_backup=True))[1] == 10


def test_only_what_can_be_acted_on_raises_the_alarm():
    def harmed(harm, **more):
        files = HarmedFiles(harm, ("a", "b"), (b"/x", b"/y", b"/z"))
        return Damage(files=(files,), backups=(HarmedBackup("a", NOW, 3),), **more)

    earlier = DamageAlarm(ago(days=3))
    assert checks.alarm_for(harmed(Harm.ZEROED, orphans=4), earlier, NOW) is None
    assert not checks.alarm_for(harmed(Harm.DIFFERENT), None, NOW).needs_repair
    alarm = checks.alarm_for(harmed(Harm.DAMAGED, chunks=("00",)), earlier, NOW)
    assert alarm == DamageAlarm(earlier.since, 3, 2)
    assert alarm_sentence(alarm).startswith("3 files are damaged, in 2 backups.")


def test_a_stopped_check_forgets_nothing_and_admits_what_it_has_not_traced():
    known = Damage(segments=(3,), chunks=("aa",))
    assert known.joined(Damage(segments=(3,))) == known
    both = known.joined(Damage(segments=(7,)))
    assert both == replace(known, segments=(3, 7), is_traced=False)
    assert "Check again" in damage_sentence(both)
