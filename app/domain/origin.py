"""Which computer made a backup, and what to know before another computer takes its plan over."""

from app.domain.destination import Destination
from app.domain.mass_change import MassChange
from app.domain.plan import Plan
from app.domain.run import Outcome, Run
from app.domain.values import frozen


@frozen
class Origin:
    """Stored in each archive's comment. Untrusted when it is read back from a repository."""

    computer: str = ""
    """A random id, made with the computer's settings and lost with them."""
    host: str = ""
    """The host name. It is only displayed."""
    home: bytes = b""
    real_home: bytes = b""
    """The home folder with symbolic links resolved, as the backup stores it."""
    destinations: tuple[Destination, ...] = ()


@frozen
class Takeover:
    plan: Plan
    origin: Origin
    """Lists only the destinations that the plan once had, and does not have on this computer."""
    last_restore: Run | None
    missing_sources: tuple[bytes, ...]
    has_commands: bool
    """Whether the plan has commands that nobody has approved on this computer."""
    mass_change: MassChange | None = None

    @property
    def is_restored(self) -> bool:
        ended_well = (Outcome.SUCCEEDED, Outcome.INCOMPLETE)
        run = self.last_restore
        if run is None or (run.shortfalls and not run.totals.files_read):
            return False
        return run.outcome in ended_well and not run.problem
