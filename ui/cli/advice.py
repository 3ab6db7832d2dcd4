"""Warnings of mass change, missing mounts and uncovered data, with the commands that answer."""

import os
import shlex
from collections.abc import Iterable, Iterator
from datetime import datetime

from app.domain.backup import Backup
from app.domain.mass_change import MassChange
from app.domain.plan import Plan
from app.domain.status import MissingMount
from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.text import formats, import_notes, mass_change, mounts


def warn_of_mass_change(cli: CliContext, plans: Iterable[Plan]) -> Exit:
    code = Exit.SUCCESS
    for plan in plans:
        for change in cli.service.mass_changes.standing(plan)[:1]:
            console.message(f"{formats.text(plan.name)}: {mass_change.headline(change.losses)}")
            for line in about_mass_change(plan, change, cli.service.now()):
                console.message(f"  {line}")
            code = Exit.ATTENTION
    return code


def warn_of_restoring(cli: CliContext, plan: Plan, backup: Backup) -> Exit:
    if change := cli.service.mass_changes.about(plan, backup):
        now = cli.service.now()
        console.message(mass_change.restoring_after(change, now))
        for line in about_mass_change(plan, change, now)[1:]:
            console.message(line)
    return Exit.attention_if(change)


def about_mass_change(plan: Plan, change: MassChange, now: datetime) -> list[str]:
    folder = os.fsdecode(plan.at(change.repository_id).address)
    at = ["--from", folder] if len(plan.destinations) > 1 else []
    restore = ["restore", plan.name, "--at", change.good, *at, "--to", "DIR"]
    answers = {
        mass_change.SHOW_CHANGES: ["diff", plan.name, change.good, change.changed, *at],
        mass_change.RESTORE_FROM_BEFORE: restore,
        mass_change.THAT_WAS_ME: ["that-was-me", plan.name],
    }
    return [
        mass_change.explanation(change, now),
        *(f"{name}: haypile {formats.text(shlex.join(typed))}" for name, typed in answers.items()),
    ]


def about_uncovered(plan: Plan) -> Iterator[str]:
    if plan.settings.uncovered:
        typed = formats.text(shlex.join(["set", plan.name, "--accept-uncovered"]))
        yield f"{import_notes.ACCEPT_UNCOVERED}: haypile {typed}"


def about_mounts(plan: Plan, missing: Iterable[MissingMount], now: datetime) -> Iterator[str]:
    for mount in missing:
        yield mounts.explanation(mount, now)
        first = (mounts.ADD, "--source")
        if mount.absent_since:
            first = (mounts.FORGET, "--forget-mount")
        for answer, option in (first, (mounts.EXCLUDE, "--exclude-path")):
            typed = shlex.join(["set", plan.name, option, os.fsdecode(mount.path)])
            yield f"{answer}: haypile {formats.text(typed)}"
