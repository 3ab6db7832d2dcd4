"""The settings database as one object."""

from pathlib import Path

from app.domain.errors import Problem
from app.store.database import Database
from app.store.plans import PlanStore
from app.store.runs import RunStore
from app.store.state import StateStore


class Store:
    def __init__(self, path: Path, obstacle: Problem | None = None):
        """With an `obstacle` it is a scratch copy, and refuses changes that must last."""
        self._database = Database(path, obstacle)
        self.recovery = self._database.recovery
        self.plans = PlanStore(self._database)
        self.runs = RunStore(self._database)
        self.state = StateStore(self._database)
        self.transaction = self._database.writing
        self.wipe_deleted = self._database.wipe_deleted
        self.close = self._database.close
