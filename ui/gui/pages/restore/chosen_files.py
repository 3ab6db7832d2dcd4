"""What the user has selected. It may be 100,000 rows, so it is read only when needed."""

import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from app.domain.backup import Entry
from app.domain.paths import is_within
from app.domain.restore import Pick

FEW = 200


@dataclass(frozen=True)
class Choice:
    count: int
    entries: Callable[[], Iterable[Entry]]
    """Blocks."""
    whole_folder: bool = False
    """Nothing is selected, so it stands for the folder in view."""

    @staticmethod
    def of(*entries: Entry) -> "Choice":
        return Choice(len(entries), lambda: entries)

    def picks(self) -> tuple[Pick, ...]:
        return tuple(pick for entry in self.entries() for pick in _picks_of(entry))

    def is_few_files(self) -> bool:
        """Whether one line can say all that restoring it would do. Blocks."""
        return 0 < self.count <= FEW and not any(stat.S_ISDIR(one.mode) for one in self.entries())


NOTHING = Choice.of()


def _picks_of(entry: Entry) -> Iterator[Pick]:
    """A folder above the sources, such as /home, was not backed up itself."""
    roots = [root.path for root in entry.backup.roots]
    below = [root for root in roots if is_within(root, entry.path)]
    if below and not any(is_within(entry.path, root) for root in roots):
        yield from (Pick(entry.backup, root) for root in below)
    else:
        yield Pick(entry.backup, entry.path)
