"""The options that say how a server is reached, and the test of the connection."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import click

from app.domain.addresses import check_server
from app.domain.connection import ConnectionReport
from app.domain.errors import HaypileError, Reason
from app.domain.location import Address, Server
from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.parameters import absolute_path, option_group, size_ceiling
from ui.text.problems import describe
from ui.text.servers import failed_at
from ui.text.translate import _

_DEFAULT = "default"


@dataclass(frozen=True)
class ServerOptions:
    """None leaves a setting as it is. An empty value, or 0, clears it."""

    key_file: bytes | None = None
    remote_borg: str | None = None
    upload_limit: int | None = None
    append_only: bool | None = None
    fingerprint: str | None = None

    def applied_to(self, server: Server) -> Server:
        given = {name: value for name, value in vars(self).items() if value is not None}
        given.pop("fingerprint", None)
        return check_server(replace(server, **given))

    def applied_to_all(self, addresses: Sequence[Address]) -> list[Address]:
        if self != ServerOptions() and not any(isinstance(each, Server) for each in addresses):
            raise click.UsageError(
                _("One of these options is for a server, and no destination here is on one.")
            )
        return [self.applied_to(each) if isinstance(each, Server) else each for each in addresses]

    def connect(self, cli: CliContext, addresses: Sequence[Address]) -> list[Address]:
        """Applies the options, and raises unless every server is trusted and answers."""
        changed = self.applied_to_all(addresses)
        for each in changed:
            if isinstance(each, Server):
                report = connection_report(cli, each, self.fingerprint)
                if report.failed and report.problem:
                    console.message(failed_at(report.failed))
                    raise HaypileError.of(report.problem)
        return changed


server_options = option_group(
    "server",
    ServerOptions,
    [each.name for each in fields(ServerOptions)],
    [
        click.option(
            "--ssh-key",
            "key_file",
            type=lambda text: b"" if text == _DEFAULT else absolute_path(text),
            metavar="FILE|default",
            help=_("The key with which to sign in to the server."),
        ),
        click.option(
            "--remote-borg",
            type=lambda text: "" if text == _DEFAULT else text,
            metavar="PROGRAM|default",
            help=_("Borg’s name or path on the server."),
        ),
        click.option(
            "--upload-limit",
            type=lambda text: size_ceiling(text.removesuffix("/s")),
            metavar="SIZE|none",
            help=_("Send the server at most this much a second, such as 2MB."),
        ),
        click.option(
            "--append-only/--no-append-only",
            default=None,
            help=_("The server keeps whatever this computer deletes."),
        ),
        click.option(
            "--fingerprint",
            metavar="SHA256:…",
            help=_("Trust a server that is new, or was reinstalled, if it has this fingerprint."),
        ),
    ],
)


def connection_report(cli: CliContext, server: Server, fingerprint: str | None) -> ConnectionReport:
    """A new server can be confirmed on a terminal. A changed one needs --fingerprint."""
    servers = cli.service.servers
    report = servers.test(server)
    if not (report.host_key and report.problem):
        return report
    if fingerprint:
        given = fingerprint.strip().removeprefix("SHA256:").rstrip("=")
        is_trusted = f"SHA256:{given}" == report.host_key.fingerprint
        if not is_trusted:
            console.message(_("The server’s fingerprint is not the one that you gave."))
    elif is_trusted := report.problem.reason is Reason.HOST_KEY_UNKNOWN and console.can_ask():
        console.message(describe(report.problem))
        is_trusted = click.confirm(_("Trust this server?"), err=True, abort=True)
    if not is_trusted:
        return report
    servers.trust(server, report.host_key)
    return servers.test(server)
