"""Compares a plan from a settings file with this computer. It writes nothing and opens no
repository. It only reads the id of a repository in a folder, and never contacts a server.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.domain.destination import Destination
from app.domain.errors import HaypileError
from app.domain.importing import Caveat, DestinationHint, ImportCandidate, ImportNote, Tool
from app.domain.location import Server
from app.domain.plan import Plan, Role
from app.operations.destinations import inspection
from app.operations.plans.expected_mounts import expected_mounts
from app.operations.shared.access import RepositoryAccess

_BORG = re.compile(r"borg(backup)?[-0-9.]*(\.exe|\.sh)?")


def review(
    candidate: ImportCandidate, existing: Sequence[Plan], access: RepositoryAccess
) -> ImportCandidate:
    hints = dict(candidate.hints)
    found: dict[str, tuple[Destination, DestinationHint]] = {}
    notes: list[ImportNote] = []
    for given in candidate.plan.destinations:
        destination = given
        if given.is_unopened and not given.location.is_remote:
            destination = _identified(given, access) or given
            if destination.is_unopened:
                notes.append(ImportNote(Caveat.DESTINATION_ABSENT, os.fsdecode(given.address)))
        if destination.repository_id in found:
            notes.append(ImportNote(Caveat.DESTINATION, os.fsdecode(given.address)))
        else:
            hint = hints.get(given.repository_id, DestinationHint())
            found[destination.repository_id] = destination, hint
    plan = replace(
        candidate.plan,
        destinations=tuple(destination for destination, _ in found.values()),
        source_mounts=_mounts(candidate),
    )
    candidate = replace(candidate, plan=plan, hints=tuple((k, v[1]) for k, v in found.items()))
    if candidate.tool is Tool.HAYPILE:
        notes += [ImportNote(Caveat.DATA_NOT_COVERED, each) for each in plan.settings.uncovered]
    if plan.settings.heartbeat and not candidate.heartbeat:
        notes.append(ImportNote(Caveat.HEARTBEAT_ADDRESS))
    return candidate.noting(*notes, *_notes(plan, existing))


def unusual_program(destination: Destination) -> str:
    """The program that would run on the server in place of Borg, if any. It needs approval."""
    location = destination.location
    program = (isinstance(location, Server) and location.remote_borg) or "borg"
    return "" if _BORG.fullmatch(os.path.basename(program)) else program


def _identified(destination: Destination, access: RepositoryAccess) -> Destination | None:
    with contextlib.suppress(HaypileError, OSError):
        folder = access.find(destination)
        if folder and (found := inspection.identify(folder)).repository_id:
            known = replace(destination, repository_id=found.repository_id)
            return replace(known, location=found.location, encrypted=found.encrypted)
    return None


def _mounts(candidate: ImportCandidate) -> tuple[bytes, ...]:
    plan = candidate.plan
    if candidate.tool is Tool.HAYPILE:
        # A folder with files in it is no absent disk: this computer has other partitions.
        return tuple(m for m in plan.source_mounts if os.path.ismount(m) or not _has_files(m))
    return expected_mounts(plan.settings.selection, os.path.realpath)


def _has_files(folder: bytes) -> bool:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return any(entries)
    return False


def _notes(plan: Plan, existing: Sequence[Plan]) -> Iterator[ImportNote]:
    for other in existing:
        if other.id == plan.id or _does_the_same(plan, other):
            yield ImportNote(Caveat.ALREADY_HERE, other.name)
    if plan.role is Role.ACTIVE:
        for source in plan.settings.selection.tops:
            if not os.path.exists(source):
                yield ImportNote(Caveat.SOURCE_MISSING, os.fsdecode(source))
    for program in filter(None, map(unusual_program, plan.destinations)):
        yield ImportNote(Caveat.REMOTE_PROGRAM, program)
    if plan.settings.commands.scripts:
        yield ImportNote(Caveat.COMMANDS)


def _does_the_same(plan: Plan, other: Plan) -> bool:
    def identities(of: Plan) -> set[object]:
        return {
            key
            for d in of.destinations
            for key in (d.repository_id, (d.address, d.drive and d.drive.uuid))
        }

    def outputs(of: Plan) -> set[str]:
        return {each.name for each in of.settings.commands.outputs}

    mine, theirs = plan.settings.selection, other.settings.selection
    return (
        plan.role is other.role
        and not identities(plan).isdisjoint(identities(other))
        and (
            (mine == theirs and outputs(plan) == outputs(other))
            or (plan.name, mine.sources) == (other.name, theirs.sources)
        )
    )
