"""Every reason for failure in a sentence or two: the cause, then the next step."""

from app.domain.destination import Destination
from app.domain.errors import Problem, Reason, is_denial
from app.domain.plan import MAX_EXCLUSIONS, MAX_NAME_LENGTH, MAX_THREADS
from ui.text import formats, unreadable
from ui.text.cloud_problems import PROBLEMS as _ABOUT_CLOUDS
from ui.text.commands import PROBLEMS as _ABOUT_COMMANDS
from ui.text.drive_problems import PROBLEMS as _ABOUT_DRIVES
from ui.text.heartbeat import PROBLEMS as _ABOUT_HEARTBEATS
from ui.text.import_problems import PROBLEMS as _ABOUT_IMPORTING
from ui.text.password_problems import PROBLEMS as _ABOUT_PASSWORDS
from ui.text.places import quoted_names_of
from ui.text.servers import PROBLEMS as _ABOUT_SERVERS
from ui.text.translate import _

_ABOUT_PLANS = _ABOUT_COMMANDS | {
    Reason.PRUNING_HELD: _(
        "Many files were deleted or rewritten lately, so no old backup is removed "
        "until you say that the change was yours."
    ),
    Reason.NAME_INVALID: _(
        "A plan needs a name of 1 to {max_name} characters, with no control characters."
    ),
    Reason.NAME_TAKEN: _("There is already a plan named “{subject}”. Choose another name."),
    Reason.PLAN_UNKNOWN: _("There is no plan named “{subject}”."),
    Reason.PLAN_RUNS_HERE: _(
        "The backups in {path} belong to “{subject}”, which this computer runs already. "
        "To use them, add that place to the plan as a destination."
    ),
    Reason.PLAN_ONLY_RESTORES: _(
        "This plan is only for restoring, so it neither makes nor removes backups."
    ),
    Reason.NO_SOURCES: _("There is nothing to back up. Choose at least one folder."),
    Reason.SOURCE_MISSING: _("{path} does not exist. Check the name, or connect its drive."),
    Reason.SOURCE_SILENT: _(
        "{path} is on a network share that does not answer. Add it when it does."
    ),
    Reason.SOURCE_IS_BACKUP: _(
        "{path} is a view of your backups. Choose the folder with your own files."
    ),
    Reason.SOURCE_IN_DESTINATION: _(
        "{path} lies inside the destination, and backups cannot hold themselves. "
        "Choose another folder."
    ),
    Reason.FILE_UNREADABLE: _("{path} could not be read. Check its name and permissions."),
    Reason.FILE_ENCODING: _(
        "{path} is in an encoding such as UTF-16 or Latin-1, or is not text. Save it as UTF-8 and "
        "try again."
    ),
    Reason.FILE_TOO_LARGE: _("{path} is too large to read. Check that it is the right file."),
    Reason.COMPRESSION_INVALID: _(
        "“{subject}” is not a known compression. Use auto, none, lz4, or zstd,1 to zstd,22."
    ),
    Reason.THREADS_INVALID: _("The number of threads must be between 1 and {max_threads}."),
    Reason.SCHEDULE_INVALID: _(
        "That is not a valid schedule. Use hour, day, week, month, never, "
        "or a number of hours such as 3h."
    ),
    Reason.RETENTION_INVALID: _(
        "That is not a valid rule for old backups. It must keep at least one backup."
    ),
}

