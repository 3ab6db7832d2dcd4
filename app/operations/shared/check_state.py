"""What checks have found out about each repository, and what that forbids."""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import replace

from app.domain.checks import CheckState, alarm_for
from app.domain.damage import Damage
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.operations.shared.context import Context


class CheckStateStore:
    def __init__(self, context: Context):
        self._state, self._now = context.store.state, context.now
        self._names = context.local_keys.names

    def get(self, repository_id: str) -> CheckState:
        return self._state.check(repository_id).get()

    def update(self, repository_id: str, change: Callable[[CheckState], CheckState]) -> CheckState:
        return self._state.check(repository_id).update(change)

    def damage(self, repository_id: str) -> Damage:
        """The known damage. It names the harmed files only if the password is available."""
        damage = self._state.damage(repository_id).get()
        if (damage != Damage() or self.get(repository_id).alarm) and not damage.files:
            with contextlib.suppress(HaypileError):
                return replace(damage, files=self._names(repository_id).harmed_files())
        return damage

    def save_damage(self, repository_id: str, damage: Damage) -> None:
        """Also raises or clears the alarm."""
        with contextlib.suppress(HaypileError):
            self._names(repository_id).keep_harmed_files(damage.files)
        self._state.damage(repository_id).set(replace(damage, files=()))
        self._set_alarm(repository_id, damage)

    def note_healed(self, repository_id: str, chunks: Collection[str]) -> None:
        """A backup has stored these chunks again. The next check finds what is still affected."""
        if healed := set(chunks):
            self._state.damage(repository_id).update(
                lambda old: replace(
                    old, chunks=tuple(c for c in old.chunks if c not in healed), is_traced=False
                )
            )

    def is_mid_repair(self, repository_id: str) -> bool:
        return self._state.unfinished_repair(repository_id).get()

    def set_mid_repair(self, repository_id: str, is_unfinished: bool) -> None:
        """If Borg's repair stops halfway, new backups would succeed but not be restorable."""
        self._state.unfinished_repair(repository_id).set(is_unfinished)
        self._set_alarm(repository_id, self.damage(repository_id))

    def require_undamaged(self, destination: Destination) -> None:
        """Before removing anything: an old backup may hold a file's last good copy, and
        compaction drops what parity could still repair."""
        self.require_no_repair(destination)
        if self.get(destination.repository_id).alarm:
            raise HaypileError(Reason.DAMAGE_UNREPAIRED, destination.address)

    def require_openable(self, destination: Destination) -> None:
        """Raises if opening the repository with Borg would make the damage worse."""
        self.require_no_repair(destination)
        repository_id = destination.repository_id
        if self.get(repository_id).alarm and self.damage(repository_id).forbids_opening:
            raise HaypileError(Reason.REPOSITORY_DAMAGED, destination.address)

    def require_no_repair(self, destination: Destination) -> None:
        if self.is_mid_repair(destination.repository_id):
            raise HaypileError(Reason.REPAIR_UNFINISHED, destination.address)

    def _set_alarm(self, repository_id: str, damage: Damage) -> None:
        now = self._now()
        if self.is_mid_repair(repository_id):
            damage = replace(damage, is_traced=False)
        self.update(
            repository_id, lambda old: replace(old, alarm=alarm_for(damage, old.alarm, now))
        )
