"""The settings database as one object."""

from pathlib import Path

from app.domain.errors import Problem, Reason
from app.store.database import Database
from app.store.plans import PlanStore
from app.store.runs import RunStore
from app.store.state import StateStore


class Store:
    def __init__(self, path: Path, obstacle: Problem | None = None):
        """With an `obstacle` it is a scratch copy, and refuses changes that must last."""
        self._database = Database(path, obstacle)
        self.plans = PlanStore(self._database)
        self.recovery = self._database.recovery
        # Until the plans are back, or their backups would have stopped with a single message.
        if not self.recovery and (damaged := self._database.damaged_copy).exists():
            lost = Problem(Reason.SETTINGS_DAMAGED, bytes(damaged))
            self.recovery = None if self.plans.all() else lost
        self.runs = RunStore(self._database)
        self.state = StateStore(self._database)
        self.transaction = self._database.writing
        self.wipe_deleted = self._database.wipe_deleted
        self.close = self._database.close
