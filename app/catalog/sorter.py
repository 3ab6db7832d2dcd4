"""Writes archives into the catalog by folder. Other tools store items in any order, or twice.

Only the folders that differ from the archive before are read from the spool and written.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from app.catalog import items
from app.catalog.hard_links import resolve_links
from app.catalog.spool import Batch, Entry, Spool
from app.catalog.writer import SeriesWriter
from app.domain.backup import Root
from app.domain.paths import at_most, is_within, parents, prefix_of, split

MAX_ROOTS = 100
MAX_REFUSED = 100


class _Listing(NamedTuple):
    """What a folder holds."""

    rows: Sequence[int] = ()
    linked: dict[bytes, Entry] | None = None
    subfolders: Sequence[bytes] = ()
    """The paths of those that have an item of their own."""
    files: int = 0


class ItemSorter:
    """`files`, `size`, `roots` and `refused` tell of the archive that was written last."""

    def __init__(self, spool: Spool, writer: SeriesWriter) -> None:
        self._spool, self._writer = spool, writer
        self._backup_id = ""
        self._listings: dict[bytes, _Listing] = {}
        self._folders: set[bytes] = set()
        self._implied: set[bytes] = set()
        self._sizes: dict[bytes, int] = {}
        self._refused: list[bytes] = []
        self.files = self.size = 0

    def write(self, backup_id: str, batches: Sequence[Batch]) -> None:
        """Call between the writer's `begin` and `publish`."""
        if self._writer.last_indexed() != self._backup_id:
            self._listings, self._folders = {}, set()
        self._backup_id, before = backup_id, self._folders
        self._refused = [path for batch in batches for path in batch.refused]
        changed = self._update_listings(batches)
        self._find_folders()
        changed |= self._folders ^ before
        _add_parents(changed)
        implied_in = defaultdict(list)
        for folder in self._implied - {b"/"}:
            implied_in[split(folder)[0]].append(folder)
        for folder in sorted(changed & self._folders, reverse=True):  # Subfolders first.
            self._write_folder(folder, implied_in[folder])
        self._writer.keep(self._folders - changed)
        self.files = sum(it.files for path, it in self._listings.items() if path in self._folders)
        self.size = self._sizes[b"/"]

    def roots(self) -> tuple[Root, ...]:
        tops = [prefix_of(each) + name for each in self._implied for name in self._entries(each)]
        return tuple(Root(path, path) for path in at_most(MAX_ROOTS, tops))

    def refused(self) -> tuple[bytes, ...]:
        return tuple(dict.fromkeys(self._refused))[:MAX_REFUSED]

    def _update_listings(self, batches: Sequence[Batch]) -> set[bytes]:
        """Returns the folders whose listings have changed or gone."""
        rows = defaultdict(list)
        for batch in batches:
            for folder, row in batch.rows.items():
                rows[folder].append(row)
        linked, listings = resolve_links(self._spool, batches), self._listings
        changed = listings.keys() - rows.keys()
        for folder in changed:
            del listings[folder]
        for folder, numbers in rows.items():
            old = listings.get(folder)
            if not old or old.rows != numbers or old.linked != linked.get(folder):
                changed.add(folder)
                listings[folder] = new = _Listing(numbers, linked.get(folder))
                entries, prefix = self._entries(folder), prefix_of(folder)
                below = [prefix + entry[0] for entry in entries.values() if entry[3]]
                listings[folder] = new._replace(subfolders=below, files=len(entries) - len(below))
        return changed

    def _find_folders(self) -> None:
        stored = {path for listing in self._listings.values() for path in listing.subfolders}
        self._implied = self._listings.keys() - stored | {b"/"}
        _add_parents(self._implied)
        self._implied -= stored
        self._folders = stored | self._implied
        self._drop_folders_that_are_files()
        self._implied &= self._folders

    def _drop_folders_that_are_files(self) -> None:
        """Refuses items below a non-folder: through a symbolic link they could land anywhere."""
        by_parent = defaultdict(list)
        for parent, name in map(split, sorted(self._implied - {b"/"})):
            by_parent[parent].append(name)
        for parent, names in by_parent.items():
            for name in filter(self._entries(parent).__contains__, names):
                below = {it for it in self._folders if is_within(it, prefix_of(parent) + name)}
                self._refused += [
                    prefix_of(it) + each for it in sorted(below) for each in self._entries(it)
                ]
                self._folders -= below

    def _write_folder(self, folder: bytes, implied: list[bytes]) -> None:
        entries, prefix = self._entries(folder), prefix_of(folder)
        files = [entry[:3] for entry in entries.values() if not entry[3]]
        folders = [
            (*entry[:2], self._sizes[prefix + entry[0]]) for entry in entries.values() if entry[3]
        ]
        folders += [(split(it)[1], items.implied_folder(it), self._sizes[it]) for it in implied]
        self._writer.put_folder(folder, files, sorted(folders))
        self._sizes[folder] = sum(child[2] for child in files + folders)

    def _entries(self, folder: bytes) -> dict[bytes, Entry]:
        """Sorted. Where a name comes twice the later wins, as it does in `borg extract`."""
        listing = self._listings.get(folder, _Listing())
        entries = {entry[0]: entry for entry in self._spool.entries(listing.rows)}
        return dict(sorted((entries | (listing.linked or {})).items()))


def _add_parents(folders: set[bytes]) -> None:
    for folder in list(folders):
        for parent in parents(folder):
            if parent in folders:
                break
            folders.add(parent)
