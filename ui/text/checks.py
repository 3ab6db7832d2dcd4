"""Words for checks: how far they have come, and what the damage affects."""

from datetime import datetime

from app.domain.checks import CheckState, DamageAlarm
from app.domain.damage import Damage, Harm, HarmedBackup
from app.domain.destination import Destination
from app.domain.location import Cloud
from app.domain.run import Run
from ui.text import formats
from ui.text.translate import _, ngettext


def short_state(check_state: CheckState, now: datetime) -> str:
    """A few words, for the line under a destination's name."""
    if check_state.alarm:
        return _("Damage found") if check_state.alarm.needs_repair else _("Test restore differed")
    if check_state.failure:
        return _("The last check failed")
    if check_state.checked is None:
        return _("Not checked yet")
    if check_state.restored:
        return _("Test restore passed {ago}").format(ago=formats.ago(check_state.restored, now))
    return _("Check passed {ago}").format(ago=formats.ago(check_state.checked, now))


def figures(run: Run) -> list[str]:
    parts = [_("{size} read").format(size=formats.size(run.totals.size))] if run.totals.size else []
    if tried := run.totals.files:
        parts.append(
            ngettext("{count} file restored as a test", "{count} files restored as a test", tried)
        )
    return parts


def coverage(check_state: CheckState, now: datetime) -> str:
    share = formats.percent(check_state.share_read)
    if check_state.round_began:
        return _(
            "{share} of the data has been checked. The next check continues from there."
        ).format(share=share)
    if check_state.all_read:
        return _("All the data has been checked, most recently {ago}.").format(
            ago=formats.ago(check_state.all_read, now)
        )
    return ""


def budget_used(destination: Destination, check_state: CheckState, now: datetime) -> str:
    """Empty except for a cloud."""
    if not isinstance(destination.location, Cloud):
        return ""
    budget = destination.location.check_budget
    text = (
        _("Checks downloaded {used} this month")
        if budget is None
        else _("Checks downloaded {used} of {budget} this month")
    )
    used = formats.size(check_state.downloaded_in(now))
    return text.format(used=used, budget=formats.size(budget or 0))


def alarm_sentence(alarm: DamageAlarm) -> str:
    if not alarm.needs_repair:
        return ngettext(
            "A test restore of {count} file differs from the original. "
            "The next backup reads every file again.",
            "A test restore of {count} files differs from the originals. "
            "The next backup reads every file again.",
            alarm.files,
        )
    held = _("No old backup is removed until this is repaired.")
    return f"{_extent(alarm.files, alarm.backups) or _('A check found damage.')} {held}"


def damage_sentence(damage: Damage) -> str:
    sentences = [_damaged(damage)] if damage.needs_repair else []
    if zeroed := len(damage.paths(Harm.ZEROED)):
        text = ngettext(
            "{count} file has zeros where an earlier repair could not bring its data back.",
            "{count} files have zeros where an earlier repair could not bring their data back.",
            zeroed,
        )
        sentences.append(text)
    if different := len(damage.paths(Harm.DIFFERENT)):
        text = ngettext(
            "A test restore of {count} file differs from the original, which looks unchanged.",
            "A test restore of {count} files differs from the originals, which look unchanged.",
            different,
        )
        sentences.append(text)
    if unsigned := sum(backup.unsigned for backup in damage.backups):
        text = ngettext(
            "{count} backup lacks a valid signature. It still restores.",
            "{count} backups lack a valid signature. They still restore.",
            unsigned,
        )
        sentences.append(text)
    if damage.orphans:
        text = ngettext(
            "{count} piece of data belongs to no backup. It only takes up space.",
            "{count} pieces of data belong to no backup. They only take up space.",
            damage.orphans,
        )
        sentences.append(text)
    if damage.is_cut_off:
        sentences.append(_("More files are affected than can be listed."))
    return " ".join(sentences) or _("No damage was found.")


def harm(kind: Harm) -> str:
    return {
        Harm.DAMAGED: _("Damaged"),
        Harm.ZEROED: _("Partly replaced by zeros"),
        Harm.DIFFERENT: _("Differs from the original"),
    }[kind]


def backup_state(backup: HarmedBackup) -> str:
    if backup.unreadable:
        return _("Its list of files is damaged")
    if backup.files:
        return ngettext("{count} file is affected", "{count} files are affected", backup.files)
    return _("Lacks a valid signature")


def backups(number: int) -> str:
    return ngettext("{count} backup", "{count} backups", number)


def _damaged(damage: Damage) -> str:
    if not damage.is_traced:
        return _("Some data is damaged. Check again to learn which files this affects.")
    if damage.config:
        return _("The file with the backups’ key or counter is damaged, so backups have to wait.")
    if damage.manifest:
        return _("The list of backups is damaged, so every backup is affected.")
    sentences = []
    holding = {name for each in damage.files if each.harm is Harm.DAMAGED for name in each.backups}
    if holding:
        sentences.append(_extent(len(damage.paths(Harm.DAMAGED)), len(holding)))
    if unreadable := sum(backup.unreadable for backup in damage.backups):
        sentences.append(_extent(0, unreadable))
    if damage.index:
        sentences.append(_("The index of the stored data is damaged, and has to be rebuilt."))
    if damage.commit:
        sentences.append(_("The record of the latest change is damaged, so backups have to wait."))
    return " ".join(sentences) or _("Some stored data is damaged, but no file is affected.")


def _extent(files: int, in_backups: int) -> str:
    if files:
        text = ngettext(
            "{count} file is damaged, in {backups}.",
            "{count} files are damaged, in {backups}.",
            files,
        )
        return text.format(backups=backups(in_backups))
    if in_backups:
        return ngettext(
            "The list of files is damaged in {count} backup.",
            "The list of files is damaged in {count} backups.",
            in_backups,
        )
    return ""
