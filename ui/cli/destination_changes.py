"""The options of `set` that add, move, change and remove destinations."""

from dataclasses import dataclass, fields, replace
from functools import partial

import click

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.location import Address, Remote, Server, as_user_input
from app.domain.plan import Plan
from ui.cli import console, passwords
from ui.cli.context import CliContext
from ui.cli.parameters import address_option, option_group
from ui.cli.server_options import ServerOptions, server_options
from ui.text import formats
from ui.text.translate import _

no_encryption_option = click.option(
    "--no-encryption", is_flag=True, help=_("Anyone with the drive can read the files.")
)


@dataclass(frozen=True)
class DestinationChanges:
    server: ServerOptions
    to: tuple[Address, ...]
    no_encryption: bool
    remove_to: tuple[Address, ...]
    moved: tuple[Address, Address] | None
    only: Address | None
    eject: bool | None

    def apply(self, cli: CliContext, plan: Plan, storage: PasswordStorage | None) -> None:
        """Removes destinations last, so that none is lost if adding its replacement fails."""
        destinations = cli.service.destinations
        find = partial(cli.destination, plan)
        unwanted, chosen = self.check(cli, plan)
        moving, arriving = None, list(self.to)
        if self.moved:
            moving = find(self.moved[0])
            arriving.append(_moved_address(moving, self.moved[1]))
        # Server options apply to the new addresses if there are any, else to the existing ones.
        if arriving:
            arriving = self.server.connect(cli, arriving)
        else:
            self._adjust_servers(cli, plan, chosen)
        if moving:
            destinations.move(plan.id, moving.repository_id, arriving.pop())
        added = [self._add(cli, plan, address, storage) for address in arriving]
        if self.eject is not None:
            for each in added or chosen:
                destinations.change(plan.id, each.repository_id, self._with_ejecting)
        now = cli.service.plans.get(plan.id)
        for each in plan.destinations:
            folder = formats.path(each.address)
            if not now.has(each.repository_id):
                console.message(
                    _("It replaces the destination that was at {folder}.").format(folder=folder)
                )
            elif each in unwanted:
                destinations.remove(plan.id, each.repository_id)
                console.message(_("The backups in {folder} stay there.").format(folder=folder))

    def check(self, cli: CliContext, plan: Plan) -> tuple[list[Destination], list[Destination]]:
        """Changes nothing. Returns the destinations to remove, and those to change."""
        find = partial(cli.destination, plan)
        unwanted = list(dict.fromkeys(map(find, self.remove_to)))
        chosen = [find(self.only)] if self.only else list(plan.destinations)
        if len(unwanted) == len(plan.destinations) and not self.to:
            raise HaypileError(Reason.DESTINATION_LAST, unwanted[-1].address)
        if self.no_encryption and not self.to:
            raise click.UsageError(_("--no-encryption is for a new destination, given with --to."))
        if self.eject and not (self.to or any(each.drive for each in chosen)):
            raise click.UsageError(_("Only an external drive can be ejected."))
        return unwanted, chosen

    def _adjust_servers(self, cli: CliContext, plan: Plan, chosen: list[Destination]) -> None:
        if self.server == ServerOptions():
            return
        addresses = [as_user_input(each.location) for each in chosen]
        if self.server.fingerprint:  # Only this option needs the server itself.
            self.server.connect(cli, addresses)
        adjusted = self.server.applied_to_all(addresses)
        for each, server in zip(chosen, adjusted, strict=True):
            if isinstance(server, Server):
                change = partial(replace, location=server)
                cli.service.destinations.change(plan.id, each.repository_id, change)

    def _with_ejecting(self, destination: Destination) -> Destination:
        return replace(destination, eject_after_backup=bool(self.eject and destination.drive))

    def _add(
        self, cli: CliContext, plan: Plan, address: Address, storage: PasswordStorage | None
    ) -> Destination:
        add = partial(cli.service.destinations.add, plan.id, address)
        # Files go to somebody else's machine unencrypted only when that is asked for.
        encrypt = False if self.no_encryption else isinstance(address, Remote) or None
        usual = (each.password_storage for each in plan.destinations if each.encrypted)
        return passwords.with_password(
            lambda password, chosen: add(password, chosen, encrypt),
            storage or next(usual, PasswordStorage.KEYRING),
            partial(ask_password_for, cli, [address]),
        )


destination_options = option_group(
    "destinations",
    DestinationChanges,
    [each.name for each in fields(DestinationChanges)],
    [
        address_option("--to", multiple=True, help=_("Back up there too. Can be repeated.")),
        no_encryption_option,
        address_option(
            "--remove-to", multiple=True, help=_("Stop backing up there. Its backups stay.")
        ),
        address_option(
            "--moved",
            nargs=2,
            metavar="OLD NEW",
            help=_("The backups that were at OLD are now at NEW."),
        ),
        address_option(
            "--only", help=_("Change only this destination’s server settings, or its ejecting.")
        ),
        click.option("--eject/--no-eject", default=None, help=_("Eject drives after each backup.")),
        server_options,
    ],
)


def ask_password_for(cli: CliContext, addresses: list[Address]) -> str:
    for found in map(cli.service.plans.inspect, addresses):
        if found.repository_id and found.encrypted:
            return passwords.ask_existing(found.address)
    return passwords.ask_new()


def _moved_address(old: Destination, new: Address) -> Address:
    """A server that has moved keeps its SSH key and its other settings."""
    if isinstance(old.location, Server) and isinstance(new, Server):
        return replace(old.location, host=new.host, path=new.path, user=new.user, port=new.port)
    return new
