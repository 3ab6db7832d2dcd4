import os
import random
from dataclasses import replace

import psutil
import pytest

from app.domain.commands import Commands, Output
from app.domain.destination import PasswordStorage
from app.domain.errors import Reason
from app.domain.events import Phase
from app.domain.plan import Selection, Settings
from app.domain.run import BackupOptions, NoteKind, Outcome
from app.domain.status import Cause
from tests.support import stock
from tests.support.plans import KEEP_ONE
from tests.support.waiting import wait_for


@pytest.fixture
def plan(service, source, tmp_path):
    settings = Settings("Home $(id)", Selection((os.fsencode(source),)), retention=KEEP_ONE)
    folder = os.fsencode(tmp_path / "repository")
    return service.plans.create(settings, [folder], None, PasswordStorage.NOWHERE, encrypt=False)


@pytest.fixture
def typed(service, plan):
    return lambda **commands: service.approvals.save_typed(
        plan.id, Commands(), Commands(**commands)
    )


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_commands_may_bring_the_destination_and_take_it_away(
    service, typed, back_up, home, source, tmp_path
):
    (tmp_path / "repository").rename(tmp_path / "away")
    plan = typed(
        before=f'mv ../away "$HAYPILE_DESTINATION"\necho made > {source}/late\n'
        'echo "for $HAYPILE_PLAN, ${BORG_PASSPHRASE-no password}"; printf "caf\\xe9" >&2',
        after='mv "$HAYPILE_DESTINATION" ../away; echo $HAYPILE_OUTCOME $HAYPILE_BACKUP; exit 3',
        on_failure="echo $HAYPILE_OUTCOME > failed",
    )

    run = back_up(plan).run

    assert (run.outcome, run.problem.reason) == (Outcome.SUCCEEDED, Reason.COMMAND_FAILED)
    (recorded,) = service.history.runs(plan.id)
    assert recorded == run
    log = service.history.details(run.id).log.splitlines()
    for line in ("for Home $(id), no password", "caf\\xe9", f"succeeded {run.backup_name}"):
        assert line in log
    assert "[exit status 3]" in log
    assert (home / "failed").read_text() == "succeeded\n"
    assert service.status.of(plan.id).cause is Cause.COMMAND_FAILED
    late = str(source / "late")[1:]
    assert stock.borg(tmp_path / "away", "extract", "--stdout", f"::{run.backup_name}", late)


def test_a_command_that_hangs_or_fails_stops_the_backup_and_leaves_no_process(
    service, typed, back_up, home
):
    afterwards = {"after": "echo after >> order", "on_failure": "echo $HAYPILE_PROBLEM >> order"}
    hanging = "setsid sleep 100 & echo $! > pid; seq 100000; wait"
    details = back_up(typed(before=hanging, seconds=1, **afterwards))
    assert details.run.outcome is Outcome.FAILED
    assert details.run.problem.reason is Reason.COMMAND_TIMED_OUT
    assert "100000" in details.log.splitlines()
    assert len(details.log) < 10_000
    wait_for(lambda: is_gone(home / "pid"))

    plan = typed(before="false | cat\necho too far >> order", **afterwards)
    assert back_up(plan).run.problem.reason is Reason.COMMAND_FAILED
    assert service.status.of(plan.id).cause is Cause.FAILED

    (job,) = service.backups.start(typed(before="sleep 100", **afterwards))
    wait_for(lambda: job.activity.progress.phase is Phase.RUNNING_COMMAND)
    job.stop()
    assert job.wait().run.outcome is Outcome.CANCELLED

    assert (home / "order").read_text().split() == [
        *("after", Reason.COMMAND_TIMED_OUT),
        *("after", Reason.COMMAND_FAILED),
        "after",
    ]
    assert not service.browse.view(plan, plan.destinations[0].repository_id).backups()


@pytest.mark.parametrize("stock_borg", [False, True])
def test_an_output_is_a_file_only_if_its_command_succeeds(
    service, typed, back_up, home, source, stock_borg
):
    dump = random.Random(1).randbytes(9_000_000) + bytes(9_000_000)
    (home / "dump").write_bytes(dump)
    (source / "note").write_text("hello")
    outputs = (Output("shop é.sql", "cat dump; echo dumped >&2"), Output("empty", "true"))
    options = BackupOptions(stock_borg=stock_borg)
    plan = typed(outputs=outputs)
    folder = plan.destinations[0].address
    view = service.browse.view(plan, plan.destinations[0].repository_id)

    good = back_up(plan, options)

    assert good.run.outcome is Outcome.SUCCEEDED, good
    assert good.run.totals.files == 3
    assert "dumped" in good.log.splitlines()
    assert view.entry(view.at(None), outputs[0].path).size == len(dump)

    halfway = Output("shop é.sql", "(tail -c +1000 dump; exit 7) | cat")
    bad = back_up(typed(outputs=(halfway, outputs[1]), on_failure="touch failed"), options)

    assert (bad.run.outcome, bad.run.counts_as_backup) == (Outcome.INCOMPLETE, False)
    assert [(note.kind, note.path, note.detail) for note in bad.notes] == [
        (NoteKind.SOURCE_MISSING, halfway.path, "exit status 7")
    ]
    assert (home / "failed").exists()
    assert service.status.of(plan.id).cause is Cause.OUTPUT_FAILED
    assert [backup.complete for backup in view.backups()] == [True, False]
    listed = stock.borg(folder, "list", "--short", f"::{bad.run.backup_name}").decode()
    assert ("source/note" in listed, "empty" in listed, "shop" in listed) == (True, True, False)
    path = os.fsdecode(halfway.path[1:])
    assert stock.borg(folder, "extract", "--stdout", f"::{good.run.backup_name}", path) == dump
    stock.borg(folder, "check")  # It fails on a chunk that nothing refers to.


def test_commands_that_were_not_typed_here_never_run_unasked(service, plan, back_up, home):
    foreign = Commands("touch 1", "touch 2", "touch 3", (Output("out", "touch 4"),))
    plan = service.plans.edit(plan.id, lambda settings: replace(settings, commands=foreign))
    assert service.status.of(plan.id).cause is Cause.COMMANDS_UNAPPROVED

    edited = replace(foreign, before="touch 1 0")
    plan = service.approvals.save_typed(plan.id, foreign, edited)
    assert service.approvals.unapproved(plan) == edited.scripts
    assert back_up(plan).run.problem.reason is Reason.COMMANDS_UNAPPROVED
    assert not list(home.glob("[0-4]"))

    service.approvals.approve(plan.id, edited.scripts)
    assert service.status.of(plan.id).cause is Cause.NO_BACKUP_YET
    moved = replace(edited, before=edited.on_failure)
    plan = service.plans.edit(plan.id, lambda settings: replace(settings, commands=moved))
    assert service.approvals.unapproved(plan) == moved.scripts[:1]
