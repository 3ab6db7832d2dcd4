"""How much a selection takes in and leaves out, measured on today's disk."""

from dataclasses import dataclass, field
from enum import Enum, auto

from app.domain.plan import Preset
from app.domain.run import FileNote
from app.domain.values import frozen


class PathKind(Enum):
    FILE = auto()
    FOLDER = auto()
    ABSENT = auto()


@dataclass(frozen=True, slots=True)
class Amount:
    entries: int = 0
    """Counts files, and also folders that an exclusion matches."""
    size: int = 0


@frozen
class Survey:
    total: Amount = Amount()
    sources: dict[bytes, Amount] = field(default_factory=dict)
    excluded_paths: dict[bytes, Amount] = field(default_factory=dict)
    patterns: dict[str, Amount] = field(default_factory=dict)
    presets: dict[Preset, Amount] = field(default_factory=dict)
    """Every preset, including what those that are off would leave out."""
    too_large: Amount = Amount()
    other_file_systems: Amount = Amount()
    notes: tuple[FileNote, ...] = ()
    excluded_kinds: dict[bytes, PathKind] = field(default_factory=dict)

    @property
    def unreadable(self) -> list[FileNote]:
        return [note for note in self.notes if note.is_unreadable]
