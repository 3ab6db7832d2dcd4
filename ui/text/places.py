"""What a destination is called where its address would stand."""

from app.domain.destination import Destination
from ui.text import formats


def place_of(destination: Destination) -> str:
    """The name that it was given, or else its address."""
    return formats.text(destination.nickname) or formats.path(destination.address)
