"""The words of each notification."""

from app.domain.errors import Reason
from app.domain.notices import Notice, NoticeAction, NoticeKind, NoticeText
from ui.text import formats, mass_change, storage
from ui.text.places import quoted_names_of, told_apart
from ui.text.problems import describe
from ui.text.translate import _, ngettext


def notice_text(notice: Notice) -> NoticeText:
    names = {
        "plan": formats.text(notice.plan.name),
        "destination": formats.name(notice.destination.name),
        "size": formats.size(notice.amount),
    }
    if notice.mount:
        names["path"] = formats.path(notice.mount.path)
    if notice.change:
        names["losses"] = mass_change.headline(notice.change.losses)
    body = _advice(notice).format(**names)
    if not body and notice.problem:
        body = describe(notice.problem, notice.destination)
    if done := told_apart(notice.plan, *(each.repository_id for each in notice.done)):
        elsewhere = _("Your files are backed up to {destinations}.")
        body += " " + elsewhere.format(destinations=quoted_names_of(done))
    actions = ((NoticeAction.OPEN, _("Open Haypile")), *_buttons(notice))
    return NoticeText(_title(notice).format(**names), body, actions)


def _title(notice: Notice) -> str:
    reason = notice.problem.reason if notice.problem and notice.kind is NoticeKind.FAILED else None
    if reason is Reason.COMMAND_SKIPPED:
        return _("The backup of “{plan}” was skipped")
    if reason is Reason.IMPORT_UNANSWERED:
        return _("The backup of “{plan}” is incomplete")
    if reason and len(notice.plan.destinations) > 1 and not notice.is_about_plan:
        return _("The backup of “{plan}” to “{destination}” failed")
    return {
        NoticeKind.FAILED: _("The backup of “{plan}” failed"),
        NoticeKind.INTERRUPTED: _("“{destination}” was disconnected during the backup"),
        NoticeKind.SOURCE_MISSING: _("A folder is missing from the backup of “{plan}”"),
        NoticeKind.FILES_SKIPPED: _("The backup of “{plan}” is incomplete"),
        NoticeKind.MOUNT_LACKED: _("The backup of “{plan}” is incomplete"),
        NoticeKind.PRUNING_FAILED: _("Old backups could not be removed from “{destination}”"),
        NoticeKind.MASS_CHANGE: _("{plan}: {losses}"),
        NoticeKind.COMMAND_FAILED: _("“{plan}” is backed up, but a command failed"),
        NoticeKind.OVERDUE: ngettext(
            "“{plan}” has had no backup to “{destination}” for {count} day",
            "“{plan}” has had no backup to “{destination}” for {count} days",
            notice.amount,
        ),
        NoticeKind.DAMAGED: _("Backups on “{destination}” are damaged"),
        NoticeKind.CHECK_FAILED: _("The backups on “{destination}” could not be checked"),
        NoticeKind.FILLING_UP: _("“{destination}” is filling up"),
        NoticeKind.ROOM_MADE: _("Old backups made room on “{destination}”"),
        NoticeKind.PLUG_IN: _("Plug in “{destination}”"),
        NoticeKind.READY_TO_EJECT: _("“{plan}” is backed up"),
        NoticeKind.SAFE_TO_UNPLUG: _("“{destination}” is safe to unplug"),
        NoticeKind.EJECT_FAILED: _("Do not unplug “{destination}” yet"),
    }[notice.kind]


def _advice(notice: Notice) -> str:
    """Empty where the problem's own description says it best."""
    if notice.removal:
        return storage.room_made(notice.removal)
    if notice.kind is NoticeKind.OVERDUE and notice.problem is None:
        return _("Files that changed since then are not protected.")
    if notice.kind is NoticeKind.PLUG_IN and notice.problem:
        return _("“{plan}” was not backed up to it, because it is not connected.")
    return {
        NoticeKind.INTERRUPTED: _("Connect it again to finish backing up “{plan}”."),
        NoticeKind.SOURCE_MISSING: _(
            "No old backup is removed until the folder is back, or is taken out of the plan."
        ),
        NoticeKind.FILES_SKIPPED: ngettext(
            "{count} file could not be read. Everything else is backed up.",
            "{count} files could not be read. Everything else is backed up.",
            notice.amount,
        ),
        NoticeKind.MOUNT_LACKED: _("{path} is not backed up. Open Haypile to choose what to do."),
        NoticeKind.DAMAGED: _("Open Haypile to see which files are affected, and to repair them."),
        NoticeKind.MASS_CHANGE: _("Your backup from before the change is kept until you answer."),
        NoticeKind.FILLING_UP: _("Only {size} is left. Keep fewer backups or delete some."),
        NoticeKind.PLUG_IN: _(
            "A backup of “{plan}” is due. It starts when the drive is plugged in."
        ),
        NoticeKind.READY_TO_EJECT: _("Eject “{destination}” before you unplug it."),
        NoticeKind.SAFE_TO_UNPLUG: _("“{plan}” is backed up."),
    }.get(notice.kind, "")


def _buttons(notice: Notice) -> tuple[tuple[NoticeAction, str], ...]:
    reason = notice.problem.reason if notice.problem else None
    if notice.kind is NoticeKind.FILLING_UP or reason is Reason.DESTINATION_FULL:
        return ((NoticeAction.FREE_SPACE, _("Free space")),)
    if reason and reason.needs_password:
        return ((NoticeAction.ENTER_PASSWORD, _("Enter password")),)
    match notice.kind:
        case NoticeKind.ROOM_MADE:
            return ((NoticeAction.FREE_SPACE, _("Show storage")),)
        case NoticeKind.MASS_CHANGE:
            return (
                (NoticeAction.SHOW_CHANGES, mass_change.SHOW_CHANGES),
                (NoticeAction.RESTORE_FROM_BEFORE, mass_change.RESTORE_FROM_BEFORE),
                (NoticeAction.THAT_WAS_ME, mass_change.THAT_WAS_ME),
            )
        case NoticeKind.FAILED if reason not in (
            Reason.COMMANDS_UNAPPROVED,
            Reason.IMPORT_UNANSWERED,
        ):
            return ((NoticeAction.BACK_UP, _("Try again")),)
        case NoticeKind.OVERDUE if reason is not Reason.DESTINATION_ABSENT:
            return ((NoticeAction.BACK_UP, _("Back up now")),)
        case NoticeKind.FILES_SKIPPED | NoticeKind.SOURCE_MISSING:
            return ((NoticeAction.SHOW_FILES, _("Show files")),)
        case NoticeKind.READY_TO_EJECT:
            return ((NoticeAction.EJECT, _("Eject")),)
        case NoticeKind.EJECT_FAILED:
            return ((NoticeAction.EJECT, _("Try again")),)
    return ()
