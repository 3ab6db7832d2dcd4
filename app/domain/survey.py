"""How much a selection takes in and leaves out, measured on today's disk."""

from dataclasses import dataclass, field

from app.domain.plan import Preset
from app.domain.run import FileNote


@dataclass(frozen=True, slots=True)
class Amount:
    entries: int = 0
    """Counts files, and also folders that an exclusion matches."""
    size: int = 0


@dataclass(frozen=True)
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
