"""Tests the connection to a server, and asks whether to trust its fingerprint."""

import click

from app.domain.connection import ConnectionReport
from app.domain.errors import Reason
from app.domain.location import Server
from ui.cli import console
from ui.cli.context import CliContext
from ui.text.problems import describe
from ui.text.translate import _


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
