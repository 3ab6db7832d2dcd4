"""How work is going, and how it ended."""

from app.domain.commands import is_output
from app.domain.errors import Reason
from app.domain.events import Phase, Progress
from app.domain.run import FileNote, NoteKind, Outcome, Run, RunKind
from ui.text import formats
from ui.text.translate import _, ngettext

_PHASES = {
    Phase.QUEUED: _("Waiting for its turn"),
    Phase.RECONNECTING: _("The connection was lost. Trying again"),
    Phase.WAITING_FOR_LOCK: _("Waiting for the destination to be free"),
    Phase.PREPARING: _("Preparing"),
    Phase.RUNNING_COMMAND: _("Running a command"),
    Phase.INDEXING: _("Reading the list of files"),
    Phase.BACKING_UP: _("Backing up"),
    Phase.RESTORING: _("Restoring"),
    Phase.UNDOING: _("Undoing the restore"),
    Phase.PRUNING: _("Removing old backups"),
    Phase.SEARCHING: _("Looking through the backups"),
    Phase.ERASING: _("Erasing"),
    Phase.COMPACTING: _("Freeing space"),
    Phase.CHECKING_DATA: _("Checking the stored data"),
    Phase.CHECKING_LISTS: _("Checking the lists of files"),
    Phase.TRYING_RESTORE: _("Making a test restore"),
    Phase.ADDING_PARITY: _("Adding parity"),
    Phase.USING_PARITY: _("Repairing from parity"),
    Phase.FINDING_COPIES: _("Looking for other copies of the lost data"),
    Phase.REBUILDING: _("Removing damaged data"),
    Phase.FINISHING: _("Finishing"),
}

_NOTES = {
    NoteKind.SKIPPED: _("Could not be read"),
    NoteKind.SOURCE_MISSING: _("Missing, so it was not backed up"),
    NoteKind.CHANGED_WHILE_READ: _("Kept changing while it was read"),
    NoteKind.MOUNT_LEFT_OUT: _("Excluded, because it is on another disk"),
    NoteKind.INCONSISTENT: _("Kept changing, so this copy of it may be unusable"),
    NoteKind.MOUNT_UNDECIDED: _("Not backed up until you add or exclude it"),
    NoteKind.MOUNT_ABSENT: _("Not mounted, so it was not backed up"),
    NoteKind.FROM_OLDER_BACKUP: _("Taken from an earlier backup"),
    NoteKind.NEEDS_DISK: _("Not restored, because the disk that belongs here is not mounted"),
    NoteKind.IN_USE: _("Not replaced, because a program has it open"),
    NoteKind.REPLACED_KEPT: _("The replaced copy, kept under this name since there is no trash"),
    NoteKind.MADE_PRIVATE: _("Closed to other users, as it was in the backup"),
    NoteKind.LINK_NOT_MADE: _("Restored as a copy, not as a hard link"),
    NoteKind.NAMES_LOCKED: _("More files, whose names are shown only with the password"),
    NoteKind.PICKED: _("Chosen to be restored"),
    NoteKind.NOT_RESTORED: _("Could not be restored"),
    NoteKind.NAME_REFUSED: _("That disk does not allow this name. Restore it to another"),
    NoteKind.DAMAGED: _("Damaged in the backup"),
    NoteKind.STILL_HELD: _("Still holds what was erased"),
    NoteKind.ZEROED: _("A repair replaced its lost parts with zeros"),
    NoteKind.DIFFERENT: _("Its test restore differs from the original"),
    NoteKind.LIST_DAMAGED: _("This backup’s list of files is damaged"),
    NoteKind.NOT_IN_BACKUP: _("Not in this backup"),
    NoteKind.UNSAFE_PATH: _("Not restored, because it leads outside the chosen folder"),
    NoteKind.KEPT_BOTH: _("Restored under this name, beside the current file"),
    NoteKind.EXISTING_SKIPPED: _("Skipped, because a different file has its name"),
    NoteKind.PROTECTED: _("Left alone, because Haypile or Borg is using it"),
    NoteKind.OWNER_NOT_SET: _("Restored, but its owner could not be set"),
    NoteKind.ATTRIBUTES_NOT_SET: _("Restored, but some of its attributes could not be set"),
    NoteKind.MAYBE_EXCLUDED: _("Left in place, since the backup may have excluded or missed it"),
    NoteKind.HOLDS_EXCLUDED: _("Not replaced, since it may hold files that the backup excluded"),
    NoteKind.LEFT_OPEN: _("Left in place, because a program is using it"),
    NoteKind.NOT_TRASHED: _("Left in place, because it could not be moved to the trash"),
    NoteKind.CHANGED_SINCE: _("Left in place, because it changed after the restore"),
    NoteKind.NOT_PUT_BACK: _("Changed after the restore, so the earlier file was not put back"),
    NoteKind.GONE_FROM_TRASH: _("The earlier file is no longer in the trash"),
    NoteKind.DISK_ABSENT: _("The disk that belongs here is not mounted"),
    NoteKind.NOT_UNDONE: _("Could not be put back as it was"),
}

