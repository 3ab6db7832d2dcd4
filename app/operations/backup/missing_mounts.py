"""The mounts inside a plan's sources that its last backup lacked."""

from collections.abc import Sequence

from app.desktop.mount_table import VAULTS
from app.domain.paths import is_within
from app.domain.plan import Plan
from app.domain.run import FileNote, NoteKind, Run
from app.domain.status import MissingMount
from app.operations.shared.context import Context


def note_absent_mounts(
    context: Context, plan_id: str, repository_id: str, notes: Sequence[FileNote]
) -> None:
    """Call before the run is recorded: a mount counts as absent since the previous backup."""
    stored = context.store.state.absent_mounts(plan_id)
    known = dict(stored.get())
    absent = [note.path for note in notes if note.kind is NoteKind.MOUNT_ABSENT]
    if known.keys() != set(absent):
        last = context.store.runs.last_backup(plan_id, repository_id)
        since = last.started if last else context.now()
        stored.set(tuple((path, known.get(path, since)) for path in absent))


def missing_mounts(context: Context, plan: Plan, run: Run | None) -> tuple[MissingMount, ...]:
    """Leaves out the mounts that the user has excluded or forgotten since that run."""
    if not (run and run.totals.mounts):
        return ()
    since = dict(context.store.state.absent_mounts(plan.id).get())
    selection = plan.settings.selection
    found = []
    for note in context.store.runs.details(run.id).notes:
        if any(is_within(note.path, path) for path in selection.excluded_paths):
            continue
        if note.kind is NoteKind.MOUNT_UNDECIDED:
            found.append(MissingMount(note.path, is_vault=note.detail in VAULTS))
        elif note.kind is NoteKind.MOUNT_ABSENT and note.path in since.keys() & plan.source_mounts:
            found.append(MissingMount(note.path, since[note.path]))
    return tuple(found)
