"""What every command is given: the service, and lookups of plans and destinations."""

import os
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from app.domain.destination import Destination
from app.domain.plan import Plan
from app.launch import LOGIN_VARIABLE
from ui.cli import console
from ui.text import formats
from ui.text.places import place_of
from ui.text.problems import describe, only_restores
from ui.text.translate import _

if TYPE_CHECKING:
    from app.service import Service

NO_PLANS = _("No plan backs anything up yet. Make one: haypile add PLAN --source DIR --to DIR")


def secret_from_environment() -> str:
    """A file that was read into the variable may have brought its BOM and line break."""
    return os.environ.get(LOGIN_VARIABLE, "").strip("\ufeff\r\n")


@dataclass
class CliContext:
    may_use_scratch: bool = False
    must_use_scratch: bool = False

    @cached_property
    def service(self) -> "Service":
        # Imported here so that --help and mistyped options are answered at once.
        from app.service import Scratch, Service

        scratch = Scratch.IF_NEEDED if self.may_use_scratch else Scratch.NEVER
        scratch = Scratch.ALWAYS if self.must_use_scratch else scratch
        service = Service(interactive=console.can_ask(), scratch=scratch)
        if service.home_problem:
            console.message(only_restores(service.home_problem))
        if service.settings_recovery:
            console.message(describe(service.settings_recovery))
        if secret := secret_from_environment():
            service.destinations.offer_login(secret)
        return service

    def plan(self, name: str) -> Plan:
        return self.service.plans.named(name)

    def destination(self, plan: Plan, place: str | None) -> Destination:
        """The one with that name or address, or else the nearest that is connected."""
        choice = self.service.destination_choice
        return choice.meant_by(plan, place) if place else choice.pick(plan, None)

    def repository_id(self, plan: Plan, place: str | None) -> str | None:
        """Without a place None, which the service takes as all destinations."""
        return self.destination(plan, place).repository_id if place else None

    def plan_at(self, name: str, place: str | None) -> tuple[Plan, Destination]:
        plan = self.plan(name)
        destination = self.destination(plan, place)
        if place is None and (
            newer := self.service.destination_choice.newer_elsewhere(plan, destination)
        ):
            other = plan.at(newer.repository_id)
            there = formats.text(other.nickname) or formats.name(other.address)
            text = _("Using {place}. For a newer backup: --from {there}")
            here = place_of(destination)
            console.message(text.format(place=here, there=shlex.quote(there)))
        return plan, destination

    def close(self) -> None:
        if service := vars(self).pop("service", None):
            service.close()
