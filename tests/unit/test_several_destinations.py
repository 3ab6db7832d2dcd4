"""What is said when destinations fare differently, or an attempt gets further than the last."""

from dataclasses import replace

import pytest

from app.domain import notices
from app.domain.checks import CheckState
from app.domain.errors import Problem, Reason
from app.domain.health import assess, standing_problem, unfinished_backup
from app.domain.location import DriveFolder, Folder, Server
from app.domain.run import Outcome, Totals
from app.domain.status import Cause, DestinationStatus
from tests.support.timeline import DISK, HOUR, MINUTE, SPARE, berlin, make_plan, make_run
from ui.text import status as wording
from ui.text.notices import notice_text
from ui.text.places import choices_of
from ui.text.problems import describe

NOW = berlin("2025-06-10 12:00")
STICK = replace(DISK, location=DriveFolder(DISK.address, "1234", "Stick", b"backups"))
PLAN = replace(make_plan(created=NOW - HOUR), destinations=(STICK, SPARE))
BEGUN = Totals(begun=True)
EARLIER = make_run(NOW - HOUR)
DONE = make_run(NOW - MINUTE)
PULLED = make_run(NOW - MINUTE, Outcome.INTERRUPTED, Reason.DESTINATION_ABSENT)
STOPPED = make_run(NOW, Outcome.CANCELLED, Reason.STOPPED, totals=BEGUN)
CUT_OFF = make_run(NOW, Outcome.FAILED, Reason.CONNECTION_LOST, totals=BEGUN)


def failed(reason):
    return make_run(NOW - MINUTE, Outcome.FAILED, reason)


def after(destination, *attempts, present=True):
    """The attempts are newest first."""
    return DestinationStatus(
        destination,
        present,
        last_backup=next((run for run in attempts if run.counts_as_backup), None),
        last_run=next(iter(attempts), None),
        problem=standing_problem(attempts),
        unfinished=unfinished_backup(attempts),
    )


def told(status):
    asked = [each.last_run.id for each in status.destinations]
    found = notices.troubles([status], notices.NoticeChoices(), NOW, asked)
    return [(text.title, text.body) for text in (notice_text(each.notice) for each in found)]


@pytest.mark.parametrize("later", [PULLED, STOPPED, CUT_OFF])
@pytest.mark.parametrize("reason", [Reason.DESTINATION_FULL, Reason.PASSWORD_WRONG])
def test_a_failure_is_not_told_again_after_an_attempt_that_got_further(reason, later):
    status = assess(PLAN, [after(STICK, later, failed(reason), EARLIER)], NOW)
    assert status.destinations[0].problem is None
    assert wording.headline(status, NOW) == "The last backup to Stick did not finish"


def test_a_failure_stands_while_later_attempts_cannot_begin():
    attempts = failed(Reason.DESTINATION_ABSENT), failed(Reason.DESTINATION_FULL), EARLIER
    assert after(STICK, *attempts).problem.reason is Reason.DESTINATION_FULL


def test_stopping_a_backup_is_no_trouble():
    assert assess(PLAN, [after(STICK, STOPPED, EARLIER)], NOW).cause is Cause.BACKED_UP


def test_one_was_interrupted_and_the_other_is_done():
    pulled = after(STICK, PULLED, EARLIER, present=False)
    status = assess(PLAN, [pulled, after(SPARE, DONE)], NOW)
    assert status.cause is Cause.INTERRUPTED
    assert wording.headline(status, NOW) == "Backed up to Spare, but not to Stick"
    assert told(status) == [
        (
            "“Stick” was disconnected during the backup",
            "Connect it again to finish backing up “Home”. Your files are backed up to “Spare”.",
        )
    ]
    later = assess(PLAN, [pulled, after(SPARE, make_run(NOW + HOUR))], NOW + HOUR)
    assert wording.headline(later, NOW) == "Your files are backed up to Spare"


@pytest.mark.parametrize(
    ("attempts", "headline"),
    [
        ([DONE], "Your files are backed up"),
        ([], "Your files are backed up to Spare"),
        ([failed(Reason.SERVER_UNREACHABLE), EARLIER], "Your files are backed up to Spare"),
        ([failed(Reason.DESTINATION_FULL), EARLIER], "Backed up to Spare, but not to Stick"),
    ],
)
def test_the_headline_is_true_of_both(attempts, headline):
    status = assess(PLAN, [after(STICK, *attempts), after(SPARE, DONE)], NOW)
    assert wording.headline(status, NOW) == headline


@pytest.mark.parametrize(
    ("reason", "count"), [(Reason.KEYRING_LOCKED, 1), (Reason.DESTINATION_FULL, 2)]
)
def test_one_cause_makes_one_notice(reason, count):
    status = assess(PLAN, [after(each, failed(reason)) for each in PLAN.destinations], NOW)
    assert wording.headline(status, NOW) == "The last backup to Stick and Spare failed"
    assert len(set(told(status))) == len(told(status)) == count


def test_a_destination_is_called_by_its_name():
    office = replace(DISK, location=Server("example.com", "/backups"), nickname="Office")
    for reason in Reason:
        problem = Problem(reason, office.address)
        if "example.com" in describe(problem):
            assert "“Office”" in describe(problem, office), reason
    assert "example.com" not in describe(Problem(Reason.DESTINATION_FULL, office.address), office)
    # Another path stays what it is.
    assert describe(Problem(Reason.SOURCE_MISSING, b"/photos"), office).startswith("/photos ")


def test_two_destinations_of_one_name_are_told_apart():
    twin = replace(SPARE, location=Folder(b"/mnt/Disk"))
    both = [after(DISK, failed(Reason.DESTINATION_FULL)), after(twin, DONE)]
    status = assess(replace(PLAN, destinations=(DISK, twin)), both, NOW)
    assert wording.headline(status, NOW) == "Backed up to /mnt/Disk, but not to /backups/Disk"


def test_twin_drives_at_one_path_are_two_choices():
    twin = replace(SPARE, location=replace(STICK.location, uuid="5678"))
    assert choices_of(replace(PLAN, destinations=(STICK, twin))) == [
        ("Stick (1234)", STICK.repository_id),
        ("Stick (5678)", twin.repository_id),
    ]


@pytest.mark.parametrize("attempt", [DONE, failed(Reason.OUT_OF_MEMORY)])
def test_checks_that_fail_for_the_same_cause_add_no_notice(attempt):
    checked = CheckState(problem=Problem(Reason.OUT_OF_MEMORY))
    both = [replace(after(each, attempt), check_state=checked) for each in PLAN.destinations]
    assert len(told(assess(PLAN, both, NOW))) == 1


@pytest.mark.parametrize(
    ("attempts", "headline"),
    [
        ([PULLED, EARLIER], "Backed up to Spare, but not to Stick"),
        ([], "Backed up to Spare, except for 2 files"),
    ],
)
def test_skipped_files_hide_no_destination_that_is_behind(attempts, headline):
    both = [after(STICK, *attempts), after(SPARE, replace(DONE, shortfalls=2))]
    assert wording.headline(assess(PLAN, both, NOW), NOW) == headline
