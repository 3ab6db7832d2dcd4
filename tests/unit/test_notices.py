"""What the user hears of, and how often."""

from dataclasses import replace

import pytest

from app.domain import notices
from app.domain.errors import Problem, Reason
from app.domain.health import assess
from app.domain.location import DriveFolder, Space
from app.domain.mass_change import Losses, MassChange
from app.domain.notices import Notice, NoticeAction, NoticeChoices, NoticeKind
from app.domain.plan import Role, Settings
from app.domain.run import Outcome, RunKind
from app.domain.status import DestinationStatus, MissingMount
from tests.support.timeline import DAY, DISK, HOUR, MINUTE, berlin, make_plan, make_run
from ui.text.notices import notice_text

START = berlin("2025-03-01 09:00")
STICK = replace(DISK, location=DriveFolder(DISK.address, "1234", "Stick", b"backups"))
PLAN = replace(make_plan(created=START), destinations=(STICK,))
ABSENT = Problem(Reason.DESTINATION_ABSENT)
FULL = Problem(Reason.DESTINATION_FULL)


class SimulatedDays:
    def __init__(self, choices=None, plans=(PLAN,)):
        self.heard = []
        self._memos = ()
        self._choices = choices or NoticeChoices()
        self._plans = plans

    def look(self, after, asked_for=(), **facts):
        now = START + after
        facts = {"present": True, "last_backup": make_run(now), **facts}
        statuses = [assess(plan, [DestinationStatus(STICK, **facts)], now) for plan in self._plans]
        found = notices.troubles(statuses, self._choices, now, asked_for)
        decision = notices.decide(found, self._memos, now)
        self._memos = decision.records
        for trouble in decision.tell:
            self.heard.append((trouble.notice.kind, after))
            self._memos = notices.after_showing(self._memos, trouble, now)

    def live(self, days, facts_at):
        for hour in range(days * 24):
            self.look(hour * HOUR, **facts_at(hour))
        return self.heard


def test_of_two_drives_in_turn_only_the_one_in_use_is_asked_for():
    spare = replace(
        STICK,
        repository_id="spare",
        location=DriveFolder(STICK.address, "5678", "Spare", b"backups"),
    )
    plan, now = replace(PLAN, destinations=(STICK, spare)), START + 30 * DAY
    old = replace(make_run(START), id=1)
    in_the_safe = DestinationStatus(spare, waiting=ABSENT, last_backup=old)

    def asked_for(age, **facts):
        recent = replace(make_run(now - age), id=2)
        places = [in_the_safe, DestinationStatus(STICK, last_backup=recent, **facts)]
        found = notices.troubles([assess(plan, places, now)], NoticeChoices(), now)
        return [trouble.notice.destination for trouble in found]

    assert asked_for(HOUR, present=True) == []
    assert asked_for(2 * DAY, waiting=ABSENT) == [STICK]


def test_success_is_silent():
    assert SimulatedDays().live(10, lambda hour: {}) == []


def test_a_drive_that_stays_away_is_quiet_for_a_day_then_asked_for_then_overdue():
    away = {"present": False, "waiting": ABSENT, "last_backup": make_run(START)}
    assert SimulatedDays().live(9, lambda hour: away) == [
        (NoticeKind.PLUG_IN, DAY),
        (NoticeKind.OVERDUE, 3 * DAY + HOUR),
        (NoticeKind.OVERDUE, 6 * DAY + HOUR),
    ]


def test_a_failure_is_told_at_once_and_then_only_for_a_new_reason():
    locked = Problem(Reason.KEYRING_LOCKED)
    heard = SimulatedDays().live(2, lambda hour: {"problem": FULL if hour < 5 else locked})
    assert heard == [(NoticeKind.FAILED, 0 * HOUR), (NoticeKind.FAILED, 5 * HOUR)]


def test_a_failure_that_comes_and_goes_is_told_once_a_day():
    heard = SimulatedDays().live(3, lambda hour: {"problem": None if hour % 2 else FULL})
    assert heard == [(NoticeKind.FAILED, day * DAY) for day in range(3)]


