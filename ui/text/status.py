"""A plan's status in words, for the overview, the sidebar, the tray and the command line."""

from collections.abc import Iterable
from datetime import datetime

from app.domain.due import own_schedule
from app.domain.errors import Problem, Reason, is_denial
from app.domain.heartbeat import HeartbeatStatus
from app.domain.plan import Plan, Role
from app.domain.run import Outcome, RunKind
from app.domain.status import Cause, DestinationStatus, Health, PlanStatus
from ui.text import formats, mass_change, schedule
from ui.text.checks import alarm_sentence, short_state
from ui.text.places import names_of, quoted_names_of, told_apart
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_SEPARATOR = " · "
_BACKED_UP_WITH_A_FLAW = (Cause.FILES_SKIPPED, Cause.COMMAND_FAILED, Cause.MOUNT_UNDECIDED)


def headline(status: PlanStatus, now: datetime) -> str:
    """The one sentence that answers "are my files safe?"."""
    name = _name(status.subject)
    done = _names(status.plan, status.up_to_date)
    is_partly_done = bool(done) and status.up_to_date != status.destinations
    match status.cause:
        case cause if cause in _BACKED_UP_WITH_A_FLAW and status.interrupted:
            return _unfinished(status, done)
        case Cause.FILES_SKIPPED if is_partly_done:
            return ngettext(
                "Backed up to {destinations}, except for {count} file",
                "Backed up to {destinations}, except for {count} files",
                status.skipped_files,
            ).format(destinations=done)
        case Cause.BACKED_UP | Cause.CHECKING if is_partly_done:
            return _("Your files are backed up to {destinations}").format(destinations=done)
        case Cause.INTERRUPTED | Cause.FAILED:
            return _unfinished(status, done)
        case Cause.BLOCKED:
            return _waiting(status.problem, name)
        case Cause.DAMAGED if not any(
            each.check_state.alarm and each.check_state.alarm.needs_repair
            for each in status.destinations
        ):
            text = _("A test restore from {destination} differs from your files")
            return text.format(destination=name)
        case Cause.PAUSED:
            return _paused(status, now)
        case Cause.MASS_CHANGE if status.mass_change:
            return mass_change.headline(status.mass_change.losses)
        case Cause.OVERDUE:
            return _overdue(status, now)
        case Cause.FILES_SKIPPED:
            return ngettext(
                "Backed up, except for {count} file",
                "Backed up, except for {count} files",
                status.skipped_files,
            )
    return {
        Cause.BACKED_UP: _("Your files are backed up"),
        Cause.CHECKING: _("Your files are backed up"),
        Cause.DAMAGED: _("Backups on {destination} are damaged"),
        Cause.CHECK_FAILED: _("The backups on {destination} could not be checked"),
        Cause.FOREIGN: _("These backups are ready to restore"),
        Cause.BACKING_UP: _("Backing up to {destination}"),
        Cause.PRUNING: _("Removing old backups from {destination}"),
        Cause.RESTORING: _("Restoring from {destination}"),
        Cause.REPAIRING: _("Repairing the backups on {destination}"),
        Cause.ERASING: _("Erasing from the backups on {destination}"),
        Cause.NO_BACKUP_YET: _("Your files are not backed up yet"),
        Cause.RECOVERED: _("Your backups are ready to restore"),
        Cause.COMMANDS_UNAPPROVED: _("Commands are waiting for your approval"),
        Cause.IMPORT_UNANSWERED: _("Some data of the imported plan is not backed up"),
        Cause.OUTPUT_FAILED: _("A command’s output is missing from the last backup"),
        Cause.COMMAND_FAILED: _("Backed up, but a command failed"),
        Cause.SOURCE_MISSING: _("A folder was missing from the last backup"),
        Cause.MOUNT_UNDECIDED: _("Backed up, except for a mounted folder"),
        Cause.MOUNT_ABSENT: _("A mounted folder is missing from the backups"),
        Cause.PRUNING_FAILED: _("Old backups could not be removed from {destination}"),
        Cause.FILLING_UP: _("{destination} is filling up"),
    }[status.cause].format(destination=name)


def _unfinished(status: PlanStatus, done: str) -> str:
    """Names every destination that is affected, and those that are not."""
    has_failed = status.cause is Cause.FAILED
    affected = [
        each for each in status.destinations if (each.problem if has_failed else each.unfinished)
    ]
    if done:
        text = _("Backed up to {done}, but not to {destination}")
    elif has_failed:
        text = _("The last backup to {destination} failed")
    else:
        text = _("The last backup to {destination} did not finish")
    return text.format(done=done, destination=_names(status.plan, affected))


def interruption(plan: Plan, status: DestinationStatus) -> str:
    """Why its backup did not finish, unless that cause has gone."""
    run, at = status.unfinished, told_apart(plan, status.destination.repository_id)
    if run and run.lost_its_destination and not status.present:
        text = _("{destination} was disconnected during the backup. Connect it again to finish.")
        return text.format(destination=quoted_names_of(at))
    if run and run.had_begun and run.outcome is Outcome.FAILED and run.problem:
        return describe(run.problem, *at)
    return ""


