"""Parsers for paths, addresses and sizes, and the options that many commands share."""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial, wraps
from typing import Any

import click

from app.domain.addresses import parse_address
from app.domain.errors import HaypileError
from app.domain.location import Address
from ui.text.translate import _

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,3})?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


def absolute_path(text: str) -> bytes:
    """Never looks at the disk: the file may be long gone."""
    if not text:
        raise click.BadParameter(_("The path is empty."))
    return b"/" + os.path.abspath(os.path.expanduser(os.fsencode(text))).lstrip(b"/")


def typed_place(text: str) -> str:
    """One of a plan's destinations. Only the plan can tell a name from an address."""
    if not text:
        raise click.BadParameter(_("The path is empty."))
    return text


def typed_address(text: str) -> Address:
    return parse_address(typed_place(text))


def size_ceiling(text: str) -> int:
    """In bytes, and 0 for none."""
    if text == "none":
        return 0
    if match := _SIZE.fullmatch(text):
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        byte_count = int(Decimal(number) * (1024 if binary else 1000) ** power)
        if 0 < byte_count < 2**63:
            return byte_count
    raise click.BadParameter(_("Give a size such as 500MB or 2GiB, or “none”."))


def _plan_names(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    with contextlib.suppress(HaypileError):
        names = (plan.name for plan in context.obj.service.plans.all())
        return [name for name in names if name.startswith(typed)]
    return []


address_option = partial(click.option, type=typed_address, metavar="PLACE")
place_option = partial(click.option, type=typed_place, metavar="PLACE")
plan_argument = click.argument("plan_name", metavar="PLAN", shell_complete=_plan_names)
optional_plan_argument = click.argument(
    "plan_name", metavar="[PLAN]", required=False, shell_complete=_plan_names
)
limit_option = click.option(
    "--limit", type=click.IntRange(1, 10**9), metavar="N", help=_("Stop after N files.")
)
json_option = click.option("--json", "as_json", is_flag=True, help=_("Print one JSON array."))
from_option = place_option(
    "--from",
    "place",
    help=_("The destination to use. The default is the nearest one that is there."),
)
only_option = place_option(
    "--from", "--only", "place", help=_("Use only this destination of the plan.")
)
at_option = click.option(
    "--at",
    "when",
    metavar="WHEN",
    help=_("A backup's name, or a date or time: the last backup until then."),
)


def option_group(
    parameter: str, make: Callable[..., object], names: Sequence[str], options: Sequence[Decorator]
) -> Decorator:
    """Adds the options to a command, which gets those in `names` as one value from `make`."""

    def decorate(command: Callable[..., object]) -> Callable[..., object]:
        @wraps(command)
        def gather(*arguments: object, **given: object) -> object:
            given[parameter] = make(**{name: given.pop(name) for name in names})
            return command(*arguments, **given)

        decorated: Callable[..., object] = gather
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
