import os
import shlex
from collections.abc import Sequence

import click

from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.importing import Caveat, ImportCandidate
from app.domain.keys import KEYRING_REASONS
from ui.cli import advice, console, exits, heartbeat, passwords
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, json_option
from ui.cli.records import Record
from ui.cli.settings_report import print_settings, settings_record
from ui.text import formats, import_notes
from ui.text.translate import _


@click.command(
    "import",
    help=_(
        "Import plans from Vorta, Pika Backup, borgmatic or an export. Without FILE, list what is "
        "in their usual places."
    ),
)
@click.argument("file", metavar="[FILE]", type=absolute_path, required=False)
@click.option("--only", metavar="PLAN", multiple=True, help=_("Only this plan. Can be repeated."))
@click.option("--dry-run", is_flag=True, help=_("Show the plans, and import nothing."))
@click.option(
    "--approve",
    metavar="COMMAND",
    multiple=True,
    help=_("Allow the file's password command or remote program, if it is exactly this."),
)
@passwords.storage_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    file: bytes | None,
    only: tuple[str, ...],
    dry_run: bool,
    approve: tuple[str, ...],
    storage: PasswordStorage | None,
    as_json: bool,
) -> Exit:
    if file is None:
        return _list_found(cli, as_json)
    candidates = _chosen(cli.service.imports.read(file), only)
    wanted = [each for each in candidates if each.importable]
    refused = [each for each in candidates if not each.importable]
    if not dry_run:
        wanted = _import(cli, wanted, storage, approve)
    if as_json:
        console.json_array(map(_record, wanted + refused))
    for each in wanted + refused:
        _report(each, with_settings=each.importable and not as_json)
    for each in [] if dry_run else wanted:
        if cli.service.approvals.unapproved(each.plan):
            exits.explain(Problem(Reason.COMMANDS_UNAPPROVED, subject=each.plan.name))
        heartbeat.explain_problems(cli, [each.plan])
        for line in advice.about_uncovered(each.plan):
            console.message(line)
    for line in import_notes.advice(wanted):
        console.message(line)
    if dry_run or not wanted:
        console.message(_("Nothing was imported."))
    caveats = {note.caveat for each in wanted + refused for note in each.notes}
    return Exit.attention_if(caveats) if wanted or Caveat.ALREADY_HERE in caveats else Exit.FAILURE


def _chosen(candidates: list[ImportCandidate], names: Sequence[str]) -> list[ImportCandidate]:
    for name in names:
        if all(each.plan.name != name for each in candidates):
            text = _("The file has no plan named “{plan}”. --dry-run shows its plans.")
            raise click.ClickException(text.format(plan=name))
    return [each for each in candidates if not names or each.plan.name in names]


def _import(
    cli: CliContext,
    wanted: list[ImportCandidate],
    storage: PasswordStorage | None,
    allowed: Sequence[str],
) -> list[ImportCandidate]:
    asked = dict.fromkeys(pair for each in wanted for pair in each.to_approve)
    approved = [text for caveat, text in asked if text in allowed or _approves(caveat, text)]
    take = cli.service.imports.take
    try:
        return take(wanted, storage or PasswordStorage.KEYRING, approved)
    except HaypileError as error:
        if storage or error.reason not in KEYRING_REASONS:
            raise
        if console.can_ask():
            return take(wanted, passwords.ask_for_other_storage(error.problem), approved)
        console.message(_("No keyring can keep a password now. See --password-in."))
        return take(wanted, PasswordStorage.NOWHERE, approved)


def _approves(caveat: Caveat, text: str) -> bool:
    question = import_notes.question(caveat, text)
    return console.can_ask() and click.confirm(question, err=True)


def _list_found(cli: CliContext, as_json: bool) -> Exit:
    candidates, problems = cli.service.imports.find()
    if as_json:
        console.json_array(map(_record, candidates))
    else:
        console.table(
            (each.tool.value, formats.text(each.plan.name), formats.name(each.file))
            for each in candidates
        )
    for problem in problems:
        exits.explain(problem)
    if candidates:
        text = _("To import one of these files: haypile import {file}")
        console.message(
            text.format(file=formats.text(shlex.quote(os.fsdecode(candidates[0].file))))
        )
    elif not problems:
        console.message(_("No settings were found in the usual places. Name a file."))
    return Exit.attention_if(problems)


def _report(candidate: ImportCandidate, with_settings: bool) -> None:
    if with_settings:
        print_settings(candidate.plan)
    for sentence in import_notes.sentences(candidate, in_full=True):
        text = _("{plan}: {note}")
        console.message(text.format(plan=formats.text(candidate.plan.name), note=sentence))


def _record(candidate: ImportCandidate) -> Record:
    return settings_record(candidate.plan) | {
        "tool": candidate.tool,
        "file": os.fsdecode(candidate.file),
        "importable": candidate.importable,
        "notes": [{"kind": note.caveat, "subject": note.subject} for note in candidate.notes],
    }
