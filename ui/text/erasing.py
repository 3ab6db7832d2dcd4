"""What erasing will do or has done, and what remains."""

from collections import Counter
from collections.abc import Mapping, Sequence

from app.domain.archive import series_of
from app.domain.erase import EraseReport, Occurrences, Relation
from app.domain.errors import Reason
from app.domain.location import Cloud
from ui.text import formats, runs
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_PATHS_NAMED = 3
_RELATIONS = {
    Relation.HARD_LINK: _("{path} is another name for the same file."),
    Relation.COPY: _("{path} has the same contents."),
    Relation.PART: _("{path} has part of the same contents."),
}


def preview_line(report: EraseReport) -> str:
    occurrences = report.occurrences
    if report.problem:
        return _postponed(report)
    if occurrences.backups and occurrences.files <= 1:
        return ngettext(
            "It is in {count} backup.", "It is in {count} backups.", occurrences.backups
        )
    if occurrences.backups:
        text = ngettext(
            "It is in {count} backup, with {files} ({size}).",
            "It is in {count} backups, with up to {files} ({size}) in each.",
            occurrences.backups,
        )
        return text.format(files=runs.files(occurrences.files), size=formats.size(occurrences.size))
    if occurrences.checkpoints:
        return _("It is only in an unfinished backup.")
    return _(
        "It is in no backup. You can still erase, to wipe any traces of it from the destination."
    )


def result_line(report: EraseReport) -> str:
    occurrences = report.occurrences
    if report.problem and report.problem.reason is Reason.STOPPED:
        return _("Erasing was stopped before it was complete.")
    if report.problem:
        return _postponed(report)
    if occurrences.backups:
        return ngettext(
            "Erased from {count} backup.", "Erased from {count} backups.", occurrences.backups
        )
    return (
        _("Erased from an unfinished backup.") if occurrences.found else _("It was in no backup.")
    )


def _postponed(report: EraseReport) -> str:
    assert report.problem
    if report.problem.reason is Reason.DESTINATION_ABSENT:
        return _("Not connected. Haypile erases it there when the destination is back.")
    return _("{problem} Haypile will erase it there as soon as it can.").format(
        problem=describe(report.problem, report.destination)
    )


def remains(reports: Sequence[EraseReport], plan_names: Mapping[str, str]) -> list[str]:
    """A sentence for each thing that still holds the contents."""
    lines = []
    for report in reports:
        destination = formats.name(report.destination.name)
        lines += _remains_at(destination, report.occurrences, plan_names)
        is_erased = not (report.problem or report.occurrences.append_only)
        if isinstance(report.destination.location, Cloud) and is_erased:
            text = _(
                "“{destination}” may keep deleted data in versions, snapshots or a trash, as "
                "Backblaze B2, Google Drive, OneDrive and Nextcloud do. Delete it there too."
            )
            lines.append(text.format(destination=destination))
        elif report.destination.location.is_remote and is_erased:
            text = _("If “{destination}” is append-only or keeps snapshots, the data stays there.")
            lines.append(text.format(destination=destination))
    found = [report.occurrences for report in reports]
    occurrences = max(found, key=lambda each: each.related_count, default=Occurrences())
    related = {file.path: file.relation for each in found for file in each.related}
    lines += [_RELATIONS[related[path]].format(path=formats.path(path)) for path in sorted(related)]
    if more := occurrences.related_count - len(occurrences.related):
        text = ngettext(
            "{count} more file shares its contents.", "{count} more files share its contents.", more
        )
        lines.append(text)
    if any(each.in_settings for each in found):
        lines.append(_("Its name is in the plan’s settings, which are stored with each backup."))
    return lines


def _remains_at(
    destination: str, occurrences: Occurrences, plan_names: Mapping[str, str]
) -> list[str]:
    lines = []
    if occurrences.append_only:
        text = _(
            "“{destination}” is append-only, so the data stays there until its owner runs “borg "
            "compact --threshold 0” with append-only switched off."
        )
        lines.append(text.format(destination=destination))
    for plan_id, count in Counter(map(series_of, occurrences.other_archives)).items():
        if plan_id in plan_names:
            text = ngettext(
                "{count} backup of the plan “{plan}” on “{destination}” holds it.",
                "{count} backups of the plan “{plan}” on “{destination}” hold it.",
                count,
            )
            plan = formats.text(plan_names[plan_id])
            lines.append(text.format(plan=plan, destination=destination))
    foreign = [name for name in occurrences.other_archives if series_of(name) not in plan_names]
    for text, names in (
        (_("“{name}” on “{destination}” holds it, and is not a backup of this plan."), foreign),
        (
            _("“{name}” on “{destination}” cannot be read, and may hold it."),
            occurrences.unread_archives,
        ),
    ):
        lines += [text.format(name=formats.text(name), destination=destination) for name in names]
    return lines


def pending(destination: bytes, paths: Sequence[bytes]) -> str:
    text = ngettext(
        "{count} item is still to be erased from “{destination}”: {paths}",
        "{count} items are still to be erased from “{destination}”: {paths}",
        len(paths),
    )
    named = [formats.path(path) for path in paths[:_PATHS_NAMED]]
    return text.format(
        destination=formats.name(destination),
        paths=", ".join(named + ["…"] * (len(paths) > len(named))),
    )
