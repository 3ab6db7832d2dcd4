import os
from datetime import datetime

import click

from app.domain.run import NoteKind, Run
from app.domain.status import Cause, DestinationStatus, Health, PlanStatus
from ui.cli import advice, console, heartbeat, outcomes, records
from ui.cli.context import NO_PLANS, CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import json_option, optional_plan_argument
from ui.text import formats
from ui.text import status as words
from ui.text.checks import budget_used
from ui.text.keys import key_note
from ui.text.translate import _


@click.command("status", help=_("Say whether your files are safe. Exits 1 if not."))
@optional_plan_argument
@json_option
@click.pass_obj
def command(cli: CliContext, plan_name: str | None, as_json: bool) -> Exit:
    service = cli.service
    if plan_name is None:
        statuses = service.status.all()
    else:
        statuses = [service.status.of(cli.plan(plan_name).id)]
    now = service.now()
    if as_json:
        console.json_array(_record(status, now) for status in statuses)
    elif not statuses:
        console.message(NO_PLANS)
    else:
        for status in statuses:
            _print(status, now)
            _name_missed_files(cli, status)
    return Exit.attention_if(any(status.health is Health.ATTENTION for status in statuses))


def _print(status: PlanStatus, now: datetime) -> None:
    console.result(f"{formats.text(status.plan.name)}: {words.headline(status, now)}")
    lines = words.detail(status, now).splitlines()
    if change := status.mass_change:
        lines[:0] = advice.about_mass_change(status.plan, change, now)
    lines[:0] = advice.about_mounts(status.plan, status.mounts, now)
    if status.cause is Cause.IMPORT_UNANSWERED:
        lines[1:1] = advice.about_uncovered(status.plan)
    for line in lines:
        console.result(f"  {line}")
    for each in status.destinations:
        facts = [words.destination_line(each, now)]
        if each.space:
            facts.append(_("{size} free").format(size=formats.size(each.space.free)))
        place = formats.path(each.destination.address)
        if name := formats.text(each.destination.nickname):
            place = f"{name} ({place})"
        console.result(f"  {place}: {' · '.join(facts)}")
        schedule = words.schedule_line(status.plan, each, now)
        budget = budget_used(each.destination, each.check_state, now)
        for note in filter(None, (schedule, budget, key_note(each))):
            console.result(f"    {note}")
    if status.heartbeat:
        console.result(f"  {words.heartbeat_line(status.heartbeat, now)}")


def _name_missed_files(cli: CliContext, status: PlanStatus) -> None:
    run = None
    if status.cause is Cause.FILES_SKIPPED:
        run = status.last_backup
    elif status.cause is Cause.SOURCE_MISSING and status.subject:
        run = status.subject.last_run
    if run:
        notes = cli.service.history.details(run.id, unlocks=False).notes
        outcomes.print_notes(
            note for note in notes if note.kind.is_shortfall or note.kind is NoteKind.NAMES_LOCKED
        )


def _record(status: PlanStatus, now: datetime) -> records.Record:
    return {
        "name": status.plan.name,
        "id": status.plan.id,
        "role": status.plan.role,
        "health": status.health,
        "cause": status.cause,
        "message": words.headline(status, now),
        "problem": records.problem(status.problem),
        "last_backup": _started(status.last_backup),
        "next_backup": records.time(status.next_run),
        "overdue": status.overdue,
        "mass_change": records.mass_change(status.mass_change),
        "heartbeat": heartbeat.record(status.heartbeat) if status.heartbeat else None,
        "skipped_files": status.skipped_files,
        "mounts": [
            {
                "path": os.fsdecode(mount.path),
                "absent_since": records.time(mount.absent_since),
                "needs_answer": mount.needs_an_answer,
            }
            for mount in status.mounts
        ],
        "sources": list(map(os.fsdecode, status.plan.settings.selection.sources)),
        "destinations": [_destination_record(each, now) for each in status.destinations],
    }


def _destination_record(status: DestinationStatus, now: datetime) -> records.Record:
    return records.destination(status.destination, status.check_state.downloaded_in(now)) | {
        "present": status.present,
        "password_pending": status.key.pending is not None,
        "checked": records.time(status.check_state.checked),
        "test_restored": records.time(status.check_state.restored),
        "all_read": records.time(status.check_state.all_read),
        "damaged": status.check_state.alarm is not None,
        "free": status.space.free if status.space else None,
        "last_backup": _started(status.last_backup),
        "next_backup": records.time(status.next_run),
        "overdue": status.overdue,
        "problem": records.problem(status.problem or status.waiting),
    }


def _started(run: Run | None) -> str | None:
    return records.time(run.started if run else None)
