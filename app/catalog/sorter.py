"""Groups an archive's items by folder. Other tools write them in any order, or even twice."""

import marshal
import stat
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from app.catalog import database, items
from app.catalog.writer import FolderEntry
from app.domain.backup import Root
from app.domain.paths import at_most, is_within, parents, prefix_of, split

MAX_ROOTS = 100
MAX_REFUSED = 100
_ITEMS_IN_MEMORY = 20_000

_SPOOL = "CREATE TABLE spool (folder BLOB, entries BLOB); CREATE INDEX by_folder ON spool (folder);"

_Entry = tuple[bytes, bytes, int, bool]


def _normalised(stored: bytes) -> bytes:
    path = b"/" + stored
    if b"/." in path or b"//" in path or path.endswith(b"/"):
        return b"/" + b"/".join(name for name in path.split(b"/") if name not in (b"", b"."))
    return path


class ItemSorter:
    def __init__(self, folder: Path) -> None:
        """Pass the catalog's folder: the temporary one may be small."""
        self._spool = database.scratch(_SPOOL, folder)
        self._pending: dict[bytes, list[_Entry]] = defaultdict(list)
        self._count = 0
        self._folders = {b"/"}
        self._stored_folders: set[bytes] = set()
        self._masters: dict[bytes, bytes] = {}
        self._links: dict[bytes, bytes] = {}
        self._tops: list[bytes] = []
        self._refused: list[bytes] = []
        self.files = 0

    def close(self) -> None:
        self._spool.close()

    def add(self, item: items.Item) -> None:
        if b"part" in item:
            return
        path = _normalised(item[b"path"])
        if b"\0" in path or (b"/.." in path and b".." in path.split(b"/")):
            self._refused.append(path)
            return
        if path == b"/":
            return
        mode = item[b"mode"]
        if b"source" in item and b"chunks" not in item and not stat.S_ISLNK(mode):
            self._resolve_link(item, path)
        packed = items.pack(item)
        if stat.S_ISDIR(mode):
            self._stored_folders.add(path)
            self._folders.add(path)
        if not stat.S_ISDIR(mode) and item.get(b"hardlink_master", b"source" not in item):
            self._masters[path] = packed
        else:
            self._masters.pop(path, None)
        folder, name = split(path)
        self._pending[folder].append((name, packed, items.size_of(item), stat.S_ISDIR(mode)))
        self._count += 1
        if self._count % _ITEMS_IN_MEMORY == 0:
            self._spill()

    def write_folders(
        self, put_folder: Callable[[bytes, list[FolderEntry], list[FolderEntry]], None]
    ) -> int:
        """Calls `put_folder` for each folder, subfolders first. Returns the total size."""
        self._spill()
        for folder in list(self._folders):
            for parent in parents(folder):
                if parent in self._folders:
                    break
                self._folders.add(parent)
        self._drop_folders_that_are_files()
        sizes: dict[bytes, dict[bytes, int]] = defaultdict(dict)
        size = 0
        for folder in sorted(self._folders, reverse=True):
            entries, prefix = self._entries(folder), prefix_of(folder)
            files = [entry[:3] for entry in entries.values() if not entry[3]]
            folders = [
                (
                    name,
                    entries[name][1] if name in entries else items.implied_folder(prefix + name),
                    size,
                )
                for name, size in sorted(sizes.pop(folder, {}).items())
            ]
            put_folder(folder, files, folders)
            self.files += len(files)
            size = sum(child[2] for child in files + folders)
            if folder not in self._stored_folders:
                self._tops += [prefix + name for name in entries]
            sizes[split(folder)[0]][split(folder)[1]] = size
        return size

    def roots(self) -> tuple[Root, ...]:
        return tuple(Root(path, path) for path in at_most(MAX_ROOTS, self._tops))

    def refused(self) -> tuple[bytes, ...]:
        return tuple(dict.fromkeys(self._refused))[:MAX_REFUSED]

    def _resolve_link(self, item: items.Item, path: bytes) -> None:
        """A tar file may spell the master's name differently, or name another link."""
        source = _normalised(item[b"source"])
        self._links[path] = source = self._links.get(source, source)
        if source not in self._masters:
            item[b"chunks_healthy"] = ()  # Marks the link as damaged: its master is missing.
            return
        master = items.unpack(self._masters[source])
        if b"hardlink_master" not in master:  # Nor does it mark the master. The later entry wins.
            self.add(master | {b"hardlink_master": True})
        item[b"source"] = master[b"path"]
        item |= {
            key: master[key] for key in (b"chunks", b"chunks_healthy", b"size") if key in master
        }

    def _drop_folders_that_are_files(self) -> None:
        """Refuses items below a non-folder: through a symbolic link they could land anywhere."""
        by_parent: dict[bytes, list[bytes]] = defaultdict(list)
        for folder in self._folders - {b"/"}:
            by_parent[split(folder)[0]].append(folder)
        for parent, subfolders in by_parent.items():
            entries = self._entries(parent)
            for folder in subfolders:
                entry = entries.get(split(folder)[1])
                if entry and not entry[3]:
                    below = {other for other in self._folders if is_within(other, folder)}
                    self._refused += [
                        prefix_of(f) + n for f in sorted(below) for n in self._entries(f)
                    ]
                    self._folders -= below

    def _entries(self, folder: bytes) -> dict[bytes, _Entry]:
        """Where a name comes twice the later wins, as it does in `borg extract`."""
        query = "SELECT entries FROM spool WHERE folder = ? ORDER BY rowid"
        rows = self._spool.execute(query, [folder])
        return dict(sorted({e[0]: e for (blob,) in rows for e in marshal.loads(blob)}.items()))

    def _spill(self) -> None:
        rows = ((folder, marshal.dumps(entries)) for folder, entries in self._pending.items())
        self._spool.executemany("INSERT INTO spool VALUES (?, ?)", rows)
        self._folders.update(self._pending)
        self._pending.clear()
