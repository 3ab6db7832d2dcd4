"""What a destination is called where its address would stand."""

from collections.abc import Iterable

from app.domain.destination import Destination
from ui.text import formats
from ui.text.translate import _


def place_of(destination: Destination) -> str:
    """The name that it was given, or else its address."""
    return formats.text(destination.nickname) or formats.path(destination.address)


def names_of(destinations: Iterable[Destination]) -> str:
    """For a heading: "SanDisk and NAS"."""
    return formats.listed([formats.name(each.name) for each in destinations])


def quoted_names_of(destinations: Iterable[Destination]) -> str:
    """For a sentence."""
    quoted = _("“{name}”")
    return formats.listed([quoted.format(name=formats.name(each.name)) for each in destinations])