_ABOUT_DESTINATIONS = {
    Reason.NO_DESTINATIONS: _("The plan has no destination. Choose where its backups go."),
    Reason.DESTINATION_UNKNOWN: _("{path} is not one of this plan’s destinations."),
    Reason.DESTINATION_NOT_A_FOLDER: _("{path} is not a folder. Choose a folder for the backups."),
    Reason.DESTINATION_NAME: _("Borg cannot keep backups under the name {path}. Choose another."),
    Reason.NICKNAME_INVALID: _(
        "A destination’s name has at most {max_name} characters, and no control characters."
    ),
    Reason.NICKNAME_TAKEN: _(
        "Another of this plan’s destinations is named “{subject}”. Choose another name."
    ),
    Reason.DESTINATION_DUPLICATE: _(
        "{path} is already a destination of this plan, or a copy of one. If the backups have "
        "moved there, change their location instead. For a second set, choose an empty folder."
    ),
    Reason.DESTINATION_OTHER: _(
        "{path} holds backups that are not this destination’s, so nothing was changed. To back up "
        "there, add it as a new destination."
    ),
    Reason.DESTINATION_LAST: _(
        "{path} is the plan’s only destination. Add another one first, or remove the plan."
    ),
    Reason.DESTINATION_NESTED: _(
        "{path} lies inside a folder of backups. Choose a folder outside it."
    ),
    Reason.NOT_A_REPOSITORY: _("There are no backups in {path}. Choose the folder that has them."),
    Reason.BORG2_REPOSITORY: _(
        "The backups in {path} were made by Borg 2, which Haypile cannot read. "
        "Restore them with Borg 2, and choose another folder for new backups."
    ),
    Reason.ATTIC_REPOSITORY: _(
        "The backups in {path} were made by Attic. Convert them with “borg upgrade” first."
    ),
    Reason.NOT_ENCRYPTED: _(
        "The backups in {path} are not encrypted, and a password cannot be added to them. "
        "Choose another folder, or go on without encryption."
    ),
    Reason.DESTINATION_ABSENT: _("Haypile cannot find {place}. Check that it is connected."),
    Reason.DESTINATION_BUSY: _(
        "Another program or backup is using {place}. Try again when it has finished."
    ),
    Reason.DESTINATION_CHANGED: _(
        "Another program changed the backups on {place} while they were being read. Try again."
    ),
    Reason.DESTINATION_FULL: _("There is not enough space on {place}. Free some, then try again."),
    Reason.SERVER_FULL: _(
        "The server of {place} is too full even to remove backups. Free some space on it, or "
        "make Borg need less: run “borg config FOLDER max_segment_size 10M” there."
    ),
    Reason.DESTINATION_LOCKED: _(
        "The computer “{subject}” locked {path} hours ago, and has done nothing there since. "
        "If it is no longer using those backups, unlock them."
    ),
    Reason.DESTINATION_UNREADABLE: _(
        "Haypile is not allowed to read {place}. Make yourself its owner, or change its "
        "permissions."
    ),
    Reason.DESTINATION_UNWRITABLE: _(
        "Haypile cannot write to {place}. Check its permissions, and that it is not read-only."
    ),
    Reason.DESTINATION_FAILING: _(
        "Reading or writing failed on {place}. Check the cable; the drive itself may be failing."
    ),
    Reason.DESTINATION_REPLACED: _(
        "The backups on {place} are not this plan’s, so nothing was changed. Connect the right "
        "drive, or add this one as a new destination."
    ),
    Reason.DESTINATION_ROLLED_BACK: _(
        "The backups on {place} are an older copy, which lacks what was stored later. You can "
        "restore from it, but nothing is backed up there until you accept it."
    ),
    Reason.PARITY_INVALID: _(
        "“{subject}” is not an amount of parity. Give a whole percentage up to 100, or 0 for none."
    ),
    Reason.PAR2_MISSING: _(
        "Parity needs the program par2. Install the package “par2”. Backups go on without it."
    ),
    Reason.PAR2_FAILED: _(
        "The program par2 failed to make parity on {place}. Backups go on, and the next one tries "
        "again."
    ),
    Reason.PARITY_TOO_NEW: _(
        "The parity on {place} was made by a newer Haypile. Update Haypile to use it."
    ),
    Reason.REPAIR_APPEND_ONLY: _(
        "The backups on {place} are append-only, which forbids the rest of the repair. Ask whoever "
        "runs the server to switch that off, or for a folder run “haypile borg PLAN config :: "
        "append_only 0”. Then repair again."
    ),
    Reason.REPAIR_UNSIGNED: _(
        "The archive “{subject}” on {path} has no valid signature, so Borg’s repair would delete "
        "it. If you trust it, run “haypile borg PLAN upgrade --archives-tam ::”, then repair "
        "again."
    ),
    Reason.REPAIR_UNFINISHED: _(
        "A repair on {place} was not finished. Until it is, nothing is backed up or removed there."
    ),
    Reason.CONFIG_DAMAGED: _(
        "The file “config” of the backups in {path} is damaged or missing. If they have parity or "
        "no password, check and repair them. Otherwise import their key, from an exported key "
        "file or a recovery sheet."
    ),
    Reason.DAMAGE_UNREPAIRED: _(
        "A check found damage on {place}. Until it is repaired, nothing is removed there, "
        "since an old backup may hold the last good copy of a file."
    ),
    Reason.REPOSITORY_DAMAGED: _(
        "Some of the backups on {place} are damaged. "
        "A check shows what is affected, and leads to the repair."
    ),
}

