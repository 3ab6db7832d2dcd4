"""The options that say how a server or a cloud is reached."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import click

from app.domain.addresses import check_server
from app.domain.cloud_addresses import check_cloud
from app.domain.errors import HaypileError
from app.domain.location import Address, Cloud, CloudKind, Inspection, Server
from ui.cli import console, logins
from ui.cli.connections import connection_report
from ui.cli.context import CliContext
from ui.cli.parameters import absolute_path, option_group, size_ceiling
from ui.text.servers import failed_at
from ui.text.translate import _

A = TypeVar("A", bound=Address)

_DEFAULT = "default"
_NO_BUDGET = -1
_ONLY_BORG = {"remote_borg", "append_only"}


@dataclass(frozen=True)
class ServerOptions:
    """None leaves a setting as it is. An empty value, or 0, clears it, but a budget can be 0."""

    key_file: bytes | None = None
    remote_borg: str | None = None
    upload_limit: int | None = None
    check_budget: int | None = None
    append_only: bool | None = None
    fingerprint: str | None = None

    def applied_to(self, address: A) -> A:
        given = {name: value for name, value in self._given.items() if name in _options_of(address)}
        given.pop("fingerprint", None)
        if given.get("check_budget") == _NO_BUDGET:
            given["check_budget"] = None
        changed: Any = address
        if isinstance(address, Cloud):
            changed = check_cloud(replace(address, **given))
        elif isinstance(address, Server):
            changed = check_server(replace(address, **given))
        return changed  # type: ignore[no-any-return]

    def applied_to_all(self, addresses: Sequence[Address]) -> list[Address]:
        """Each option goes to the addresses that it is for, and there must be one."""
        for name in sorted(self._given.keys() - set().union(*map(_options_of, addresses))):
            if all(isinstance(each, bytes) for each in addresses) and name != "check_budget":
                text = _("One of these options is for a server, and no destination here is on one.")
            else:
                text = _("{option} is for another kind of destination.")
            option = "--ssh-key" if name == "key_file" else "--" + name.replace("_", "-")
            raise click.UsageError(text.format(option=option))
        return list(map(self.applied_to, addresses))

    def signed_in(
        self, cli: CliContext, addresses: Sequence[Address], anew: bool = False
    ) -> list[Address]:
        """Applies the options, and gives each cloud its login."""
        changed = self.applied_to_all(addresses)
        for each in changed:
            if isinstance(each, Cloud):
                logins.require_user(each)
        return logins.signed_in(cli, changed, anew)

    def connect(
        self,
        cli: CliContext,
        addresses: Sequence[Address],
        for_writing: bool = True,
        anew: bool = False,
    ) -> list[Address]:
        """Like `signed_in`, and raises unless every server is trusted and answers."""
        return [each for each, _found in self.inspected(cli, addresses, for_writing, anew)]

    def inspected(
        self, cli: CliContext, addresses: Sequence[Address], for_writing: bool, anew: bool = False
    ) -> list[tuple[Address, Inspection | None]]:
        """Like `connect`, with what was found at each remote address."""
        reached: list[tuple[Address, Inspection | None]] = []
        for each in self.signed_in(cli, addresses, anew):
            found = None
            if not isinstance(each, bytes):
                each, report = connection_report(cli, each, self.fingerprint, for_writing)
                if report.failed and report.problem:
                    console.message(failed_at(report.failed))
                    raise HaypileError.of(report.problem)
                found = report.inspection
            reached.append((each, found))
        return reached

    @property
    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def _options_of(address: Address) -> set[str]:
    names = {each.name for each in fields(ServerOptions)}
    if isinstance(address, Server):
        return names - {"check_budget"}
    if isinstance(address, bytes):
        return set()
    if address.kind is CloudKind.SFTP:
        return names - _ONLY_BORG
    has_none = address.plain_http or address.kind in (CloudKind.SMB, CloudKind.B2)
    return {"upload_limit", "check_budget", *([] if has_none else ["fingerprint"])}


def _budget(text: str) -> int:
    return 0 if text == "0" else size_ceiling(text) or _NO_BUDGET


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
            "--check-budget",
            type=_budget,
            metavar="SIZE|none",
            help=_("How much a cloud’s checks may download in a month. The default is 10GB."),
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
