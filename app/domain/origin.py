"""Which computer made a backup, and where else that computer backed up to."""

from dataclasses import dataclass

from app.domain.destination import Destination
from app.domain.mass_change import MassChange
from app.domain.plan import Plan
from app.domain.run import Outcome, Run


@dataclass(frozen=True)
class Origin:
    """Read back from a repository, all of it is untrusted."""

    computer: str = ""
    """A random id, made with the computer's settings and lost with them."""
    host: str = ""
    """Only to be shown."""
    home: bytes = b""
    real_home: bytes = b""
    """With symbolic links resolved, as the backup stores it."""
    destinations: tuple[Destination, ...] = ()


@dataclass(frozen=True)
class Takeover:
    plan: Plan
    origin: Origin
    """Its destinations are those that the plan once had, and does not have here."""
    last_restore: Run | None
    missing_sources: tuple[bytes, ...]
    has_commands: bool
    """Whether the plan has commands that nobody has approved on this computer."""
    mass_change: MassChange | None = None

    @property
    def is_restored(self) -> bool:
        ended_well = (Outcome.SUCCEEDED, Outcome.INCOMPLETE)
        run = self.last_restore
        return run is not None and run.outcome in ended_well and not run.problem
