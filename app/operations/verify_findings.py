"""What checks have found out about each repository, and what that forbids."""

import contextlib
from collections.abc import Callable, Collection
from dataclasses import replace

from app.errors import HaypileError, Reason
from app.model.damage import Damage
from app.model.plan import Destination
from app.model.proof import Proof
from app.operations.context import Context
from app.rules.checks import alarm_for


class Findings:
    def __init__(self, context: Context):
        self._stored, self._now = context.store.preferences, context.now
        self._names = context.local_keys.names

    def proof(self, repository_id: str) -> Proof:
        return self._stored.get(f"proof {repository_id}", Proof, Proof())

    def damage(self, repository_id: str) -> Damage:
        """Which files are harmed is known only with the password."""
        damage = self._stored.get(_damage_key(repository_id), Damage, Damage())
        if (damage != Damage() or self.proof(repository_id).alarm) and not damage.files:
            with contextlib.suppress(HaypileError):
                return replace(damage, files=self._names(repository_id).harmed_files())
        return damage

    def damaged_chunks(self, repository_id: str) -> tuple[str, ...]:
        return self._stored.get(_damage_key(repository_id), Damage, Damage()).chunks

    def note_healed(self, repository_id: str, chunks: Collection[str]) -> None:
        """A backup has stored them again. The next check finds out what is still affected."""
        if healed := set(chunks):
            self._stored.update(
                _damage_key(repository_id),
                Damage,
                Damage(),
                lambda old: replace(
                    old, chunks=tuple(c for c in old.chunks if c not in healed), is_traced=False
                ),
            )

    def change_proof(self, repository_id: str, change: Callable[[Proof], Proof]) -> Proof:
        return self._stored.update(f"proof {repository_id}", Proof, Proof(), change)

    def keep_damage(self, repository_id: str, damage: Damage) -> None:
        """Raises or clears the alarm, too."""
        with contextlib.suppress(HaypileError):
            self._names(repository_id).keep_harmed_files(damage.files)
        self._stored.set(_damage_key(repository_id), replace(damage, files=()))
        self._set_alarm(repository_id, damage)

    def is_mid_repair(self, repository_id: str) -> bool:
        return self._stored.get(f"mid-repair {repository_id}", bool, False)

    def keep_mid_repair(self, repository_id: str, is_unfinished: bool) -> None:
        """After half of Borg's repair, new backups would succeed and not be restorable."""
        self._stored.set(f"mid-repair {repository_id}", is_unfinished)
        self._set_alarm(repository_id, self.damage(repository_id))

    def require_undamaged(self, destination: Destination) -> None:
        """Before removing anything: an old backup may hold a file's last good copy, and
        compaction drops what parity could still repair."""
        self._require_no_repair(destination)
        if self.proof(destination.repository_id).alarm:
            raise HaypileError(Reason.DAMAGE_UNREPAIRED, destination.folder)

    def before_backup(self, destination: Destination) -> None:
        """Raises if Borg must not open the repository."""
        self._require_no_repair(destination)
        repository_id = destination.repository_id
        if self.proof(repository_id).alarm and self.damage(repository_id).forbids_opening:
            raise HaypileError(Reason.REPOSITORY_DAMAGED, destination.folder)

    def _require_no_repair(self, destination: Destination) -> None:
        if self.is_mid_repair(destination.repository_id):
            raise HaypileError(Reason.REPAIR_UNFINISHED, destination.folder)

    def _set_alarm(self, repository_id: str, damage: Damage) -> None:
        now = self._now()
        if self.is_mid_repair(repository_id):
            damage = replace(damage, is_traced=False)
        self.change_proof(
            repository_id, lambda proof: replace(proof, alarm=alarm_for(damage, proof.alarm, now))
        )


def _damage_key(repository_id: str) -> str:
    return f"damage {repository_id}"
