"""A restore's record, read into tables."""

from collections import defaultdict
from dataclasses import dataclass, field

from app.catalog import undo_record as recorded
from app.catalog.undo_record import Attributes, Began, Content, SetAside, Swapped, UndoRecord
from app.domain.paths import prefix_of


@dataclass
class Steps:
    began: Began
    folders: set[bytes] = field(default_factory=set)
    files: dict[bytes, Content] = field(default_factory=dict)
    set_aside: dict[bytes, list[SetAside]] = field(default_factory=lambda: defaultdict(list))
    """By unit. A path has several if the first trash that was tried did not take it."""
    swaps: dict[bytes, Swapped] = field(default_factory=dict)
    found: dict[bytes, Attributes] = field(default_factory=dict)
    left: dict[bytes, Attributes] = field(default_factory=dict)
    resetting: dict[bytes, Attributes] = field(default_factory=dict)
    put_back: set[bytes] = field(default_factory=set)

    @classmethod
    def read(cls, record: UndoRecord) -> "Steps | None":
        steps = record.steps()
        if not isinstance(began := next(steps, None), Began):
            return None
        tables = cls(began)
        for step in steps:
            tables._add(step)
        return tables

    def _add(self, step: recorded.Step) -> None:
        match step:
            case recorded.MadeFolder(path):
                self.folders.add(path)
            case recorded.Wrote(folder, files):
                self.files.update((prefix_of(folder) + name, content) for name, content in files)
            case SetAside(unit, path) if path not in self.files:  # Picks may overlap.
                self.set_aside[unit].append(step)
            case Swapped(_, target):
                self.swaps[target] = step
            case recorded.PutBack(unit):
                self.put_back.add(unit)
            case recorded.Found(path, attributes):
                self.found.setdefault(path, Attributes(*attributes))
            case recorded.Left(by_path):
                self.left.update((path, Attributes(*each)) for path, each in by_path.items())
            case recorded.Resetting(by_path):
                self.resetting.update((path, Attributes(*each)) for path, each in by_path.items())
