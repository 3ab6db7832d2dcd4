"""The options of `set` that add, move, change and remove destinations."""

from dataclasses import dataclass, fields, replace
from functools import partial

import click

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.location import Address, Cloud, Remote, Server, as_user_input
from app.domain.plan import Plan
from ui.cli import console, logins, passwords
from ui.cli.context import CliContext
from ui.cli.destination_choices import DestinationChoices, choice_options
from ui.cli.new_destinations import (
    ask_password_for,
    no_encryption_option,
    note_segment_size,
    segment_size_option,
)
from ui.cli.parameters import (
    address_option,
    option_group,
    place_option,
    typed_address,
    typed_place,
)
from ui.cli.server_options import ServerOptions, server_options
from ui.text import formats
from ui.text.translate import _


@dataclass(frozen=True)
class DestinationChanges:
    server: ServerOptions
    choices: DestinationChoices
    to: tuple[Address, ...]
    no_encryption: bool
    segment_size: int | None
    remove_to: tuple[str, ...]
    moved: tuple[str, Address] | None
    only: str | None
    eject: bool | None
    sign_in: bool

    def apply(self, cli: CliContext, plan: Plan, storage: PasswordStorage | None) -> None:
        """Removes destinations last, so that none is lost if adding its replacement fails."""
        destinations = cli.service.destinations
        unwanted, chosen = self.check(cli, plan)
        moving, arriving = None, list(self.to)
        if self.moved:
            moving = cli.destination(plan, self.moved[0])
            arriving.append(_moved_address(moving, self.moved[1]))
        # Server options apply to the new addresses if there are any, else to the existing ones.
        if arriving:
            arriving = self.server.connect(cli, arriving, for_writing=bool(self.to))
        elif not self.sign_in:
            self._adjust_servers(cli, plan, chosen)
        if moving:
            destinations.move(plan.id, moving.repository_id, arriving.pop(), storage)
        note_segment_size(cli, arriving, self.segment_size)
        added = [self._add(cli, plan, address, storage) for address in arriving]
        logins.note_unstored(cli, added)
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
        for each in added or self._to_name(cli, plan, chosen, unwanted):
            self.choices.apply(cli, plan, each)

    def check(self, cli: CliContext, plan: Plan) -> tuple[list[Destination], list[Destination]]:
        """Changes nothing. Returns the destinations to remove, and those to change."""
        find = partial(cli.destination, plan)
        unwanted = list(dict.fromkeys(map(find, self.remove_to)))
        chosen = [find(self.only)] if self.only else list(plan.destinations)
        if len(unwanted) == len(plan.destinations) and not self.to:
            raise HaypileError(Reason.DESTINATION_LAST, unwanted[-1].address)
        if self.no_encryption and not self.to:
            raise click.UsageError(_("--no-encryption is for a new destination, given with --to."))
        if self.segment_size and not self.to:
            raise click.UsageError(_("--segment-size is for a new destination, given with --to."))
        if self.eject and not (self.to or any(each.drive for each in chosen)):
            raise click.UsageError(_("Only an external drive can be ejected."))
        if self.sign_in and (self.to or self.moved):
            raise click.UsageError(_("--sign-in cannot go with --to or --moved, which sign in."))
        named = [] if self.to else self._to_name(cli, plan, chosen, unwanted)
        others = (each for each in plan.destinations if each not in (*named, *unwanted))
        self.choices.check(len(self.to or named), next(iter(named), None), others)
        return unwanted, chosen

    def sign_in_again(self, cli: CliContext, plan: Plan, storage: PasswordStorage | None) -> None:
        """Tests each new secret before it replaces the stored one. Applies the server options."""
        chosen = self.check(cli, plan)[1]
        with_options = [self.server.applied_to(as_user_input(each.location)) for each in chosen]
        pairs = zip(chosen, with_options, strict=True)
        clouds = [each for each, address in pairs if logins.needs_secret(address)]
        if not clouds:
            raise click.UsageError(
                _(
                    "No destination here has a login that Haypile keeps. For one of rclone’s own "
                    "remotes, use “rclone config”."
                )
            )
        addresses = [as_user_input(each.location) for each in clouds]
        reached = self.server.connect(cli, addresses, for_writing=False, anew=True)
        destinations = cli.service.destinations
        for each, address in zip(clouds, reached, strict=True):
            destinations.move(plan.id, each.repository_id, address, storage)
            if storage and not each.encrypted:  # Otherwise it changes when the password moves.
                change = partial(replace, password_storage=storage)
                destinations.change(plan.id, each.repository_id, change)
        if storage in (None, PasswordStorage.NOWHERE):
            logins.note_unstored(cli, clouds)

    def _to_name(
        self, cli: CliContext, plan: Plan, chosen: list[Destination], unwanted: list[Destination]
    ) -> list[Destination]:
        if self.moved and not self.only:
            return [cli.destination(plan, self.moved[0])]
        return [each for each in chosen if each not in unwanted]

    def _adjust_servers(self, cli: CliContext, plan: Plan, chosen: list[Destination]) -> None:
        if self.server == ServerOptions():
            return
        addresses = [as_user_input(each.location) for each in chosen]
        if self.server.fingerprint:  # Only this option needs the server itself.
            self.server.connect(cli, addresses, for_writing=False)
        adjusted = self.server.applied_to_all(addresses)
        for each, remote in zip(chosen, adjusted, strict=True):
            if isinstance(remote, Remote):
                change = partial(replace, location=remote)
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
            lambda password, chosen: add(password, chosen, encrypt, self.segment_size),
            storage or next(usual, passwords.default_storage([address])),
            partial(ask_password_for, cli, [address], not self.no_encryption),
        )


destination_options = option_group(
    "destinations",
    DestinationChanges,
    [each.name for each in fields(DestinationChanges)],
    [
        address_option("--to", multiple=True, help=_("Back up there too. Can be repeated.")),
        no_encryption_option,
        segment_size_option,
        place_option(
            "--remove-to", multiple=True, help=_("Stop backing up there. Its backups stay.")
        ),
        click.option(
            "--moved",
            type=(typed_place, typed_address),
            metavar="OLD NEW",
            help=_("The backups that were at OLD are now at NEW."),
        ),
        place_option("--only", help=_("The one destination that the following options change.")),
        choice_options,
        click.option("--eject/--no-eject", default=None, help=_("Eject drives after each backup.")),
        click.option("--sign-in", is_flag=True, help=_("Give a cloud’s password or key again.")),
        server_options,
    ],
)


def _moved_address(old: Destination, new: Address) -> Address:
    """A server or a cloud that has moved keeps its SSH key and its other settings."""
    known = old.location
    if isinstance(known, Server) and isinstance(new, Server):
        return replace(known, host=new.host, path=new.path, user=new.user, port=new.port)
    if isinstance(known, Cloud) and isinstance(new, Cloud):
        new = replace(new, upload_limit=known.upload_limit)
        if known.kind is new.kind:
            region = new.region or (known.region if known.host == new.host else "")
            new = replace(new, user=new.user or known.user, region=region)
            return replace(new, key_file=known.key_file, check_budget=known.check_budget)
    return new
