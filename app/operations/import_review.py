"""Holds a plan from a settings file against this computer. It writes nothing, and opens no
repository: of one in a folder it reads the id, and a server is left alone."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.borg import on_disk
from app.desktop import drives
from app.desktop.mount_table import MountTable
from app.errors import HaypileError
from app.model.importing import Candidate, Caveat, Lead, Note, Tool
from app.model.plan import Destination, Plan, Role
from app.operations.access import Access

_BORG = re.compile(r"borg(backup)?[-0-9.]*(\.exe|\.sh)?")


def review(candidate: Candidate, existing: Sequence[Plan], access: Access) -> Candidate:
    leads = dict(candidate.leads)
    found: dict[str, tuple[Destination, Lead]] = {}
    notes: list[Note] = []
    for given in candidate.plan.destinations:
        destination = given
        if given.is_unopened and not given.server:
            destination = _identified(given, access) or given
            if destination.is_unopened:
                notes.append(Note(Caveat.DESTINATION_ABSENT, os.fsdecode(given.folder)))
        if destination.repository_id in found:
            notes.append(Note(Caveat.DESTINATION, os.fsdecode(given.folder)))
        else:
            found[destination.repository_id] = destination, leads.get(given.repository_id, Lead())
    plan = replace(
        candidate.plan,
        destinations=tuple(destination for destination, _ in found.values()),
        source_mounts=_mounts(candidate),
    )
    candidate = replace(candidate, plan=plan, leads=tuple((k, v[1]) for k, v in found.items()))
    return candidate.noting(*notes, *_notes(plan, existing))


def strange_program(destination: Destination) -> str:
    """What would be run on the server in place of Borg. It counts as a command."""
    program = (destination.server and destination.server.remote_borg) or "borg"
    return "" if _BORG.fullmatch(os.path.basename(program)) else program


def _identified(destination: Destination, access: Access) -> Destination | None:
    with contextlib.suppress(HaypileError, OSError):
        folder = access.find(destination)
        if folder and (identity := on_disk.identify(folder)):
            return replace(
                destination,
                repository_id=identity.id,
                folder=os.path.realpath(folder),
                encrypted=identity.has_key,
                drive=drives.drive_of(os.path.realpath(folder)),
            )
    return None


def _mounts(candidate: Candidate) -> tuple[bytes, ...]:
    plan = candidate.plan
    if candidate.tool is Tool.HAYPILE:
        # A folder with files in it is no absent disk: this computer is partitioned otherwise.
        return tuple(m for m in plan.source_mounts if os.path.ismount(m) or not _has_files(m))
    table = MountTable()
    real = map(os.path.realpath, plan.settings.selection.sources)
    return tuple(sorted({mount for source in real for mount in table.relied_on_by(source)}))


def _has_files(folder: bytes) -> bool:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return any(entries)
    return False


def _notes(plan: Plan, existing: Sequence[Plan]) -> Iterator[Note]:
    for other in existing:
        if other.id == plan.id or _does_the_same(plan, other):
            yield Note(Caveat.ALREADY_HERE, other.name)
    if plan.role is Role.ACTIVE:
        for source in plan.settings.selection.sources:
            if not os.path.exists(source):
                yield Note(Caveat.SOURCE_MISSING, os.fsdecode(source))
    for program in filter(None, map(strange_program, plan.destinations)):
        yield Note(Caveat.REMOTE_PROGRAM, program)
    if plan.settings.commands.scripts:
        yield Note(Caveat.COMMANDS)


def _does_the_same(plan: Plan, other: Plan) -> bool:
    def places(of: Plan) -> set[object]:
        return {key for d in of.destinations for key in (d.repository_id, (d.folder, d.drive))}

    mine, theirs = plan.settings.selection, other.settings.selection
    return (
        plan.role is other.role
        and not places(plan).isdisjoint(places(other))
        and (mine == theirs or (plan.name, mine.sources) == (other.name, theirs.sources))
    )