_ABOUT_RESTORING = {
    Reason.NO_BACKUPS: _("There are no backups yet."),
    Reason.BACKUP_UNKNOWN: _("No backup matches “{subject}”."),
    Reason.BACKUP_PROTECTED: _(
        "That backup cannot be deleted. Haypile keeps the newest complete backup, pinned ones, "
        "a file’s last sound copy, and those that others made."
    ),
    Reason.PATH_NOT_IN_BACKUP: _("{path} is not in this backup. Look in another, or search."),
    Reason.PATH_IN_NO_PLAN: _(
        "No plan backs up {path}, so there are no earlier versions. "
        "You can add it under “Files to back up”."
    ),
    Reason.ERASE_TOO_MANY: _(
        "At most {subject} items can be erased at once. Select fewer, or the folder that has them."
    ),
    Reason.ERASE_EVERYTHING: _(
        "That is all that this plan backs up. To get rid of all its backups, remove the plan and "
        "delete the destination’s folder, unless other plans or programs use that too."
    ),
    Reason.TARGET_UNUSABLE: _(
        "Haypile cannot restore into {path}. Choose a folder that you may write to, outside the "
        "backups and Haypile’s own folders."
    ),
    Reason.TARGET_FULL: _(
        "There is not enough space for the restored files. Free some, or restore elsewhere."
    ),
    Reason.MOUNT_FOLDER_UNUSABLE: _(
        "The backups cannot be opened in {path}. Choose an empty folder of your own."
    ),
    Reason.FUSE_MISSING: _(
        "Opening backups as a folder needs FUSE. Install the package fuse3; "
        "restoring works without it."
    ),
    Reason.MOUNT_FAILED: _("The backups could not be opened as a folder. You can still restore."),
    Reason.UNMOUNT_FAILED: _(
        "The system refused to close the backups in {path}. Unmount that folder as administrator, "
        "or log out."
    ),
    Reason.OPEN_FAILED: _("No program could open {path}. Restore it, and open it from there."),
    Reason.CATALOG_DAMAGED: _(
        "The list of files was damaged. Haypile rebuilds it from the destination; "
        "the backups are not affected."
    ),
}

