"""Making, changing and removing plans."""

import contextlib
import itertools
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from app.desktop import database_passwords
from app.desktop.mount_table import MountTable
from app.domain.archive import new_plan_id
from app.domain.destination import PasswordStorage
from app.domain.errors import HaypileError, Reason
from app.domain.events import PlansChanged
from app.domain.location import Address, Inspection
from app.domain.mount_names import MOUNT_KIND
from app.domain.paths import is_within, parents
from app.domain.plan import Plan, Role, Settings
from app.domain.settings import check_settings
from app.jobs.queue import end_jobs
from app.operations.destinations import inspection
from app.operations.destinations.connect import Connector
from app.operations.destinations.edit import Destinations
from app.operations.plans.expected_mounts import expected_mounts
from app.operations.plans.heartbeats import Heartbeats
from app.operations.shared.context import Context


@dataclass
class Plans:
    _context: Context
    _connector: Connector
    _destinations: Destinations
    _heartbeats: Heartbeats

    def __post_init__(self) -> None:
        self._store = self._context.store.plans

    def all(self) -> list[Plan]:
        return self._store.all()

    def get(self, plan_id: str) -> Plan:
        return self._store.get(plan_id)

    def named(self, name: str) -> Plan:
        for plan in self._store.all():
            if plan.name == name.strip():
                return plan
        raise HaypileError(Reason.PLAN_UNKNOWN, subject=name)

    def inspect(self, address: Address, sources: Sequence[bytes] = ()) -> Inspection:
        return inspection.inspect(address, sources)

    def create(
        self,
        settings: Settings,
        addresses: Sequence[Address],
        password: str | None,
        storage: PasswordStorage,
        encrypt: bool = True,
        segment_size: int | None = None,
    ) -> Plan:
        """All or nothing. With no password, the environment's or a stored one is used."""
        settings = check_settings(settings)
        if any(plan.name == settings.name for plan in self._store.all()):
            raise HaypileError(Reason.NAME_TAKEN, subject=settings.name)
        sources = settings.selection.sources
        self._check_sources(settings, new=sources)
        if not addresses:
            raise HaypileError(Reason.NO_DESTINATIONS)
        chosen = _distinct([inspection.inspect(address, sources) for address in addresses])
        with contextlib.ExitStack() as undo:
            destinations = tuple(
                self._connector.prepare(found, password, storage, encrypt, undo, segment_size)
                for found in chosen
            )
            plan = Plan(
                new_plan_id(),
                self._context.now(),
                settings,
                destinations,
                source_mounts=expected_mounts(settings.selection, self._real_path),
            )
            self._store.add(plan)
            undo.pop_all()
        self._context.publish(PlansChanged())
        return plan

    def edit(self, plan_id: str, change: Callable[[Settings], Settings]) -> Plan:
        return self.update(plan_id, lambda plan: replace(plan, settings=change(plan.settings)))

    def update(self, plan_id: str, change: Callable[[Plan], Plan]) -> Plan:
        def checked(before: Plan) -> Plan:
            after = change(before)
            after = replace(after, settings=check_settings(after.settings))
            if (before.role is Role.FOREIGN) != (after.role is Role.FOREIGN):
                raise HaypileError(Reason.PLAN_ONLY_RESTORES, subject=before.name)
            old, sources = before.settings.selection.sources, after.settings.selection.sources
            same_outputs = after.settings.commands.outputs == before.settings.commands.outputs
            selection = after.settings.selection
            if selection.one_file_system and not before.settings.selection.one_file_system:
                after = replace(after, source_mounts=self._holding_sources(after))
            if sources == old and after.role is before.role and (sources or same_outputs):
                return after
            self._check_sources(after.settings, new=[each for each in sources if each not in old])
            real = {source: self._real_path(selection.top_of(source)) for source in sources}
            for source in sources:
                if any(is_within(real[source], d.address) for d in after.destinations):
                    raise HaypileError(Reason.SOURCE_IN_DESTINATION, source)
            # Keep the known mounts of the remaining sources: their disk may be absent right now.
            staying = [real[source] for source in sources if source in old]
            known = (
                m
                for m in after.source_mounts
                if any(is_within(s, m) or is_within(m, s) for s in staying)
            )
            found = expected_mounts(selection, self._real_path)
            return replace(after, source_mounts=tuple(sorted({*known, *found})))

        had_heartbeat = self._store.get(plan_id).settings.heartbeat
        plan = self._context.update_plan(plan_id, checked)
        if had_heartbeat and not plan.settings.heartbeat:
            self._heartbeats.forget(plan_id)
        return plan

    def forget_mounts(self, plan_id: str, mounts: Collection[bytes]) -> Plan:
        """Stops expecting these mounts. Whatever is in their folders now is backed up as it is."""

        def change(plan: Plan) -> Plan:
            kept = tuple(mount for mount in plan.source_mounts if mount not in mounts)
            selection = plan.settings.selection
            # A share that the user added inside a source is also listed as a source.
            sources = tuple(
                source
                for source in selection.sources
                if source not in mounts or set(parents(source)).isdisjoint(selection.sources)
            )
            settings = replace(plan.settings, selection=replace(selection, sources=sources))
            return replace(plan, settings=settings, source_mounts=kept)

        return self._context.update_plan(plan_id, change)

    def remove(self, plan_id: str) -> None:
        """Its backups stay, and so does their password, without which they would be lost."""
        plan = self._store.get(plan_id)
        end_jobs(self._context.jobs.active(plan_id))
        self._store.remove(plan_id)
        database_passwords.discard(self._context.folders, plan_id)
        if plan.settings.heartbeat:
            self._heartbeats.forget(plan_id)
        for destination in plan.destinations:
            self._destinations.forget(plan_id, destination)
        self._context.publish(PlansChanged())

    def _holding_sources(self, plan: Plan) -> tuple[bytes, ...]:
        """The expected mounts without those inside the sources."""
        tops = list(map(self._real_path, plan.settings.selection.tops))
        return tuple(m for m in plan.source_mounts if any(is_within(top, m) for top in tops))

    def _check_sources(self, settings: Settings, new: Sequence[bytes]) -> None:
        if not (settings.selection.sources or settings.commands.outputs):
            raise HaypileError(Reason.NO_SOURCES)
        for source in map(settings.selection.top_of, new):
            if not self._context.shares.answers(source):
                raise HaypileError(Reason.SOURCE_SILENT, source)
            try:
                os.stat(source)
            except OSError as error:
                detail = error.strerror if isinstance(error, PermissionError) else ""
                raise HaypileError(Reason.SOURCE_MISSING, source, detail=detail or "") from None
            if MountTable().holding(os.path.realpath(source)).kind == MOUNT_KIND:
                raise HaypileError(Reason.SOURCE_IS_BACKUP, source)

    def _real_path(self, source: bytes) -> bytes:
        """Skips a share that has hung: resolving would block while the settings are locked."""
        return os.path.realpath(source) if self._context.shares.answers(source) else source


def _distinct(chosen: list[Inspection]) -> list[Inspection]:
    unique = {found.repository_id or found.address: found for found in chosen}.values()
    for inner, outer in itertools.permutations(unique, 2):
        if is_within(inner.address, outer.address):
            raise HaypileError(Reason.DESTINATION_NESTED, inner.address)
    return list(unique)
