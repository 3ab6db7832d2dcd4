"""The settings database as one object."""

from pathlib import Path

from app.store.database import Database
from app.store.erasures import ErasureStore
from app.store.plans import PlanStore
from app.store.preferences import PreferenceStore
from app.store.runs import RunStore


class Store:
    def __init__(self, path: Path):
        self._database = Database(path)
        self.recovery = self._database.recovery
        self.plans = PlanStore(self._database)
        self.erasures = ErasureStore(self._database)
        self.runs = RunStore(self._database)
        self.preferences = PreferenceStore(self._database)

    def close(self) -> None:
        self._database.close()
