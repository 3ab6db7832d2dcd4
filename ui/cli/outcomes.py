"""Prints how runs ended."""

from collections.abc import Iterable, Sequence

from app.domain.plan import Plan
from app.domain.run import FileNote, NoteKind, Outcome, Run, RunDetails, RunKind
from ui.cli import console, exits, records
from ui.cli.context import CliContext
from ui.text import checks, formats, restoring, runs, storage
from ui.text.places import place_of
from ui.text.translate import _, ngettext

_MAX_MINOR_NOTES = 20
# Pruning follows its backup at once, so it is among the plan's last few runs.
_RECENT_RUNS = 50


def print_runs(ended: Sequence[tuple[Plan, RunDetails]], as_json: bool) -> None:
    for plan, details in ended:
        run = details.run
        print_notes(details.notes)
        finished = run.outcome in (Outcome.SUCCEEDED, Outcome.INCOMPLETE)
        if not finished:
            console.message(_summary(plan, run, runs.outcome(run)))
        elif not as_json:
            console.result(_summary(plan, run, _achievement(run)))
        for sentence in restoring.trashed(run):
            console.message(sentence)
        if run.totals.reach:
            console.message(storage.reach(run.totals.reach, run.started))
        if run.problem and run.outcome is not Outcome.CANCELLED:
            exits.explain(run.problem)
    if as_json:
        console.json_array(
            records.run(details, plan.name, plan.at(details.run.repository_id).address)
            for plan, details in ended
        )


def _summary(plan: Plan, run: Run, outcome: str) -> str:
    name, place = formats.text(plan.name), place_of(plan.at(run.repository_id))
    text = _("{plan} ({destination}): {outcome}")
    return text.format(plan=name, destination=place, outcome=outcome)


def _achievement(run: Run) -> str:
    if run.kind is RunKind.PRUNE and not run.totals.backups_removed and run.totals.added >= 0:
        return _("Nothing to remove")
    if run.kind is RunKind.CHECK:
        return " · ".join([runs.outcome(run), *checks.figures(run)])
    if run.kind in (RunKind.RESTORE, RunKind.UNDO):
        return " · ".join([runs.outcome(run), *restoring.figures(run)])
    return f"{runs.outcome(run)} · {_figures(run)}"


def _figures(run: Run) -> str:
    totals = run.totals
    if run.kind is RunKind.PRUNE:
        return ngettext(
            "{count} backup, {size} freed", "{count} backups, {size} freed", totals.backups_removed
        ).format(size=formats.size(-totals.added))
    return _("{files}, {size} · {added} added").format(
        files=runs.files(totals.files),
        size=formats.size(totals.size),
        added=formats.size(totals.added),
    )


def print_notes(notes: Iterable[FileNote]) -> None:
    """Names every file that was missed, but only the first few with a minor note."""
    seen = dict.fromkeys(NoteKind, 0)
    for note in notes:
        seen[note.kind] += 1
        if note.kind.is_shortfall or seen[note.kind] <= _MAX_MINOR_NOTES:
            console.message(": ".join(filter(None, (formats.name(note.path), runs.note(note)))))
    for kind, number in seen.items():
        if not kind.is_shortfall and number > _MAX_MINOR_NOTES:
            console.message(
                _("And {count} more, which --json lists: {reason}").format(
                    count=formats.count(number - _MAX_MINOR_NOTES),
                    reason=runs.note(FileNote(kind, b"")),
                )
            )


def room_made_for(cli: CliContext, backup: RunDetails) -> list[RunDetails]:
    """The removal with which this backup made room for itself, if it did."""
    history, run = cli.service.history, backup.run
    if run.kind is not RunKind.BACKUP:
        return []
    there = (
        r for r in history.runs(run.plan_id, _RECENT_RUNS) if r.repository_id == run.repository_id
    )
    before = next((each for each in there if each.id < run.id), None)
    return [history.details(before.id)] if before and before.totals.reach else []


def failed_pruning(cli: CliContext, backup: RunDetails) -> list[RunDetails]:
    """The pruning that followed this backup, if it went wrong."""
    history, run = cli.service.history, backup.run
    return [
        history.details(later.id)
        for later in history.runs(run.plan_id, _RECENT_RUNS)
        if later.kind is RunKind.PRUNE
        and later.repository_id == run.repository_id
        and later.id > run.id
        and later.outcome not in (Outcome.SUCCEEDED, Outcome.RUNNING)
    ]
