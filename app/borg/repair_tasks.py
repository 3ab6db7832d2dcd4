"""What a child process is asked to do for parity and repair, and what it sends back."""

from dataclasses import dataclass, field

from app.borg.tasks import Repo, Task
from app.model.damage import Damage
from app.model.repair import Loss


@dataclass(frozen=True)
class Covered:
    size: int = 0
    proofread_to: int = -1
    damage: Damage = field(default_factory=Damage)
    """Damaged segments get no new parity. With any other damage, nothing does."""


@dataclass(frozen=True)
class UpdateParity(Task[Covered]):
    repo: Repo
    percent: int
    """0 removes the parity."""
    proofread_to: int = -1
    thorough: bool = False
    """Read all of the parity back, not just the next part."""


@dataclass(frozen=True)
class Mended:
    files: int = 0
    lacks_par2: bool = False
    """There is parity for a damaged segment, and no program to use it."""


@dataclass(frozen=True)
class UseParity(Task[Mended]):
    """Also mends the few things that need no parity: the counter, and a lost commit."""

    repo: Repo
    segments: tuple[int, ...]


@dataclass(frozen=True)
class Outlook:
    loss: Loss
    from_source: int = 0
    from_others: int = 0
    can_heal: bool = False
    """Data is back that an earlier repair replaced with zeros."""
    unsigned: tuple[str, ...] = ()
    unasked: tuple[str, ...] = ()
    """Ids of other repositories that could not be read."""
    rebuilt: bool = False


@dataclass(frozen=True)
class Refill(Task[Outlook]):
    """Stores lost chunks again, from the source and from `others`. It removes nothing."""

    repo: Repo
    doubted: tuple[str, ...]
    others: tuple[Repo, ...]


@dataclass(frozen=True)
class Rebuild(Task[Outlook]):
    """Borg's own repair. It stops short of giving up anything that was not accepted."""

    repo: Repo
    doubted: tuple[str, ...]
    others: tuple[Repo, ...]
    accepted: Loss
