"""What erasing will do or has done, and what remains."""

from collections import Counter
from collections.abc import Mapping, Sequence

from app.errors import Reason
from app.model.archive import series_of
from app.model.erase import EraseReport, Kinship, Traces
from ui.wording import formats, runs
from ui.wording.problems import describe
from ui.wording.translate import _, ngettext

_PATHS_NAMED = 3
_KINSHIPS = {
    Kinship.HARD_LINK: _("{path} is another name for the same file."),
    Kinship.COPY: _("{path} has the same contents."),
    Kinship.PART: _("{path} has part of the same contents."),
}


def foreseen(report: EraseReport) -> str:
    traces = report.traces
    if report.problem:
        return _postponed(report)
    if traces.backups:
        text = ngettext(
            "{count} backup holds it: {files}, {size}.",
            "{count} backups hold it: up to {files}, {size}.",
            traces.backups,
        )
        return text.format(
            count=formats.count(traces.backups),
            files=runs.files(traces.files),
            size=formats.size(traces.size),
        )
    if traces.checkpoints:
        return _("Only an unfinished backup holds it.")
    return _("No backup holds it. Erasing only clears what removed backups left behind.")


def achieved(report: EraseReport) -> str:
    traces = report.traces
    if report.problem and report.problem.reason is Reason.STOPPED:
        return _("Erasing was stopped before it was complete.")
    if report.problem:
        return _postponed(report)
    if traces.backups:
        text = ngettext(
            "Erased from {count} backup.", "Erased from {count} backups.", traces.backups
        )
        return text.format(count=formats.count(traces.backups))
    return _("Erased from an unfinished backup.") if traces.found else _("No backup held it.")


def _postponed(report: EraseReport) -> str:
    assert report.problem
    if report.problem.reason is Reason.DESTINATION_ABSENT:
        return _("Not connected. Haypile erases it there when the destination is back.")
    return _("{problem} Erasing stays pending there.").format(problem=describe(report.problem))


def remains(reports: Sequence[EraseReport], plan_names: Mapping[str, str]) -> list[str]:
    """A sentence for each thing that still holds the contents."""
    lines = []
    for report in reports:
        place = formats.name(report.destination.name)
        lines += _at(place, report.traces, plan_names)
        if report.destination.server and not (report.problem or report.traces.append_only):
            text = _("If “{destination}” is append-only or keeps snapshots, the data stays there.")
            lines.append(text.format(destination=place))
    traces = max((report.traces for report in reports), key=lambda each: each.twin_count)
    twins = {twin.path: twin.kinship for report in reports for twin in report.traces.twins}
    lines += [_KINSHIPS[twins[path]].format(path=formats.path(path)) for path in sorted(twins)]
    if more := traces.twin_count - len(traces.twins):
        text = ngettext(
            "{count} more file shares its contents.", "{count} more files share its contents.", more
        )
        lines.append(text.format(count=formats.count(more)))
    if any(report.traces.in_settings for report in reports):
        lines.append(_("The plan’s settings, which are stored with each backup, have its name."))
    return lines


def _at(place: str, traces: Traces, plan_names: Mapping[str, str]) -> list[str]:
    lines = []
    if traces.append_only:
        text = _(
            "“{destination}” is append-only, so the data stays there until its owner runs "
            "“borg compact --threshold 0” with that lifted."
        )
        lines.append(text.format(destination=place))
    for plan_id, count in Counter(map(series_of, traces.other_archives)).items():
        if plan_id in plan_names:
            text = ngettext(
                "{count} backup of the plan “{plan}” on “{destination}” holds it.",
                "{count} backups of the plan “{plan}” on “{destination}” hold it.",
                count,
            )
            plan = formats.text(plan_names[plan_id])
            lines.append(text.format(count=formats.count(count), plan=plan, destination=place))
    foreign = [name for name in traces.other_archives if series_of(name) not in plan_names]
    for text, names in (
        (_("“{name}” on “{destination}” holds it, and is no backup of this plan."), foreign),
        (_("“{name}” on “{destination}” cannot be read, and may hold it."), traces.unread_archives),
    ):
        lines += [text.format(name=formats.text(name), destination=place) for name in names]
    return lines


def pending(place: bytes, paths: Sequence[bytes]) -> str:
    text = ngettext(
        "{count} item is still to be erased from “{destination}”: {paths}",
        "{count} items are still to be erased from “{destination}”: {paths}",
        len(paths),
    )
    named = [formats.path(path) for path in paths[:_PATHS_NAMED]]
    return text.format(
        count=formats.count(len(paths)),
        destination=formats.name(place),
        paths=", ".join(named + ["…"] * (len(paths) > len(named))),
    )