def detail(status: PlanStatus, now: datetime) -> str:
    """What goes under the headline: a line of facts, after a line of explanation if needed."""
    return "\n".join(line for line in (explanation(status), facts(status, now)) if line)


def facts(status: PlanStatus, now: datetime) -> str:
    """The last backup, the next one and their size, for a plan that makes backups."""
    return _SEPARATOR.join(_facts(status, now)) if status.plan.role is Role.ACTIVE else ""


def explanation(status: PlanStatus) -> str:
    """The cause and the next step, where the headline does not say it all."""
    if status.cause is Cause.DAMAGED and status.subject and status.subject.check_state.alarm:
        return alarm_sentence(status.subject.check_state.alarm)
    if status.cause is Cause.FOREIGN:
        return _("Another program made them. Haypile never changes them.")
    if status.cause is Cause.RECOVERED:
        return _("This computer makes and removes no backups until you take the plan over.")
    problem = status.problem
    if status.cause is Cause.SOURCE_MISSING and problem and not is_denial(problem.detail):
        return _(
            "{path} was not there. Connect its drive, or take it out of the plan. "
            "Until then, no old backup is removed."
        ).format(path=formats.path(problem.path))
    if status.cause is Cause.FILLING_UP and status.subject and status.subject.space:
        return _("Only {size} is left. Keep fewer backups or delete some to free space.").format(
            size=formats.size(status.subject.space.free)
        )
    if status.cause is Cause.INTERRUPTED and status.subject:
        return interruption(status.plan, status.subject)
    if status.health is Health.ATTENTION and status.problem:
        return describe(status.problem)
    return ""


def short(status: PlanStatus, now: datetime) -> str:
    """A few words, to stand beside the plan's name."""
    if status.cause is Cause.BACKED_UP and status.last_backup:
        return _sentence_case(formats.ago(status.last_backup.started, now))
    if status.cause is Cause.BLOCKED:
        return _waiting(status.problem, _name(status.subject))
    if status.cause is Cause.BACKING_UP and status.fraction is not None:
        return _("Backing up, {percent}").format(percent=formats.percent(status.fraction))
    if status.cause is Cause.FILES_SKIPPED:
        return ngettext("{count} file skipped", "{count} files skipped", status.skipped_files)
    return {
        Cause.FOREIGN: _("Restore only"),
        Cause.RECOVERED: _("Restore only"),
        Cause.BACKING_UP: _("Backing up"),
        Cause.PRUNING: _("Removing old backups"),
        Cause.RESTORING: _("Restoring"),
        Cause.ERASING: _("Erasing"),
        Cause.REPAIRING: _("Repairing"),
        Cause.NO_BACKUP_YET: _("No backup yet"),
        Cause.PAUSED: _("Paused"),
        Cause.INTERRUPTED: _("Backup not finished"),
        Cause.CHECKING: _("Checking backups"),
        Cause.DAMAGED: _("Damage found"),
        Cause.CHECK_FAILED: _("Check failed"),
        Cause.MASS_CHANGE: _("Many files changed"),
        Cause.FAILED: _("Backup failed"),
        Cause.COMMANDS_UNAPPROVED: _("Approval needed"),
        Cause.IMPORT_UNANSWERED: _("Some data is not backed up"),
        Cause.OUTPUT_FAILED: _("A command failed"),
        Cause.COMMAND_FAILED: _("A command failed"),
        Cause.SOURCE_MISSING: _("A folder is missing"),
        Cause.MOUNT_UNDECIDED: _("A folder is not backed up"),
        Cause.MOUNT_ABSENT: _("A folder is missing"),
        Cause.OVERDUE: _("Backup overdue"),
        Cause.PRUNING_FAILED: _("Old backups not removed"),
        Cause.FILLING_UP: _("Running out of space"),
    }[status.cause]


def destination_line(status: DestinationStatus, now: datetime) -> str:
    """What goes under a destination's name: its last backup, and what it is doing or lacks."""
    parts = [formats.moment(status.last_backup.started, now)] if status.last_backup else []
    if state := destination_state(status):
        parts.append(state)
    if status.checking and not status.working:
        parts.append(_("Checking"))
    elif status.last_backup or status.check_state.tried:
        parts.append(short_state(status.check_state, now))
    if not parts:
        return _("Connected")
    return _SEPARATOR.join(parts)


def schedule_line(plan: Plan, status: DestinationStatus, now: datetime) -> str:
    """A destination's own schedule and its next backup. Empty if it follows the plan's."""
    own = own_schedule(plan, status.destination) if plan.role is Role.ACTIVE else None
    parts = [schedule.frequency(own)] if own else []
    if own and status.next_run and status.next_run > now:
        parts.append(_("next: {when}").format(when=formats.moment(status.next_run, now)))
    return _SEPARATOR.join(parts)


