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

    def has_names_in_clear(self, repository_id: str) -> bool:
        """Whether version 0.1.0 may have left names of stored files here."""
        return self.preferences.get(f"names in clear {repository_id}", bool, False)

    def note_names_moved(self, repository_id: str) -> None:
        self._database.sweep()
        self.preferences.remove(f"names in clear {repository_id}")

    def close(self) -> None:
        self._database.close()
