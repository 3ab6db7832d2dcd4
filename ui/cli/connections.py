"""Tests the connection to a server or a cloud, and has the user confirm who answers."""

import re
from dataclasses import replace

import click

from app.domain.connection import CERTIFICATE, ConnectionReport, HostKey
from app.domain.errors import Reason
from app.domain.location import Cloud, Remote
from ui.cli import console, logins
from ui.cli.context import CliContext
from ui.text.problems import describe
from ui.text.translate import _

_NEW = (Reason.HOST_KEY_UNKNOWN, Reason.CERTIFICATE_UNKNOWN)


def connection_report(
    cli: CliContext, remote: Remote, fingerprint: str | None, for_writing: bool = True
) -> tuple[Remote, ConnectionReport]:
    """Also returns the location, which has another secret if the first one was refused."""
    report = _test(cli, remote, for_writing)
    if (key := report.host_key) and _is_trusted(report, key, fingerprint):
        if isinstance(remote, Cloud):
            cli.service.clouds.trust(remote, key)
        else:
            cli.service.servers.trust(remote, key)
        report = _test(cli, remote, for_writing)
    for _try in range(1, logins.TRIES):
        problem = report.problem
        is_refused = problem and problem.reason is Reason.LOGIN_REFUSED and logins.can_ask()
        if not (problem and is_refused and isinstance(remote, Cloud) and remote.needs_secret):
            break
        console.message(describe(problem))
        remote = replace(remote, secret=logins.ask(remote))
        report = _test(cli, remote, for_writing)
    return remote, report


def _test(cli: CliContext, remote: Remote, for_writing: bool) -> ConnectionReport:
    if isinstance(remote, Cloud):
        return cli.service.clouds.test(remote, for_writing)
    return cli.service.servers.test(remote)


def _is_trusted(report: ConnectionReport, key: HostKey, fingerprint: str | None) -> bool:
    """A new server can be confirmed on a terminal. A changed host key needs --fingerprint."""
    assert report.problem
    if fingerprint and _digits(fingerprint, key) == _digits(key.fingerprint, key):
        return True
    if fingerprint:
        console.message(_("The server’s fingerprint is not the one that you gave."))
    asks = not fingerprint and report.problem.reason in _NEW and console.can_ask()
    if asks:
        console.message(describe(report.problem))
    if key.kind == CERTIFICATE:
        text = _("The certificate’s fingerprint is {fingerprint}")
        console.message(text.format(fingerprint=key.fingerprint))
    return asks and click.confirm(_("Trust this server?"), err=True, abort=True)


def _digits(fingerprint: str, key: HostKey) -> str:
    """Browsers and openssl each write a certificate's in their own way."""
    bare = re.sub(r"(?i)^sha-?256(:| fingerprint=)", "", fingerprint.strip())
    return re.sub(r"[\s:]", "", bare).upper() if key.kind == CERTIFICATE else bare.rstrip("=")
