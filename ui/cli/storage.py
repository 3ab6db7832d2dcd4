"""Measures a destination for `storage` and `free-space`."""

import os
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason, Remedy
from app.domain.events import Job
from app.domain.plan import Plan, Role
from app.domain.storage import StorageReport
from ui.cli import exits, passwords, records
from ui.cli.context import CliContext
from ui.cli.waiting import wait_unless_busy


def measured(
    cli: CliContext, plan: Plan, destination: Destination, needs_destination: bool
) -> StorageReport:
    """Unless it `needs_destination`, what is known will do for one that is away or busy."""
    storage, where = cli.service.storage, (plan, destination.repository_id)

    def run(start: Callable[[Plan, str], Job[None]]) -> None:
        wait_unless_busy(start(*where))

    try:
        passwords.retrying(cli, plan, destination, partial(run, storage.measure))
        if plan.role is Role.ACTIVE:
            run(storage.estimate)
    except HaypileError as error:
        can_wait = error.reason.remedy is Remedy.WAIT and error.reason is not Reason.STOPPED
        if needs_destination or not can_wait:
            raise
        exits.explain(error.problem)
    return passwords.retrying(cli, plan, destination, partial(storage.report, *where))


def record(report: StorageReport, names: list[str] | None) -> records.Record:
    """`names` are the backups whose removal it describes."""
    parts, alone, removable = report.parts(), report.alone(), set(report.removable)
    oldest = report.oldest_without(names or ())
    return {
        "destination": os.fsdecode(report.destination.address),
        "measured": records.time(report.measurement.time if report.measurement else None),
        "parts": parts and asdict(parts),
        "next_backup": report.need and report.with_parity(report.need.size),
        "lacking": report.need and report.lacking,
        "held_by": report.hold or report.doubt,
        "removal": None
        if names is None
        else {
            "backups": names,
            "frees": report.frees(names),
            "reaches_back_to": records.time(oldest.time if oldest else None),
        },
        "backups": [
            records.backup(each.backup)
            | {
                "reasons": each.reasons,
                "may_go": each.backup.name in removable,
                "only_in_this": alone.get(each.backup.name),
            }
            for each in report.verdicts
        ],
    }