def next_backup(status: PlanStatus, now: datetime) -> str:
    """What the schedule does next, whatever else the plan's status is about."""
    if status.paused_until:
        return _paused(status, now)
    if status.next_run is None:
        return _("Backups are made only when you choose “Back up now”")
    if status.cause is Cause.BACKING_UP:
        return _("A backup is running")
    if status.next_run > now:
        return _("Next backup: {when}").format(when=formats.moment(status.next_run, now))
    if blocked := status.blocked:
        return _waiting(blocked[0].waiting, _name(blocked[0]))
    return _("A backup is due")


def destination_state(status: DestinationStatus) -> str:
    if status.working:
        return {
            RunKind.BACKUP: _("Backing up"),
            RunKind.PRUNE: _("Removing old backups"),
            RunKind.RESTORE: _("Restoring"),
            RunKind.ERASE: _("Erasing"),
            RunKind.REPAIR: _("Repairing"),
        }[status.working]
    if not status.present:
        return _("Not plugged in") if status.destination.drive else _("Not connected")
    if status.problem:
        return {
            Reason.SOURCE_MISSING: _("A folder was missing"),
            Reason.OUTPUT_FAILED: _("A command failed"),
            Reason.COMMANDS_UNAPPROVED: _("Approval needed"),
        }.get(status.problem.reason, _("The last backup failed"))
    if status.waiting:
        return _waiting(status.waiting, _name(status))
    if status.unfinished:
        return _("The last backup did not finish")
    if status.overdue:
        return _("Backup overdue")
    return _("Filling up") if status.filling_up else ""


def _facts(status: PlanStatus, now: datetime) -> list[str]:
    last = status.last_backup
    parts = [
        _("Last backup {ago}").format(ago=formats.ago(last.started, now))
        if last
        else _("No backup yet")
    ]
    if upcoming := _upcoming(status, now):
        parts.append(upcoming)
    if last:
        parts.append(
            ngettext("{count} file, {size}", "{count} files, {size}", last.totals.files).format(
                size=formats.size(last.totals.size)
            )
        )
    return parts


def _upcoming(status: PlanStatus, now: datetime) -> str:
    if status.health is Health.WORKING or status.cause in (Cause.BLOCKED, Cause.PAUSED):
        return ""
    if status.next_run is None:
        return _("no schedule")
    retry = status.subject.next_run if status.subject and status.subject.problem else None
    if retry and retry > now:
        return _("next try: {when}").format(when=formats.moment(retry, now))
    if status.next_run > now:
        return _("next: {when}").format(when=formats.moment(status.next_run, now))
    return _("a backup is due")


def _waiting(problem: Problem | None, name: str) -> str:
    reason = problem.reason if problem else Reason.DESTINATION_BUSY
    return {
        Reason.DESTINATION_ABSENT: _("Waiting for “{destination}”"),
        Reason.ON_BATTERY: _("Waiting for mains power"),
        Reason.METERED_NETWORK: _("Waiting for an unmetered network"),
        Reason.OFFLINE: _("Waiting for the network"),
        Reason.KEYRING_NOT_STARTED: _("Waiting for the keyring"),
    }.get(reason, _("Waiting until “{destination}” is free")).format(destination=name)


def _paused(status: PlanStatus, now: datetime) -> str:
    until = status.paused_until or now
    text = {
        0: _("Backups are paused until {time}"),
        1: _("Backups are paused until tomorrow at {time}"),
    }.get(
        (until.astimezone().date() - now.astimezone().date()).days,
        _("Backups are paused until {day} at {time}"),
    )
    return text.format(day=formats.day(until, now), time=formats.clock(until))


def _overdue(status: PlanStatus, now: datetime) -> str:
    days = (now - status.subject.last_backup_or_added(status.plan)).days if status.subject else 0
    if days < 0:
        return _("The clock has changed, and a new backup is needed")
    if all(each.overdue for each in status.destinations):
        text = ngettext("No backup for {count} day", "No backup for {count} days", days)
    else:
        text = ngettext(
            "No backup to {destination} for {count} day",
            "No backup to {destination} for {count} days",
            days,
        )
    return text.format(destination=_name(status.subject))


def _names(plan: Plan, statuses: Iterable[DestinationStatus]) -> str:
    return names_of(told_apart(plan, *(each.destination.repository_id for each in statuses)))


def _name(status: DestinationStatus | None) -> str:
    return formats.name(status.destination.name) if status else ""


def _sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def heartbeat_line(status: HeartbeatStatus, now: datetime) -> str:
    if status.problem:
        return describe(status.problem)
    if status.last_ping is None:
        return _("The heartbeat reports each run, from the next backup on.")
    text = _("The heartbeat reports each run. It last reached its monitor {when}.")
    return text.format(when=formats.ago(status.last_ping.time, now))