_OUTCOMES = {
    RunKind.BACKUP: {
        Outcome.RUNNING: _("Backing up"),
        Outcome.SUCCEEDED: _("Backed up"),
        Outcome.INCOMPLETE: _("Backup incomplete"),
        Outcome.CANCELLED: _("Backup stopped"),
        Outcome.INTERRUPTED: _("Backup interrupted"),
        Outcome.FAILED: _("Backup failed"),
    },
    RunKind.RESTORE: {
        Outcome.RUNNING: _("Restoring"),
        Outcome.SUCCEEDED: _("Restored"),
        Outcome.INCOMPLETE: _("Restore incomplete"),
        Outcome.CANCELLED: _("Restore stopped"),
        Outcome.INTERRUPTED: _("Restore interrupted"),
        Outcome.FAILED: _("Restore failed"),
    },
    RunKind.UNDO: {
        Outcome.RUNNING: _("Undoing a restore"),
        Outcome.SUCCEEDED: _("Restore undone"),
        Outcome.INCOMPLETE: _("Restore undone in part"),
        Outcome.CANCELLED: _("Undoing stopped"),
        Outcome.INTERRUPTED: _("Undoing interrupted"),
        Outcome.FAILED: _("Undoing failed"),
    },
    RunKind.CHECK: {
        Outcome.RUNNING: _("Checking"),
        Outcome.SUCCEEDED: _("Check passed"),
        Outcome.INCOMPLETE: _("Check found damage"),
        Outcome.CANCELLED: _("Check stopped"),
        Outcome.INTERRUPTED: _("Check interrupted"),
        Outcome.FAILED: _("Check failed"),
    },
    RunKind.REPAIR: {
        Outcome.RUNNING: _("Repairing"),
        Outcome.SUCCEEDED: _("Repaired"),
        Outcome.INCOMPLETE: _("Not all could be repaired"),
        Outcome.CANCELLED: _("Repair stopped"),
        Outcome.INTERRUPTED: _("Repair interrupted"),
        Outcome.FAILED: _("Repair failed"),
    },
    RunKind.ERASE: {
        Outcome.RUNNING: _("Erasing"),
        Outcome.SUCCEEDED: _("Erased from all backups"),
        Outcome.INCOMPLETE: _("Erasing incomplete"),
        Outcome.CANCELLED: _("Erasing stopped"),
        Outcome.INTERRUPTED: _("Erasing interrupted"),
        Outcome.FAILED: _("Erasing failed"),
    },
    RunKind.PRUNE: {
        Outcome.RUNNING: _("Removing old backups"),
        Outcome.SUCCEEDED: _("Removed old backups"),
        Outcome.INCOMPLETE: _("Not all old backups were removed"),
        Outcome.CANCELLED: _("Removing old backups was stopped"),
        Outcome.INTERRUPTED: _("Removing old backups was interrupted"),
        Outcome.FAILED: _("Removing old backups failed"),
    },
}

_OUTCOMES_BY_REASON = {
    Reason.OUTPUT_FAILED: _("Backup incomplete: a command failed"),
    Reason.IMPORT_UNANSWERED: _("Backup incomplete: some data is not backed up"),
    Reason.COMMAND_SKIPPED: _("Backup skipped"),
}


def phase(current: Phase) -> str:
    return _PHASES[current]


def brief_outcome(run: Run) -> str:
    """For a narrow column."""
    return _("Backup skipped") if run.was_skipped else _usual_outcome(run)


def _usual_outcome(run: Run) -> str:
    if (run.kind, run.outcome, run.totals.backups_removed) == (RunKind.PRUNE, Outcome.SUCCEEDED, 0):
        return _("Freed unused space")
    return _OUTCOMES[run.kind][run.outcome]


def outcome(run: Run) -> str:
    """A short phrase. A failure's cause is in `run.problem`."""
    if run.problem and run.problem.reason in _OUTCOMES_BY_REASON:
        return _OUTCOMES_BY_REASON[run.problem.reason]
    if run.totals.reach:
        return _("Removed old backups to make room")
    if run.problem and run.counts_as_backup:
        return _("Backed up, but a command failed")
    if run.kind is RunKind.BACKUP and run.outcome is Outcome.INCOMPLETE:
        if lost := run.missing_sources:
            return ngettext(
                "Backup incomplete: {count} folder is missing",
                "Backup incomplete: {count} folders are missing",
                lost,
            )
        if skipped := run.skipped:
            return ngettext(
                "Backed up, but {count} file was skipped",
                "Backed up, but {count} files were skipped",
                skipped,
            )
        return ngettext(
            "Backed up, except for {count} mounted folder",
            "Backed up, except for {count} mounted folders",
            run.totals.mounts,
        )
    return _usual_outcome(run)


def note(file_note: FileNote) -> str:
    """The reason, without the path."""
    reason, detail = _NOTES[file_note.kind], formats.text(file_note.detail)
    if file_note.kind is NoteKind.SOURCE_MISSING and is_output(file_note.path):
        reason = _("Its command failed")
    if not detail:
        return reason
    if file_note.kind is NoteKind.NOT_IN_BACKUP:
        return _("Not in this backup; its last copy is in {backup}").format(backup=detail)
    if file_note.kind is NoteKind.CHANGED_WHILE_READ:
        text = _("Kept changing while it was backed up; its last sound copy is in {backup}")
        return text.format(backup=detail)
    return _("{reason}: {detail}").format(reason=reason, detail=detail)


def files(number: int) -> str:
    return ngettext("{count} file", "{count} files", number)


def progress_line(progress: Progress) -> str:
    """The figures that are known, without the phase, the percentage or the current file."""
    parts = []
    if progress.bytes_total:
        parts.append(
            _("{done} of {total}").format(
                done=formats.size(progress.bytes_done), total=formats.size(progress.bytes_total)
            )
        )
    elif progress.bytes_done:
        parts.append(formats.size(progress.bytes_done))
    if progress.files:
        parts.append(files(progress.files))
    if progress.bytes_per_second:
        parts.append(formats.speed(progress.bytes_per_second))
    if progress.seconds_left is not None:
        parts.append(formats.time_left(progress.seconds_left))
    return " · ".join(parts)
