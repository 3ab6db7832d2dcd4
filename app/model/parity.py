"""How far a repository's parity is up to date."""

from dataclasses import dataclass
from datetime import datetime

from app.errors import Problem, Remedy

USUAL_PERCENT = 5


@dataclass(frozen=True)
class ParityState:
    percent: int = 0
    """What this computer last asked for there."""
    is_behind: bool = False
    size: int = 0
    """The space that it takes."""
    tried: datetime | None = None
    problem: Problem | None = None
    """Why it is behind."""
    proofread_to: int = -1
    """The segment whose parity was last read back. Each update reads on from there."""

    @property
    def failure(self) -> Problem | None:
        """Waiting helps by itself, and damage has its own alarm."""
        is_news = self.problem and self.problem.reason.remedy not in (Remedy.WAIT, Remedy.REPAIR)
        return self.problem if is_news else None
