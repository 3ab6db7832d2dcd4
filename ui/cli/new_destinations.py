"""What `add` and `set --to` share: the options for a new repository, and its password."""

from collections.abc import Sequence

import click

from app.domain.destination import check_segment_size
from app.domain.location import Address
from ui.cli import console, passwords
from ui.cli.context import CliContext
from ui.cli.parameters import size_ceiling
from ui.text import formats
from ui.text.translate import _

_LARGEST_CHUNK = 8_400_000
"""Borg's 8 MiB, with what is stored around them."""


def _segment_size(text: str) -> int | None:
    check_segment_size(size := size_ceiling(text) or None)
    return size


no_encryption_option = click.option(
    "--no-encryption",
    is_flag=True,
    help=_("Do not encrypt. Anyone with the drive can then read the files."),
)
segment_size_option = click.option(
    "--segment-size",
    type=_segment_size,
    metavar="SIZE",
    help=_("The largest file of data to write to a new destination, such as 50MB."),
)


def note_segment_size(cli: CliContext, addresses: Sequence[Address], size: int | None) -> None:
    """Says where the limit will not hold. Call it before the repositories are created."""
    if size is None:
        return
    found = list(map(cli.service.plans.inspect, addresses))
    for each in found:
        if each.repository_id:
            text = _("{place} already has backups, and keeps the segment size that it has.")
            console.message(text.format(place=formats.path(each.address)))
    if size < _LARGEST_CHUNK and not all(each.repository_id for each in found):
        text = _(
            "Large files are stored in pieces of up to {size}. A piece that exceeds the segment "
            "size gets a larger file of its own."
        )
        console.message(text.format(size=formats.size(_LARGEST_CHUNK)))


def ask_password_for(cli: CliContext, addresses: Sequence[Address], encrypt: bool) -> str:
    """Without encryption there is none to ask for: only a cloud's login lacked a keyring."""
    for found in map(cli.service.plans.inspect, addresses):
        if found.repository_id and found.encrypted:
            return passwords.ask_existing(found.address)
    return passwords.ask_new() if encrypt else ""
