"""What fills a destination, and what removing backups does, in words."""

from collections.abc import Collection
from datetime import datetime, timedelta

from babel import dates

from app.domain.errors import Problem, Reason
from app.domain.retention import Keep
from app.domain.run import Run
from app.domain.storage import Parts, StorageReport
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _, ngettext, text_locale

_BY_MONTH_AFTER = timedelta(days=180)
_APPEND_ONLY = _("This destination is append-only, so removing backups frees no space.")
_WARNINGS = {
    Keep.LAST_GOOD_COPY: _("That includes the last sound copy of a file that was skipped lately."),
    Keep.DELETED_FILE: _("That includes the last copy of a file that was deleted lately."),
    Keep.OTHER_COMPUTER: _("That includes a backup of another computer."),
    Keep.SOURCE_MISSING: _("A folder is missing from the newest backup, and may be only in these."),
    Keep.MASS_CHANGE: _("Many files changed lately, and these may hold them as they were."),
}
_DOUBTS = {
    Keep.MASS_CHANGE: _(
        "Many of your files look encrypted since the last backup, as after ransomware. "
        "Check them before you remove any backup."
    ),
    Keep.SOURCE_MISSING: _(
        "A folder of this plan is missing. Connect its drive before you remove any backup."
    ),
}


def headline(report: StorageReport) -> str:
    """For a report that knows what the next backup needs."""
    assert report.need
    size = report.lacking or report.with_parity(report.need.size)
    if report.lacking and report.is_lack_certain:
        text = _("The next backup needs {size} more room on “{destination}”")
    elif report.lacking:
        text = _("The next backup needs up to {size} more room on “{destination}”")
    elif report.space is None or report.space.free < report.wanted:
        text = _("The next backup needs up to {size} on “{destination}”")
    elif report.need.is_exact:
        text = _("The next backup fits: it needs about {size}")
    else:
        text = _("The next backup fits: it needs up to {size}")
    return text.format(size=formats.size(size), destination=formats.name(report.destination.name))


def effect(report: StorageReport, names: Collection[str], now: datetime) -> str:
    """What removing these backups frees, and how far back the others reach."""
    size = report.frees(names)
    if report.measurement and report.measurement.holdings.is_append_only:
        frees = _APPEND_ONLY
    elif size is None:
        frees = ""
    elif not names:
        return _("Backups that were removed earlier still take {size}.").format(
            size=formats.size(size)
        )
    else:
        frees = _frees(report, names).format(size=formats.size(size))
    sentences = [frees]
    if size is not None and size < report.lacking:
        sentences.append(_("That is not enough."))
    return " ".join(filter(None, [*sentences, _reach_without(report, names, now)]))


def _frees(report: StorageReport, names: Collection[str]) -> str:
    count = len(names)
    if not report.lacking:  # With room to spare, segments that hold little waste are left alone.
        return ngettext(
            "Removing {count} backup frees up to {size}.",
            "Removing {count} backups frees up to {size}.",
            count,
        )
    if count > 1 and all(each.backup.name in names for each in report.verdicts[:count]):
        return ngettext(
            "Removing the {count} oldest backup frees {size}.",
            "Removing the {count} oldest backups frees {size}.",
            count,
        )
    return ngettext(
        "Removing {count} backup frees {size}.", "Removing {count} backups frees {size}.", count
    )


def _reach_without(report: StorageReport, names: Collection[str], now: datetime) -> str:
    oldest = report.oldest_without(names)
    if oldest is None:
        return ""
    if oldest == report.oldest_without(()):
        text = _("Your backups would still reach back to {date}.")
    else:
        text = _("Your backups would then reach back to {date}.")
    return text.format(date=_date(oldest.time, now))


def reach(oldest: datetime, now: datetime) -> str:
    return _("Your backups reach back to {date}.").format(date=_date(oldest, now))


def _date(when: datetime, now: datetime) -> str:
    if now - when < timedelta(days=1):
        return formats.moment(when, now)
    skeleton = "yMMMM" if now - when > _BY_MONTH_AFTER else "MMMMd"
    return dates.format_skeleton(skeleton, when.astimezone(), locale=text_locale())


def no_way_out(report: StorageReport) -> str:
    """Why removing backups does not make the room that is lacking, and what does."""
    if report.hold:
        destination = report.destination
        return describe(Problem(report.hold, destination.address), destination)
    if report.doubt:
        return _DOUBTS[report.doubt]
    if report.measurement and report.measurement.holdings.is_append_only:
        why = _APPEND_ONLY
    elif report.removable:
        why = _("Removing every backup that may go would free only {size}.")
    else:
        why = _("No backup may be removed.")
    advice = _("Exclude large files, delete other files there, or use a larger destination.")
    sentences = [why.format(size=formats.size(report.frees(report.removable) or 0)), advice]
    if largest := report.need.largest if report.need else None:
        text = _("The largest new file is {path}, with {size}.")
        sentences.append(
            text.format(path=formats.path(largest.path), size=formats.size(largest.size))
        )
    return " ".join(sentences)


def question(report: StorageReport, names: Collection[str], now: datetime) -> tuple[str, str]:
    """The title and the text with which removing is confirmed."""
    going = [each for each in report.verdicts if each.backup.name in names]
    times = sorted(each.backup.time for each in going)
    title = ngettext("Remove {count} backup?", "Remove {count} backups?", len(going))
    if len(going) == 1:
        when = formats.moment(times[0], now)
    else:
        when = formats.period(times[0].astimezone().date(), times[-1].astimezone().date())
    which = f"{formats.name(report.destination.name)} · {when}"
    loss = _("Files and versions that no other backup holds will be gone for good.")
    reasons = {why for each in going for why in each.reasons}
    if report.hold is Reason.PRUNING_HELD:
        reasons.add(Keep.MASS_CHANGE)
    warnings = [text for why, text in _WARNINGS.items() if why in reasons]
    warnings += [_DOUBTS[report.doubt]] if report.doubt else []
    paragraphs = [which, effect(report, names, now), " ".join([loss, *warnings])]
    return title, "\n\n".join(paragraphs)


def room_made(run: Run) -> str:
    """For a run that removed backups to make room."""
    assert run.totals.reach
    removed = ngettext(
        "{count} old backup was removed, which freed {size}.",
        "{count} old backups were removed, which freed {size}.",
        run.totals.backups_removed,
    ).format(size=formats.size(max(-run.totals.added, 0)))
    return f"{removed} {reach(run.totals.reach, run.started)}"


def named_parts(parts: Parts) -> list[tuple[str, int | None]]:
    return [
        (_("Newest backup"), parts.newest),
        (_("Older versions"), parts.older),
        (_("Other backups"), parts.other_backups or None),
        (_("Other files"), parts.other_files),
        (_("Free"), parts.free),
    ]
