"""A new computer: from a destination to its plans, and from restoring to backing up again."""

import contextlib
import os
from collections.abc import Collection
from dataclasses import replace

from app.errors import HaypileError, Reason
from app.model.origin import Origin
from app.model.plan import Destination, PasswordHome, Plan, Role
from app.model.run import RunKind
from app.model.server import Location
from app.model.takeover import Takeover
from app.operations.approvals import Approvals
from app.operations.connect import Connector
from app.operations.context import Context
from app.operations.mass_changes import MassChanges
from app.operations.plans import Plans
from app.operations.recovered_plans import RecoveredPlans, with_destination


class Recovery:
    def __init__(self, context: Context):
        self._context = context
        self._plans = Plans(context)
        self._recovered = RecoveredPlans(context)

    def connect(
        self,
        location: Location,
        password: str | None,
        home: PasswordHome,
        key_file: bytes | None = None,
    ) -> list[Plan]:
        """An exported key is needed only where the destination has none that works."""
        return Connector(self._context).connect(location, password, home, key_file)

    def origin(self, plan: Plan) -> Origin:
        return self._recovered.origin(plan)

    def before_taking_over(self, plan_id: str) -> Takeover:
        """What the user should know before this computer runs the plan."""
        plan = self._plans.get(plan_id)
        restores = self._context.store.runs.recent(plan.id, 1, kind=RunKind.RESTORE)
        sources = plan.settings.selection.sources
        return Takeover(
            plan,
            self.origin(plan),
            restores[0] if restores else None,
            tuple(source for source in sources if not os.path.exists(source)),
            bool(Approvals(self._context).unapproved(plan)),
            next(iter(MassChanges(self._context).standing(plan)), None),
        )

    def take_over(self, plan_id: str, also_to: Collection[str] = ()) -> Plan:
        """`also_to` names those of its former destinations that the user wants to keep."""
        plan = self._plans.get(plan_id)
        if plan.role is Role.FOREIGN:
            raise HaypileError(Reason.PLAN_ONLY_RESTORES, subject=plan.name)
        former = self.origin(plan).destinations
        kept = [self._revived(plan, each) for each in former if each.repository_id in also_to]

        def change(current: Plan) -> Plan:
            for destination in kept:
                current = with_destination(current, destination)
            return replace(current, role=Role.ACTIVE)

        return self._plans.update(plan_id, change)

    def _revived(self, plan: Plan, former: Destination) -> Destination:
        """It most likely has the plan's password. If not, Haypile asks when it is first used."""
        for other in self._plans.all():
            for known in other.destinations:
                if known.repository_id == former.repository_id:
                    return replace(known, added=self._context.now())
        vault, model = self._context.passwords, plan.destinations[0]
        password = vault.proven(model)
        if former.encrypted and password and vault.find(former.repository_id) in (None, password):
            with contextlib.suppress(HaypileError):
                vault.keep(former.repository_id, password, model.password_home)
        return replace(former, password_home=model.password_home, added=self._context.now())
