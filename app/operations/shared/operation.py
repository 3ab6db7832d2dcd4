"""The base of the operations that reach a repository."""

from dataclasses import dataclass

from app.operations.shared.access import RepositoryAccess
from app.operations.shared.catalogs import Catalogs
from app.operations.shared.check_state import CheckStateStore
from app.operations.shared.context import Context
from app.operations.shared.history import History


@dataclass
class Operation:
    """A subclass adds the other operations that it calls."""

    _context: Context
    _access: RepositoryAccess
    _catalogs: Catalogs
    _history: History
    _check_states: CheckStateStore

    @property
    def _shared(self) -> tuple[Context, RepositoryAccess, Catalogs, History, CheckStateStore]:
        return self._context, self._access, self._catalogs, self._history, self._check_states
