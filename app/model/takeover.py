"""What there is to know before a computer takes a recovered plan over."""

from dataclasses import dataclass

from app.model.mass_change import MassChange
from app.model.origin import Origin
from app.model.plan import Plan
from app.model.run import Outcome, Run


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
