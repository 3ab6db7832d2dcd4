"""What one command line holds open."""

import shlex
from functools import cached_property
from typing import TYPE_CHECKING

from app.model.plan import Destination, Plan
from app.model.server import Location
from ui.cli import console
from ui.wording import formats
from ui.wording.problems import describe
from ui.wording.translate import _

if TYPE_CHECKING:
    from app.service import Service

NO_PLANS = _("No plan backs anything up yet. Make one: haypile add PLAN --source DIR --to DIR")


class Session:
    @cached_property
    def service(self) -> "Service":
        # Imported here so that --help and mistyped options are answered at once.
        from app.service import Service

        service = Service(interactive=console.can_ask())
        if service.settings_recovery:
            console.message(describe(service.settings_recovery))
        return service

    def plan(self, name: str) -> Plan:
        return self.service.plans.named(name)

    def plan_at(self, name: str, place: Location | None) -> tuple[Plan, Destination]:
        plan = self.plan(name)
        destination = self.service.plans.destination(plan, place)
        if place is None and (newer := self.service.plans.fresher(plan, destination)):
            there = formats.name(plan.at(newer.repository_id).folder)
            text = _("Using {place}. For a newer backup: --from {there}")
            here = formats.path(destination.folder)
            console.message(text.format(place=here, there=shlex.quote(there)))
        return plan, destination

    def close(self) -> None:
        if service := vars(self).pop("service", None):
            service.close()
