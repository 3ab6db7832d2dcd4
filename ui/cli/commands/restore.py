import os

import click

from app.domain.destination import Destination
from app.domain.errors import HaypileError
from app.domain.plan import Plan
from app.domain.restore import Existing, Pick, RestorePreview, RestoreRequest, RestoreResult
from app.domain.run import NoteKind
from app.service import BackupsView
from ui.cli import advice, console, exits, outcomes, passwords
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, at_option, from_option, json_option, plan_argument
from ui.cli.waiting import wait
from ui.cli.when import backup_at
from ui.text import formats, runs
from ui.text.translate import _


@click.command("restore", help=_("Bring back files, or with no PATH a whole backup."))
@plan_argument
@click.argument("paths", metavar="[PATH]...", type=absolute_path, nargs=-1)
@at_option
@click.option("--to", "target", type=absolute_path, metavar="DIR", help=_("Restore into DIR."))
@click.option(
    "--in-place", is_flag=True, help=_("Restore to where the files were, in today’s home folder.")
)
@click.option(
    "--existing",
    type=click.Choice([choice.value for choice in Existing]),
    default=Existing.KEEP_BOTH.value,
    show_default=True,
    help=_("What happens where a different file has the name. What is replaced goes to the trash."),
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
    existing: str,
    here_anyway: bool,
    dry_run: bool,
    place: str | None,
    as_json: bool,
) -> Exit:
    if in_place == (target is not None):
        raise click.UsageError(_("Say where the files go, with either --to DIR or --in-place."))

    def pick(view: BackupsView) -> tuple[Pick, ...]:
        backup = backup_at(view, when, cli.service.now())
        chosen = tuple(Pick(backup, view.stored_path(backup, path)) for path in paths)
        return chosen or (Pick(backup),)

    plan, destination = cli.plan_at(plan_name, place)
    catalog = FreshCatalog(cli, plan, destination, needs_destination=not dry_run)
    request = RestoreRequest(catalog.read(pick), target, Existing(existing), here_anyway, not place)
    code = catalog.exit_code
    if when in (None, "latest"):
        code = max(code, advice.warn_of_restoring(cli, plan, request.picks[0].backup))
    if dry_run:
        preview = cli.service.restores.preview(plan, destination.repository_id, request)
        _print_preview(preview, request, as_json)
        is_held_up = preview.absent_mounts and not here_anyway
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


def _print_preview(preview: RestorePreview, request: RestoreRequest, as_json: bool) -> None:
    if as_json:
        console.json_array(
            {"path": os.fsdecode(each.path), "target": os.fsdecode(each.target)}
            for each in preview.placements
        )
    else:
        for each in preview.placements:
            console.result(f"{formats.name(each.path)} -> {formats.name(each.target)}")
        for sentence in runs.preview_sentences(preview, request.existing):
            console.result(sentence)
    outcomes.print_notes(preview.missing)
