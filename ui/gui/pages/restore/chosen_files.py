"""What the user has selected. It may be 100,000 rows, so it is read only when needed."""

import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from app.domain.backup import Entry
from app.domain.paths import is_within
from app.domain.restore import Pick

FEW_FILES = 200


@dataclass(frozen=True)
class ChosenFiles:
    count: int
    entries: Callable[[], Iterable[Entry]]
    """Blocks."""
    whole_folder: bool = False
    """Whether nothing is selected, so that the open folder is meant."""

    @staticmethod
    def of(*entries: Entry) -> "ChosenFiles":
        return ChosenFiles(len(entries), lambda: entries)

    @property
    def has_selected_rows(self) -> bool:
        return self.count > 0 and not self.whole_folder

    def picks(self) -> tuple[Pick, ...]:
        return tuple(pick for entry in self.entries() for pick in _picks_of(entry))

    def is_few_files(self) -> bool:
        """Whether the footer can describe the restore, so that it needs no dialog. Blocks."""
        is_few = 0 < self.count <= FEW_FILES
        return is_few and not any(stat.S_ISDIR(one.mode) for one in self.entries())


NOTHING = ChosenFiles.of()


def _picks_of(entry: Entry) -> Iterator[Pick]:
    """A folder above the sources, such as /home, was not backed up itself."""
    roots = [root.path for root in entry.backup.roots]
    below = [root for root in roots if is_within(root, entry.path)]
    if below and not any(is_within(entry.path, root) for root in roots):
        yield from (Pick(entry.backup, root) for root in below)
    else:
        yield Pick(entry.backup, entry.path)
