"""The mounts inside a plan's sources that its last backup lacked."""

from collections.abc import Sequence
from datetime import datetime

from app.desktop.mount_table import VAULTS
from app.model.paths import is_within
from app.model.plan import Plan
from app.model.run import FileNote, NoteKind, Run
from app.model.status import LackedMount
from app.operations.context import Context

_Since = tuple[tuple[bytes, datetime], ...]


def note_absent_mounts(
    context: Context, plan_id: str, repository_id: str, notes: Sequence[FileNote]
) -> None:
    """Before the run is recorded: each is missed since the backup before its first absence."""
    known = _since(context, plan_id)
    absent = [note.path for note in notes if note.kind is NoteKind.MOUNT_ABSENT]
    if known.keys() != set(absent):
        last = context.store.runs.last_backup(plan_id, repository_id)
        since = last.started if last else context.now()
        value = tuple((path, known.get(path, since)) for path in absent)
        context.store.preferences.set(_key(plan_id), value)


def lacked_mounts(context: Context, plan: Plan, run: Run | None) -> tuple[LackedMount, ...]:
    """Without those that the user has answered for since."""
    if not (run and run.totals.mounts):
        return ()
    since, selection = _since(context, plan.id), plan.settings.selection
    found = []
    for note in context.store.runs.details(run.id).notes:
        if any(is_within(note.path, path) for path in selection.excluded_paths):
            continue
        if note.kind is NoteKind.MOUNT_UNDECIDED:
            found.append(LackedMount(note.path, is_vault=note.detail in VAULTS))
        elif note.kind is NoteKind.MOUNT_ABSENT and note.path in since.keys() & plan.source_mounts:
            found.append(LackedMount(note.path, since[note.path]))
    return tuple(found)


def _since(context: Context, plan_id: str) -> dict[bytes, datetime]:
    none: _Since = ()
    return dict(context.store.preferences.get(_key(plan_id), _Since, none))


def _key(plan_id: str) -> str:
    return f"absent mounts {plan_id}"
