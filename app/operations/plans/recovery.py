"""For a new computer: recovers the plans from a destination, and later takes them over."""

import contextlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from app.domain.destination import Destination, PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.location import Address, Cloud, Inspection
from app.domain.origin import Origin, Takeover
from app.domain.plan import Plan, Role
from app.domain.run import RunKind
from app.operations.destinations import inspection
from app.operations.destinations.connect import Connector
from app.operations.plans.approvals import Approvals
from app.operations.plans.edit import Plans
from app.operations.plans.recovered import RecoveredPlans, with_destination, with_limits
from app.operations.shared.context import Context
from app.operations.shared.secret_store import without_secret


@dataclass
class Recovery:
    _context: Context
    _plans: Plans
    _connector: Connector
    _recovered: RecoveredPlans
    _approvals: Approvals

    def connect(
        self,
        address: Address,
        password: str | None,
        storage: PasswordStorage,
        key_file: bytes | None = None,
        found: Inspection | None = None,
    ) -> list[Plan]:
        """An exported key is needed only where the destination has none that works.

        `found` is from a test of the connection, and spares another one.
        """
        try:
            if not (found and found.repository_id):
                found = inspection.inspect_existing(address)
        except HaypileError as error:
            if error.reason is not Reason.CONFIG_DAMAGED:
                raise
            place = address if isinstance(address, Cloud) else error.problem.path
            self._connector.rebuild_config(place, key_file, password)
            found = inspection.inspect_existing(address)
        if key_file:
            self._connector.import_key(found, key_file, password)
        destination, summary = self._connector.adopt(found, password, storage, must_protect=False)
        return self._recovered.add(destination, summary)

    def origin(self, plan: Plan) -> Origin:
        return self._recovered.origin(plan)

    def before_taking_over(self, plan_id: str) -> Takeover:
        """What the user should know before this computer runs the plan."""
        plan = self._plans.get(plan_id)
        restores = self._context.store.runs.recent(plan.id, 1, kind=RunKind.RESTORE)
        undos = self._context.store.runs.recent(plan.id, 1, kind=RunKind.UNDO)
        if restores and undos and undos[0].id > restores[0].id:
            restores = []
        sources = plan.settings.selection.tops
        warning_at = self._context.store.state.mass_change
        warnings = (warning_at(plan.id, each.repository_id).get() for each in plan.destinations)
        return Takeover(
            plan,
            self.origin(plan),
            restores[0] if restores else None,
            tuple(source for source in sources if not os.path.exists(source)),
            bool(self._approvals.unapproved(plan)),
            next(filter(None, warnings), None),
        )

    def take_over(
        self,
        plan_id: str,
        also_to: Collection[str] = (),
        reached: Mapping[str, Cloud] | None = None,
    ) -> Plan:
        """Makes the plan active here. `also_to` has the ids of former destinations to keep.

        `reached` has, by id, the locations at which the user has signed in to some of them.
        """
        plan = self._plans.get(plan_id)
        if plan.role is Role.FOREIGN:
            raise HaypileError(Reason.PLAN_ONLY_RESTORES, subject=plan.name)
        kept = [
            self._added_again(plan, each, (reached or {}).get(each.repository_id))
            for each in self.origin(plan).destinations
            if each.repository_id in also_to
        ]

        def change(current: Plan) -> Plan:
            for destination in kept:
                current = with_destination(current, destination)
            return replace(current, role=Role.ACTIVE)

        with self._context.store.transaction():
            for each in (*plan.destinations, *kept):
                if isinstance(each.location, Cloud):
                    self._context.store.state.takes_over(each.repository_id).set(True)
        return self._plans.update(plan_id, change)

    def add_former(self, plan_id: str, repository_id: str, reached: Cloud) -> Plan:
        """Takes over a cloud that was left out when the plan was taken over."""
        plan = self._plans.get(plan_id)
        plan.require_active()
        for former in self.origin(plan).destinations:
            if former.repository_id == repository_id:
                added = self._added_again(plan, former, reached)
                self._context.store.state.takes_over(repository_id).set(True)
                return self._plans.update(plan_id, partial(with_destination, destination=added))
        raise HaypileError(Reason.CLOUD_FOLDER_TAKEN, reached.address)

    def _added_again(self, plan: Plan, former: Destination, reached: Cloud | None) -> Destination:
        """Assumes that it has the plan's password. If not, Haypile asks when it is first used."""
        passwords, model = self._context.passwords, plan.destinations[0]
        if reached:
            self._context.secrets.keep_login(reached, model.password_storage)
            former = replace(former, location=with_limits(without_secret(reached), former.location))
        for other in self._context.store.plans.using(former.repository_id):
            return replace(other.at(former.repository_id), added=self._context.now())
        password = passwords.known_good(model)
        former_id = former.repository_id
        if former.encrypted and password and passwords.find(former_id) in (None, password):
            with contextlib.suppress(HaypileError):
                passwords.keep(former_id, password, model.password_storage)
        return replace(former, password_storage=model.password_storage, added=self._context.now())
