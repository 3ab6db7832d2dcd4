import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

import click

from app.domain.destination import Destination
from app.domain.errors import HaypileError
from app.domain.paths import is_within
from app.domain.plan import Plan
from app.domain.restore import (
    Existing,
    Group,
    NamedFile,
    Pick,
    RestorePreview,
    RestoreRequest,
    RestoreResult,
)
from app.domain.run import NoteKind
from app.service import BackupsView
from ui.cli import advice, console, exits, outcomes, passwords, records
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, at_option, from_option, json_option, plan_argument
from ui.cli.waiting import wait
from ui.cli.when import backup_at
from ui.text import formats, restoring
from ui.text.translate import _, ngettext

_MOST_NAMES = 20


@click.command("restore", help=_("Bring back files, or with no PATH a whole backup."))
@plan_argument
@click.argument("paths", metavar="[PATH]...", type=absolute_path, nargs=-1)
@at_option
@click.option("--to", "target", type=absolute_path, metavar="DIR", help=_("Restore into DIR."))
@click.option(
    "--in-place", is_flag=True, help=_("Restore to where the files were, in your home folder.")
)
@click.option(
    "--existing",
    type=click.Choice([choice.value for choice in Existing]),
    help=_(
        "What happens where a different file has the name. By default both are kept. "
        "What is replaced goes to the trash."
    ),
)
@click.option(
    "--exactly",
    is_flag=True,
    help=_("Replace, and also move the files that were added since the backup to the trash."),
)
@click.option(
    "--replace-defaults",
    is_flag=True,
    help=_("Replace the files that are still as a new account has them, such as .bashrc."),
)
@click.option(
    "--here-anyway",
    is_flag=True,
    help=_("Also restore into a folder whose disk is not mounted, because that is gone for good."),
)
@click.option("--dry-run", is_flag=True, help=_("Say what would happen, and write nothing."))
@from_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    paths: tuple[bytes, ...],
    when: str | None,
    target: bytes | None,
    in_place: bool,
    existing: str | None,
    exactly: bool,
    replace_defaults: bool,
    here_anyway: bool,
    dry_run: bool,
    place: str | None,
    as_json: bool,
) -> Exit:
    if exactly and existing not in (None, Existing.REPLACE):
        raise click.UsageError(_("--exactly replaces, so it cannot keep both or skip."))
    if (in_place or (exactly and target is None)) == (target is not None):
        raise click.UsageError(_("Say where the files go, with either --to DIR or --in-place."))

    def pick(view: BackupsView) -> tuple[Pick, ...]:
        backup = backup_at(view, when, cli.service.now())
        chosen = tuple(Pick(backup, view.stored_path(backup, path)) for path in paths)
        return chosen or (Pick(backup),)

    plan, destination = cli.plan_at(plan_name, place)
    catalog = FreshCatalog(cli, plan, destination, needs_destination=not dry_run)
    way = Existing.REPLACE if exactly else Existing(existing or Existing.KEEP_BOTH)
    request = RestoreRequest(
        catalog.read(pick), target, way, here_anyway, not place, exactly, replace_defaults
    )
    code = catalog.exit_code
    if when in (None, "latest"):
        code = max(code, advice.warn_of_restoring(cli, plan, request.picks[0].backup))
    if dry_run:
        preview = cli.service.restores.preview(plan, destination.repository_id, request)
        _print_preview(preview, request, cli.service.now(), as_json)
        is_held_up = preview.unwritable or (preview.absent_mounts and not here_anyway)
        return max(code, Exit.attention_if(preview.missing or is_held_up or not preview.fits))
    result = _restore(cli, plan, destination, request)
    outcomes.print_runs([(plan, result.details)], as_json)
    if not as_json:
        for path in result.paths:
            console.result("  " + formats.name(path))
    if any(note.kind is NoteKind.NEEDS_DISK for note in result.details.notes):
        console.message(_("Mount it and try again. If it is gone for good, add --here-anyway."))
    return max(code, exits.of_run(result.details.run))


def _restore(
    cli: CliContext, plan: Plan, destination: Destination, request: RestoreRequest
) -> RestoreResult:
    def attempt() -> RestoreResult:
        result = wait(cli.service.restores.start(plan, destination.repository_id, request))
        problem = result.details.run.problem
        if problem and passwords.can_ask_for(problem):
            raise HaypileError.of(problem)
        return result

    return passwords.retrying(cli, plan, destination, attempt)


def _print_preview(
    preview: RestorePreview, request: RestoreRequest, now: datetime, as_json: bool
) -> None:
    if as_json:
        console.json_array(_records(preview))
    else:
        for each in preview.placements:
            console.result(f"{formats.name(each.path)} -> {formats.name(each.target)}")
        for line in _lines(preview, request, now):
            console.result(line)
    outcomes.print_notes(preview.missing)


def _lines(preview: RestorePreview, request: RestoreRequest, now: datetime) -> Iterator[str]:
    def line(file: NamedFile) -> str:
        remark = restoring.remark_on(file, now)
        return f"  {restoring.name_of(file)}" + (f" ({remark})" if remark else "")

    totals = preview.summary.totals()
    for group in filter(totals.get, Group):
        yield restoring.heading(group, totals[group], request.existing)
        yield from map(line, named := preview.summary.named(group)[:_MOST_NAMES])
        if named and (more := totals[group] - sum(file.files for file in named)):
            yield "  " + ngettext("and {count} more", "and {count} more", more)
    if preview.defaults and request.existing is not Existing.REPLACE:
        text = _("--replace-defaults replaces the files that this account came with: {names}")
        yield text.format(names=restoring.names(preview.defaults, _MOST_NAMES))
    if totals[Group.OLDER] or totals[Group.ADDED] or totals[Group.UNSURE]:
        moves_added = request.exactly and bool(totals[Group.ADDED])
        yield restoring.consequence(request.existing, moves_added, request.replaces_defaults)
    yield from (*restoring.remarks(preview), *restoring.warnings(preview))


def _records(preview: RestorePreview) -> Iterator[records.Record]:
    named = defaultdict(list)
    for file in (file for group in Group for file in preview.summary.named(group)):
        named[file.placement].append(
            {
                "path": os.fsdecode(file.path),
                "group": file.group,
                "files": file.files,
                "in_no_backup": file.is_unsaved,
                "default": file.path in preview.defaults,
            }
        )
    for each in preview.placements:
        counts = preview.summary.counts.get(each, Counter())
        related = (
            f for f in preview.unwritable if is_within(f, each.target) or is_within(each.target, f)
        )
        yield {
            "path": os.fsdecode(each.path),
            "target": os.fsdecode(each.target),
            "counts": {group.value: counts[group] for group in Group},
            "named": named[each],
            "unwritable": list(map(os.fsdecode, related)),
        }
