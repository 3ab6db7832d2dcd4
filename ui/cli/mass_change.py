"""The warning of mass change, with the commands that answer it."""

import os
import shlex
from collections.abc import Iterable
from datetime import datetime

from app.domain.backup import Backup
from app.domain.mass_change import MassChange
from app.domain.plan import Plan
from ui.cli import console, records
from ui.cli.exits import Exit
from ui.cli.session import Session
from ui.text import formats
from ui.text import mass_change as words


def warn(session: Session, plans: Iterable[Plan]) -> Exit:
    code = Exit.SUCCESS
    for plan in plans:
        for change in session.service.mass_changes.standing(plan)[:1]:
            console.message(f"{formats.text(plan.name)}: {words.headline(change.losses)}")
            for line in advice(plan, change, session.service.now()):
                console.message(f"  {line}")
            code = Exit.ATTENTION
    return code


def warn_of_restoring(session: Session, plan: Plan, backup: Backup) -> Exit:
    if change := session.service.mass_changes.about(plan, backup):
        now = session.service.now()
        for line in (words.restoring_after(change, now), *advice(plan, change, now)[1:]):
            console.message(line)
    return Exit.attention_if(change)


def advice(plan: Plan, change: MassChange, now: datetime) -> list[str]:
    folder = os.fsdecode(plan.at(change.repository_id).address)
    at = ["--from", folder] if len(plan.destinations) > 1 else []
    answers = {
        words.SHOW_CHANGES: ["diff", plan.name, change.good, change.changed, *at],
        words.RESTORE_FROM_BEFORE: ["restore", plan.name, "--at", change.good, *at, "--to", "DIR"],
        words.THAT_WAS_ME: ["that-was-me", plan.name],
    }
    return [
        words.explanation(change, now),
        *(f"{name}: haypile {formats.text(shlex.join(typed))}" for name, typed in answers.items()),
    ]


def record(change: MassChange | None) -> records.Record | None:
    if change is None:
        return None
    return {
        "deleted": change.losses.deleted,
        "scrambled": change.losses.scrambled,
        "before": change.good,
        "after": change.changed,
    }
