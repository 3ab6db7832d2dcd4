"""What checks have found out about each repository, and what that forbids."""

from app.errors import HaypileError, Reason
from app.model.damage import Damage
from app.model.plan import Destination
from app.model.proof import Proof
from app.operations.context import Context


class Findings:
    def __init__(self, context: Context):
        self._stored = context.store.preferences

    def proof(self, repository_id: str) -> Proof:
        return self._stored.get(f"proof {repository_id}", Proof, Proof())

    def damage(self, repository_id: str) -> Damage:
        return self._stored.get(f"damage {repository_id}", Damage, Damage())

    def keep_proof(self, repository_id: str, proof: Proof) -> None:
        self._stored.set(f"proof {repository_id}", proof)

    def keep_damage(self, repository_id: str, damage: Damage) -> None:
        self._stored.set(f"damage {repository_id}", damage)

    def require_undamaged(self, destination: Destination) -> None:
        """Before removing anything: an old backup may hold a file's last good copy, and
        compaction drops what parity could still repair."""
        if self.proof(destination.repository_id).alarm:
            raise HaypileError(Reason.DAMAGE_UNREPAIRED, destination.folder)

    def before_backup(self, destination: Destination) -> Damage:
        """What the backup has to work around. Raises if Borg must not open the repository."""
        if not self.proof(destination.repository_id).alarm:
            return Damage()
        damage = self.damage(destination.repository_id)
        if damage.forbids_opening:
            raise HaypileError(Reason.REPOSITORY_DAMAGED, destination.folder)
        return damage
