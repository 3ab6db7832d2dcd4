import click

from app.domain.addresses import parse_address, parse_server
from app.domain.errors import HaypileError
from app.domain.location import Cloud, Remote
from ui.cli import console
from ui.cli.connections import connection_report
from ui.cli.context import CliContext
from ui.cli.server_options import ServerOptions, server_options
from ui.text import formats
from ui.text.servers import APPEND_ONLY_MEANS, STEPS, steps_for
from ui.text.translate import _


@click.group("server", help=_("Make an SSH key for a server, or test a server or a cloud."))
def command() -> None:
    pass


@command.command("key", help=_("Make a key, and print its line for authorized_keys."))
@click.argument("address")
@server_options
@click.pass_obj
def _key(cli: CliContext, address: str, server: ServerOptions) -> None:
    key = cli.service.servers.client_key(server.applied_to(parse_server(address)))
    console.result(key.append_only_line if server.append_only else key.line)
    console.flush()
    text = _("Add this line to ~/.ssh/authorized_keys on the server. Then use --ssh-key {path}")
    console.message(text.format(path=formats.path(key.file)))
    if server.append_only:
        console.message(APPEND_ONLY_MEANS)


@command.command("test", help=_("Try each step of a connection, and change nothing there."))
@click.argument("address")
@server_options
@click.pass_obj
def _test(cli: CliContext, address: str, server: ServerOptions) -> None:
    (chosen,) = server.signed_in(cli, [_remote(cli, address)])
    assert isinstance(chosen, Remote)
    _chosen, report = connection_report(cli, chosen, server.fingerprint)
    for step in steps_for(chosen, for_writing=True):
        name = STEPS[step]
        if step is report.failed and report.problem:
            console.result(_("{step}: failed").format(step=name))
            console.flush()
            raise HaypileError.of(report.problem)
        console.result(_("{step}: done").format(step=name))
    if report.inspection and report.inspection.repository_id:
        console.result(_("There are backups here."))
    else:
        console.result(_("There are no backups here yet."))


def _remote(cli: CliContext, text: str) -> Remote:
    """Messages show a cloud's address without its key's id, so a known one supplies the rest."""
    if not isinstance(typed := parse_address(text), Cloud):
        return parse_server(text)
    known = cli.service.destination_choice.known_cloud(typed)
    return known if known and typed.user in ("", known.user) else typed