def test_the_same_unreadable_files_are_told_once_a_month():
    def facts(hour):
        return {"last_backup": make_run(START + hour * HOUR, Outcome.INCOMPLETE, shortfalls=3)}

    assert SimulatedDays().live(40, facts) == [
        (NoticeKind.FILES_SKIPPED, day * DAY) for day in (0, 30)
    ]


def test_a_full_drive_that_visits_daily_is_told_once_a_week_for_all_its_plans():
    filling = {"filling_up": True, "space": Space(1, 100)}
    user = SimulatedDays(plans=(PLAN, replace(PLAN, id="1" * 16)))
    heard = user.live(10, lambda hour: {} if hour % 24 else filling)
    assert heard == [(NoticeKind.FILLING_UP, day * DAY) for day in (0, 7)]


def test_back_from_a_holiday_the_backup_catches_up_in_silence():
    user, old = SimulatedDays(), make_run(START)
    user.look(14 * DAY, last_backup=old)
    user.look(14 * DAY + 10 * MINUTE, last_backup=old, working=RunKind.BACKUP)
    user.look(14 * DAY + 20 * MINUTE)
    assert user.heard == []


def test_a_backup_that_never_starts_is_told_although_nothing_explains_it():
    user, old = SimulatedDays(), make_run(START)
    user.look(4 * DAY, last_backup=old)
    user.look(4 * DAY + HOUR, last_backup=old)
    assert user.heard == [(NoticeKind.OVERDUE, 4 * DAY + HOUR)]


def test_a_clock_set_back_a_year_silences_nothing():
    user = SimulatedDays()
    user.look(400 * DAY, problem=FULL)
    user.look(35 * DAY, problem=FULL)
    assert len(user.heard) == 2


def test_a_click_always_gets_its_answer_unless_the_user_stopped_the_backup():
    user = SimulatedDays()
    for outcome, reason in [
        (Outcome.FAILED, Reason.DESTINATION_FULL),
        (Outcome.FAILED, Reason.DESTINATION_FULL),
        (Outcome.FAILED, Reason.DESTINATION_ABSENT),
        (Outcome.CANCELLED, Reason.STOPPED),
        (Outcome.SUCCEEDED, None),
    ]:
        run = make_run(START, outcome, reason, scheduled=False)
        user.look(MINUTE, asked_for={run.id}, last_run=run)
    kinds = [kind for kind, _when in user.heard]
    assert kinds == [NoticeKind.FAILED, NoticeKind.FAILED, NoticeKind.PLUG_IN]


@pytest.mark.parametrize(
    ("user", "kinds"),
    [
        (SimulatedDays(NoticeChoices(problems=False)), [NoticeKind.PLUG_IN]),
        (SimulatedDays(NoticeChoices(drives=False)), [NoticeKind.FAILED]),
        (SimulatedDays(plans=(replace(PLAN, role=Role.RECOVERED),)), []),
    ],
)
def test_what_is_switched_off_is_not_told(user, kinds):
    user.look(2 * DAY, present=False, waiting=ABSENT, problem=FULL, last_backup=make_run(START))
    assert [kind for kind, _when in user.heard] == kinds


@pytest.mark.parametrize("kind", NoticeKind)
def test_every_notice_names_its_plan_or_drive_exactly(kind):
    plan = replace(PLAN, settings=Settings("{plan} <b>"))
    problem = Problem(Reason.DESTINATION_FAILING, b"/{odd}")
    change = MassChange("", "old", START, "new", START, Losses(300))
    text = notice_text(Notice(kind, plan, STICK, problem, 2, change, MissingMount(b"/{odd}")))
    assert "{plan} <b>" in text.title or "“Stick”" in text.title
    assert text.body
    assert text.actions[0][0] is NoticeAction.OPEN


@pytest.mark.parametrize(
    ("reason", "button"),
    [
        (Reason.DESTINATION_FULL, "Free space"),
        (Reason.PASSWORD_WRONG, "Enter password"),
        (Reason.KEYRING_LOCKED, "Try again"),
    ],
)
def test_a_failure_offers_its_fix(reason, button):
    assert (
        notice_text(Notice(NoticeKind.FAILED, PLAN, STICK, Problem(reason))).actions[-1][1]
        == button
    )
