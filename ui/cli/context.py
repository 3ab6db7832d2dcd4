"""What every command is given: the service, and lookups of plans and destinations."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from app.domain.destination import Destination
from app.domain.location import Address
from app.domain.plan import Plan
from ui.cli import console
from ui.text import formats
from ui.text.problems import describe, only_restores
from ui.text.translate import _

if TYPE_CHECKING:
    from app.service import Service

NO_PLANS = _("No plan backs anything up yet. Make one: haypile add PLAN --source DIR --to DIR")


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
        return service

    def plan(self, name: str) -> Plan:
        return self.service.plans.named(name)

    def destination(self, plan: Plan, address: Address | None) -> Destination:
        """The one at that address, or else the nearest that is connected."""
        return self.service.destination_choice.pick(plan, address)

    def repository_id(self, plan: Plan, address: Address | None) -> str | None:
        """Without an address None, which the service takes as all destinations."""
        return self.destination(plan, address).repository_id if address else None

    def plan_at(self, name: str, address: Address | None) -> tuple[Plan, Destination]:
        plan = self.plan(name)
        destination = self.destination(plan, address)
        if address is None and (
            newer := self.service.destination_choice.newer_elsewhere(plan, destination)
        ):
            there = formats.name(plan.at(newer.repository_id).address)
            text = _("Using {place}. For a newer backup: --from {there}")
            here = formats.path(destination.address)
            console.message(text.format(place=here, there=shlex.quote(there)))
        return plan, destination

    def close(self) -> None:
        if service := vars(self).pop("service", None):
            service.close()
