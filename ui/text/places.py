"""What a destination is called."""

from collections.abc import Iterable
from dataclasses import replace

from app.domain.destination import Destination
from app.domain.plan import Plan
from ui.text import formats
from ui.text.translate import _


def place_of(destination: Destination) -> str:
    """The name that it was given, or else its address."""
    return formats.text(destination.nickname) or formats.path(destination.address)


def distinct_name(destination: Destination) -> str:
    """For one whose name another of the plan's destinations has too."""
    if destination.drive:
        # Twin drives mount at the same path, too.
        return f"{formats.name(destination.name)} ({formats.text(destination.drive.uuid[:9])})"
    return formats.path(destination.address)


def told_apart(plan: Plan, *repository_ids: str) -> tuple[Destination, ...]:
    """Those destinations, if the plan still has them, each under a name that no other has."""
    names = [each.name for each in plan.destinations]
    return tuple(
        each
        if each.nickname or names.count(each.name) == 1
        else replace(each, nickname=distinct_name(each))
        for each in plan.destinations
        if each.repository_id in repository_ids
    )


def choices_of(plan: Plan) -> list[tuple[str, str]]:
    """For a list to choose from: each destination's own name, and its repository's id."""
    everywhere = told_apart(plan, *(each.repository_id for each in plan.destinations))
    return [(formats.name(each.name), each.repository_id) for each in everywhere]


def names_of(destinations: Iterable[Destination]) -> str:
    """For a heading: "SanDisk and NAS"."""
    return formats.listed([formats.name(each.name) for each in destinations])


def quoted_names_of(destinations: Iterable[Destination]) -> str:
    """For a sentence."""
    quoted = _("“{name}”")
    return formats.listed([quoted.format(name=formats.name(each.name)) for each in destinations])