_ABOUT_THIS_COMPUTER = _ABOUT_IMPORTING | {
    Reason.ON_BATTERY: _("Waiting for mains power."),
    Reason.METERED_NETWORK: _("Waiting for an unmetered network."),
    Reason.OFFLINE: _("Waiting for a network."),
    Reason.STOPPED: _("Stopped before it was finished."),
    Reason.LOCAL_STATE_UNWRITABLE: _(
        "Haypile cannot write its own files in {path}. Check the free space and the "
        "permissions there."
    ),
    Reason.LOCAL_STATE_CHANGED: _(
        "Another program removed or changed {path} while Haypile was using it. "
        "The backups are not affected; try again."
    ),
    Reason.TEMPORARY_FOLDER_FULL: _(
        "There is no room for temporary files in {path}. Free some, or set TMPDIR to another "
        "folder."
    ),
    Reason.OUT_OF_MEMORY: _(
        "This computer ran out of memory. Close other programs, or give the plan fewer threads."
    ),
    Reason.OUT_OF_DESCRIPTORS: _(
        "Haypile cannot open any more files at once. Close other programs, or raise the limit "
        "(“ulimit -n”)."
    ),
    Reason.OUT_OF_PROCESSES: _(
        "Haypile could not start another process or thread. Close other programs, or raise the "
        "limit on processes (“ulimit -u”) or on memory."
    ),
    Reason.SYSTEM_ERROR: _("The system reported an error: {subject}. Correct that, and try again."),
    Reason.SETTINGS_TOO_NEW: _(
        "These settings were saved by a newer Haypile and have been left as they are. "
        "Update Haypile to use them."
    ),
    Reason.SETTINGS_DAMAGED: _(
        "Haypile’s settings were damaged, and have been moved to {path}. The backups are not "
        "affected: connect to their destination to get your plans back."
    ),
    Reason.SETTINGS_RECOVERED: _(
        "Haypile’s settings were damaged or missing, and have been brought back from their spare "
        "copy. Your plans and backups are intact, but the history is lost."
    ),
    Reason.ENGINE_DIED: _(
        "The work ended abruptly, perhaps for lack of memory. Earlier backups are safe; try again."
    ),
    Reason.UNEXPECTED: _(
        "Something went wrong inside Haypile. Please report it, with the details."
    ),
}

_SENTENCES = {
    **_ABOUT_PLANS,
    **_ABOUT_DESTINATIONS,
    **_ABOUT_SERVERS,
    **_ABOUT_CLOUDS,
    **_ABOUT_DRIVES,
    **_ABOUT_HEARTBEATS,
    **_ABOUT_PASSWORDS,
    **_ABOUT_RESTORING,
    **_ABOUT_THIS_COMPUTER,
}


# Their remedy is applied to the folder or the address itself, so the name is not enough.
_NEEDING_THE_ADDRESS = (
    Reason.DESTINATION_UNREADABLE,
    Reason.DESTINATION_UNWRITABLE,
    Reason.NOT_A_REPOSITORY,
    Reason.SERVER_LACKS_BACKUPS,
    Reason.SERVER_PATH_REFUSED,
    Reason.CLOUD_WITHOUT_BORG,
)


def describe(problem: Problem, *at: Destination) -> str:
    """Without the problem's detail, which each front end shows in its own way.

    `at` are the destinations where it arose. They are called by their names.
    """
    if problem.reason is Reason.SOURCE_MISSING and is_denial(problem.detail):
        return unreadable.source(problem.path)
    path, subject = formats.path(problem.path), formats.text(problem.subject)
    name = quoted_names_of(at)
    if name and path not in name and problem.reason in _NEEDING_THE_ADDRESS:
        name = f"{name} ({path})"
    if any(problem.path == each.address for each in at):
        path = name
    text = _SENTENCES[problem.reason].format(
        path=path or subject,
        subject=subject or path,
        place=name or subject or path or _("the destination"),
        max_name=formats.count(MAX_NAME_LENGTH),
        max_threads=formats.count(MAX_THREADS),
        max_exclusions=formats.count(MAX_EXCLUSIONS),
    )
    if problem.needed:
        text += " " + _("About {size} more is needed.").format(size=formats.size(problem.needed))
    return text


def only_restores(problem: Problem) -> str:
    """While Haypile works from a copy of its state, since the home folder cannot be written."""
    rest = _("Until then it can restore files, but makes no backups and remembers nothing.")
    return f"{describe(problem)} {rest}"
