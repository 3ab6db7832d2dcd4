from collections.abc import Iterator

import click

from app.domain.backup import Entry
from app.domain.decoded import Differences, Line, Refusal, Row, UndecodableError
from app.domain.viewing import Format, Request
from app.service import BackupsView, Decoder
from ui.cli import console
from ui.cli.catalog import FreshCatalog
from ui.cli.context import CliContext
from ui.cli.exits import Exit
from ui.cli.parameters import absolute_path, at_option, from_option, json_option, plan_argument
from ui.cli.waiting import wait
from ui.cli.when import backup_at
from ui.text import formats, previews
from ui.text.translate import _

_CURRENT = "current"


@click.command("show", help=_("Print the text of a file or a document, or what changed in it."))
@plan_argument
@click.argument("path", type=absolute_path)
@at_option
@click.option(
    "--against",
    metavar="WHEN",
    help=_("Print how it differs in that backup or, with “current”, on this computer."),
)
@from_option
@json_option
@click.pass_obj
def command(
    cli: CliContext,
    plan_name: str,
    path: bytes,
    when: str | None,
    against: str | None,
    place: str | None,
    as_json: bool,
) -> Exit:
    plan, destination = cli.plan_at(plan_name, place)
    service = cli.service

    def entry_at(view: BackupsView, moment: str | None) -> Entry:
        backup = backup_at(view, moment, service.now())
        if entry := view.entry(backup, view.stored_path(backup, path)):
            return entry
        text = _("{path} is not in that backup. “haypile versions” lists those that have it.")
        raise click.ClickException(text.format(path=formats.path(path)))

    def query(view: BackupsView) -> Request:
        is_stored = against is not None and against.strip().lower() != _CURRENT
        newer = entry_at(view, against) if is_stored else None
        return Request(entry_at(view, when), against is not None, newer)

    catalog = FreshCatalog(cli, plan, destination)
    request = catalog.read(query)
    if request.format not in (Format.TEXT, Format.OFFICE):
        raise click.ClickException(previews.refusal(Refusal.UNKNOWN_FORMAT))
    if any(request.exceeds(one.size) for one in request.stored):
        raise click.ClickException(previews.too_large(request))
    files = [
        wait(service.browse.read(plan, destination.repository_id, *one)) for one in request.reads
    ]
    if request.is_comparison and not request.newer:
        files.append(service.browse.read_disk(path, request.max_bytes + 1))
        if request.exceeds(len(files[1])):
            raise click.ClickException(previews.too_large(request))
    try:
        with service.decoders.borrow() as decoder:
            show = _print_changes if request.is_comparison else _print_text
            note = show(decoder, request, files, as_json)
    except UndecodableError as error:
        raise click.ClickException(previews.refusal(error.why)) from None
    if note:
        console.message(note)
    return catalog.exit_code


def _print_text(decoder: Decoder, request: Request, files: list[bytes], as_json: bool) -> str:
    text = decoder.text(files[0], request.characters, request.is_office)
    if as_json:
        console.json_array([{"text": text.text, "cut_short": text.is_cut_short}])
    else:
        console.result("\n".join(map(_safe, text.text.split("\n"))))
    return previews.remark(text)


def _print_changes(decoder: Decoder, request: Request, files: list[bytes], as_json: bool) -> str:
    found = decoder.differences(files[0], files[1], request.is_office)
    if as_json:
        console.json_array(_record(row, found) for row in found.rows)
    elif found.rows:
        console.result("\n".join(line for row in found.rows for line in _lines(row)))
    return previews.remark(found) if found.rows else previews.no_differences(request, *files)


def _lines(row: Row) -> Iterator[str]:
    sides = (("-", row.old), ("+", row.new)) if row.is_changed else ((" ", row.new),)
    yield from (f"{sign} {_safe(line.text)}" for sign, line in sides if line)
    if row.skipped:
        yield f"@ {previews.unchanged_lines(row.skipped)}"


def _record(row: Row, found: Differences) -> dict[str, object]:
    def side(name: str, line: Line | None) -> dict[str, object]:
        return {name: line and line.text, f"{name}_line": (line and line.number) or None}

    return {
        "change": "skipped" if row.skipped else "changed" if row.is_changed else "same",
        **side("old", row.old),
        **side("new", row.new),
        "skipped": row.skipped,
        "cut_short": found.is_cut_short,
    }


def _safe(line: str) -> str:
    return "\t".join(map(formats.text, line.split("\t")))
