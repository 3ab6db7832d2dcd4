"""Gets the secret of a cloud's account: from a variable or the terminal, never an argument."""

from collections.abc import Sequence
from dataclasses import replace

import click

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Problem, Reason, ignoring
from app.domain.keys import KEYRING_REASONS
from app.domain.location import Address, Cloud, CloudKind
from app.domain.plan import Plan
from app.launch import LOGIN_VARIABLE
from ui.cli import console
from ui.cli.context import CliContext, secret_from_environment
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

TRIES = 3


def needs_secret(address: object) -> bool:
    return isinstance(address, Cloud) and address.needs_secret


def require_user(cloud: Cloud) -> None:
    if cloud.user or cloud.kind is CloudKind.RCLONE:
        return
    scheme, _separator, rest = cloud.url.partition("://")
    text = (
        _("Put the id of the key into the address: {example}")
        if cloud.has_buckets
        else _("Put the user name into the address: {example}")
    )
    example = f"{scheme}://{'KEY_ID' if cloud.has_buckets else 'USER'}@{rest}"
    raise click.ClickException(text.format(example=example))


def signed_in(cli: CliContext, addresses: Sequence[Address], anew: bool = False) -> list[Address]:
    """Gives each cloud its secret. With `anew`, a stored one does not count.

    The variable holds one account's secret, which must not be sent to another account's server.
    """
    clouds = {a.account: a for a in addresses if isinstance(a, Cloud) and a.needs_secret}
    given = secret_from_environment()
    is_replacing = anew or (given and len(clouds) == 1)
    secrets = {key: None if is_replacing else _stored(cli, each) for key, each in clouds.items()}
    lacking = [key for key, secret in secrets.items() if not secret]
    if given and len(lacking) > 1:
        text = _("{variable} is for one account. Name one cloud at a time.")
        raise click.UsageError(text.format(variable=LOGIN_VARIABLE))
    secrets |= {key: given or ask(clouds[key]) for key in lacking}
    return [
        replace(a, secret=secrets[a.account]) if isinstance(a, Cloud) and a.needs_secret else a
        for a in addresses
    ]


def can_ask() -> bool:
    """With the variable set, a script should fail instead."""
    return console.can_ask() and not secret_from_environment()


def can_ask_for(problem: Problem) -> bool:
    return problem.reason is Reason.LOGIN_NEEDED and can_ask()


def ask(cloud: Cloud) -> str:
    if not console.can_ask():
        raise HaypileError(Reason.LOGIN_NEEDED, cloud.address)
    text = (
        _("Secret of the key {user} for {place}")
        if cloud.has_buckets
        else _("Password of the account {user} at {place}")
    )
    place = formats.text(cloud.server or cloud.url)
    question = text.format(user=formats.text(cloud.user), place=place)
    return str(click.prompt(question, hide_input=True, err=True))


def supply(cli: CliContext, plan: Plan, destination: Destination) -> None:
    """Asks for a login that is missing, tests it and stores it."""
    assert isinstance(destination.location, Cloud)
    for tries in range(1, TRIES + 1):
        try:
            cli.service.clouds.sign_in(
                plan.id, destination.repository_id, ask(destination.location)
            )
        except HaypileError as error:
            if error.reason is not Reason.LOGIN_REFUSED or tries == TRIES:
                raise
            console.message(describe(error.problem))
        else:
            return


def note_unstored(cli: CliContext, destinations: Sequence[Destination]) -> None:
    """Without a keyring, a login that has no file is forgotten when this command ends."""
    text = _(
        "No keyring keeps the login for {place}. Give it in {variable} each time, or keep it "
        "and the backups’ password in unencrypted files: "
        "haypile set PLAN --sign-in --password-in file"
    )
    for each in destinations:
        is_loose = needs_secret(each.location) and each.password_storage is PasswordStorage.NOWHERE
        if is_loose and not cli.service.destinations.has_keyring():
            console.message(text.format(place=formats.path(each.address), variable=LOGIN_VARIABLE))


def _stored(cli: CliContext, cloud: Cloud) -> str | None:
    with ignoring(Reason.LOGIN_NEEDED, *KEYRING_REASONS):
        return cli.service.clouds.signed_in(cloud).secret
    return None
