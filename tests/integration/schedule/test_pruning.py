"""Real pruning, checked by restoring and by stock Borg."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from app.domain.errors import HaypileError, Reason
from app.domain.plan import Role
from app.domain.restore import Pick, RestoreRequest
from app.domain.retention import Keep
from app.domain.run import Outcome, RunKind
from app.domain.schedule import Retention
from app.domain.status import Cause
from tests.support.file_systems import small_disk
from tests.support.plans import delete_backups
from tests.support.privileges import needs_root
from tests.support.stock import borg, extract
from tests.support.trees import snapshot

pytestmark = pytest.mark.usefixtures("clock")


def last(count):
    return Retention(within_hours=0, last=count, daily=0, weekly=0, monthly=0)


def folder_of(plan):
    return os.fsdecode(plan.destinations[0].address)


def id_of(plan):
    return plan.destinations[0].repository_id


def stored(plan):
    return set(borg(folder_of(plan), "list", "--short").decode().split())


def prunings(service, plan):
    return [run for run in service.history.runs(plan.id) if run.kind is RunKind.PRUNE]


@pytest.fixture
def backup_name(back_up, clock):
    def make(plan):
        clock.advance(hours=1)
        return back_up(plan).run.backup_name

    return make


@pytest.mark.quick
def test_pruning_follows_a_backup_frees_space_and_harms_nothing(
    service, plan, edit, source, backup_name, tmp_path
):
    plan = edit(plan, retention=last(2))
    (source / "bulk").write_bytes(os.urandom(3_000_000))
    first = backup_name(plan)
    (source / "bulk").unlink()
    second, then = backup_name(plan), snapshot(source)
    assert prunings(service, plan) == []
    (source / "new").write_text("new")
    third = backup_name(plan)

    assert stored(plan) == {second, third}
    (run,) = prunings(service, plan)
    assert (run.outcome, run.totals.backups_removed) == (Outcome.SUCCEEDED, 1)
    assert run.totals.added < -2_500_000
    assert first in service.history.details(run.id).log
    borg(folder_of(plan), "check", "--verify-data")
    older = service.browse.view(plan, id_of(plan)).at(second)
    request = RestoreRequest((Pick(older),), bytes(tmp_path / "ours"))
    service.restores.start(plan, id_of(plan), request).wait()
    assert snapshot(tmp_path / "ours" / source.name) == then
    assert snapshot(extract(folder_of(plan), third, tmp_path / "stock", source)) == snapshot(source)


def test_plans_that_share_a_repository_prune_only_their_own(
    service, add_plan, source, backup_name, tmp_path
):
    home = add_plan("home", tmp_path / "shared", retention=last(1))
    work = add_plan("home-work", Path(folder_of(home)))
    by_hand = f"{home.id}-by-hand"
    borg(folder_of(home), "create", f"::{by_hand}", source)
    works = {backup_name(work), backup_name(work)}
    homes = [backup_name(home), backup_name(home)]
    for name in (by_hand, min(works)):
        run = delete_backups(service, home, id_of(home), [name]).wait().run
        assert run.problem.reason is Reason.BACKUP_UNKNOWN
    assert stored(home) == {by_hand, *works, homes[-1]}


def test_a_missing_source_is_named_and_holds_back_pruning(
    service, add_plan, source, backup_name, tmp_path
):
    photos = tmp_path / "photos"
    photos.mkdir()
    plan = add_plan("Both", tmp_path / "both", sources=(source, photos), retention=last(1))
    names = {backup_name(plan)}
    photos.rmdir()
    names |= {backup_name(plan), backup_name(plan)}
    service.pruning.start(plan)[0].wait()
    assert stored(plan) == names
    status = service.status.of(plan.id)
    assert (status.cause, status.problem.path) == (Cause.SOURCE_MISSING, bytes(photos))


def test_the_backup_just_made_stays_when_the_clock_was_set_back(
    service, plan, edit, clock, backup_name
):
    plan = edit(plan, retention=last(1))
    before = backup_name(plan)
    clock.advance(days=-365)
    after = backup_name(plan)
    clock.advance(days=730)
    service.pruning.start(plan)[0].wait()
    assert stored(plan) == {before, after}


def test_pins_previews_and_deleting_by_hand(service, plan, edit, backup_name):
    names = [backup_name(plan) for _ in range(4)]
    service.pruning.pin(plan.id, names[0], True)
    verdicts = service.pruning.preview(plan, id_of(plan), last(1))
    assert [verdict.reasons[:1] for verdict in verdicts] == [(Keep.PINNED,), (), (), (Keep.NEWEST,)]
    for protected in (names[0], names[-1]):
        run = delete_backups(service, plan, id_of(plan), [names[1], protected]).wait().run
        assert run.problem.reason is Reason.BACKUP_PROTECTED
    for job in (delete_backups(service, plan, id_of(plan), []), *service.pruning.start(plan)):
        assert job.wait().run.totals.backups_removed == 0
    assert (stored(plan), prunings(service, plan)) == (set(names), [])

    edit(plan, retention=last(1))
    assert service.pruning.start(plan)[0].wait().run.totals.backups_removed == 2
    assert stored(plan) == {names[0], names[-1]}
    with pytest.raises(HaypileError):
        service.pruning.pin(plan.id, names[1], True)


def test_the_rule_never_counts_on_a_backup_that_was_deleted_elsewhere(
    service, plan, edit, backup_name
):
    older, newer = backup_name(plan), backup_name(plan)
    borg(folder_of(plan), "delete", f"::{newer}")
    service.pruning.start(edit(plan, retention=last(1)))[0].wait()
    assert stored(plan) == {older}


@pytest.mark.parametrize("role", [Role.RECOVERED, Role.FOREIGN])
def test_a_plan_that_only_restores_deletes_nothing(service, plan, role):
    plan = replace(plan, role=role)
    for act in (
        service.pruning.start,
        lambda plan: service.pruning.delete_unneeded(plan, id_of(plan), ["x"]),
    ):
        with pytest.raises(HaypileError) as raised:
            act(plan)
        assert raised.value.reason is Reason.PLAN_ONLY_RESTORES


def test_a_plan_that_was_given_up_while_its_job_waited_deletes_nothing(
    service, plan, edit, backup_name
):
    names = {backup_name(plan), backup_name(plan)}
    plan = edit(plan, retention=last(1))
    service.plans.update(plan.id, lambda plan: replace(plan, role=Role.RECOVERED))
    assert service.pruning.start(plan)[0].wait().run.problem.reason is Reason.PLAN_ONLY_RESTORES
    assert stored(plan) == names


@pytest.fixture
def drive(tmp_path):
    with small_disk(tmp_path / "disk", "128m") as folder:
        yield folder


@needs_root
def test_old_backups_can_be_deleted_from_a_completely_full_destination(
    drive, service, add_plan, source, back_up, backup_name
):
    plan = add_plan("Small", drive / "backups")
    (source / "bulk").write_bytes(os.urandom(8_000_000))
    old = backup_name(plan)
    (source / "bulk").unlink()
    new = backup_name(plan)
    assert service.status.of(plan.id).cause is Cause.BACKED_UP
    with (drive / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(drive).free)
    assert shutil.disk_usage(drive).free == 0
    assert service.status.of(plan.id).cause is Cause.FILLING_UP
    assert back_up(plan).run.problem.reason is Reason.DESTINATION_FULL

    assert delete_backups(service, plan, id_of(plan), [old]).wait().run.problem is None
    assert stored(plan) == {new}
    assert shutil.disk_usage(drive).free > 7_000_000
    assert back_up(plan).run.outcome is Outcome.SUCCEEDED
    borg(folder_of(plan), "check", "--verify-data")


def test_only_what_the_saved_rule_lets_go_is_unneeded(
    service, add_plan, edit, backup_name, tmp_path
):
    plan = add_plan("Colon", tmp_path / "Backups:")
    names = [backup_name(plan) for _ in range(4)]
    edit(plan, retention=last(2))
    details = service.pruning.delete_unneeded(plan, id_of(plan), names[1:]).wait()
    assert details.log == f"Deleted {names[1]}"
    assert stored(plan) == {names[0], *names[2:]}
