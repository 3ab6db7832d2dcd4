"""The mount's names and attributes, which all come from the catalog."""

import contextlib
import stat
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from app.catalog import items
from app.catalog.database import DatabaseFile
from app.catalog.reader import CatalogReader, read
from app.domain.backup import Backup
from app.domain.errors import HaypileError
from app.domain.mount_names import LATEST, FolderNames
from app.domain.paths import prefix_of, split
from app.engine.repository.chunks import ChunkRef

_FOLDER = stat.S_IFDIR | 0o700
_NAMES_AT_ONCE, _ITEMS_AT_ONCE = 1000, 64


class Node(NamedTuple):
    backup_id: str
    """Empty for the top of the mount, and for the links in it."""
    path: bytes
    mode: int
    size: int
    mtime_ns: int

    @property
    def is_top(self) -> bool:
        return self is TOP


TOP = Node("", b"/", _FOLDER, 0, 0)


class Tree:
    """Calls share one transaction until `let_go`, after which new backups show and old ones go."""

    def __init__(self, catalog: DatabaseFile, series: str):
        self._catalog = catalog
        self._series = series
        self._names = FolderNames()
        self._held = contextlib.ExitStack()
        self._reader: CatalogReader | None = None
        self._backups: list[Backup] = []
        self._top_nodes: dict[bytes, Node] = {}

    def let_go(self) -> None:
        self._reader = None
        with contextlib.suppress(HaypileError):
            self._held.close()

    def children(self, folder: Node) -> Iterator[tuple[bytes, Node]]:
        if folder.is_top:
            self.let_go()
            yield from self._top().items()
            return
        backup_id, prefix, after = folder.backup_id, prefix_of(folder.path), b""
        while True:
            with self._reading() as reader:
                rows = reader.children(backup_id, folder.path, after, _NAMES_AT_ONCE)
                page = [
                    (name, _completed(reader, Node(backup_id, prefix + name, mode, size, mtime)))
                    for name, mode, size, mtime in rows
                ]
            yield from page
            if len(page) < _NAMES_AT_ONCE:
                return
            after = page[-1][0]

    def child(self, folder: Node, name: bytes) -> Node | None:
        if folder.is_top:
            return self._in_top(name)
        with self._reading() as reader:
            entry = reader.entry(folder.backup_id, prefix_of(folder.path) + name)
            if entry is None:
                return None
            node = Node(folder.backup_id, entry.path, entry.mode, entry.size, entry.mtime_ns)
            return _completed(reader, node)

    def item(self, node: Node) -> items.Item:
        if not node.backup_id:
            return {b"source": node.path}
        with self._reading() as reader:
            return _item(reader, node)

    def chunks_after(self, file: Node) -> Iterator[ChunkRef]:
        """Of the files that follow it in its folder, as far as the catalog can tell."""
        folder, after = split(file.path)
        count = 1  # Many readers never get further.
        with contextlib.suppress(HaypileError):
            while True:
                with self._reading() as reader:
                    rows = list(islice(reader.items(file.backup_id, folder, after), count))
                for row in rows:
                    yield from items.chunks_of(row[3])
                if len(rows) < count:
                    return
                after, count = rows[-1][0], min(4 * count, _ITEMS_AT_ONCE)

    def _in_top(self, name: bytes) -> Node | None:
        if name == LATEST or name not in self._top_nodes:
            self.let_go()
        top = self._top()
        # An unlisted link, named by the backup's id, tells other processes its folder.
        links = (_link_to(*e) for e in top.items() if e[1].backup_id.encode() == name)
        return top.get(name) or next(links, None)

    def _top(self) -> dict[bytes, Node]:
        with self._reading() as reader:
            backups = reader.timeline.backups
        if backups != self._backups:
            nodes = {
                self._names.of(each): Node(each.id, b"/", _FOLDER, 0, _time_of(each))
                for each in backups
            }
            if nodes:
                nodes[LATEST] = _link_to(*next(reversed(nodes.items())))
            self._top_nodes = nodes
        self._backups = backups
        return self._top_nodes

    @contextlib.contextmanager
    def _reading(self) -> Iterator[CatalogReader]:
        """An error ends the transaction."""
        with self._held as held:
            reader = self._reader or held.enter_context(read(self._catalog, self._series))
            self._reader = None
            yield reader
            self._reader, self._held = reader, held.pop_all()


def _time_of(backup: Backup) -> int:
    return items.as_listed(int(backup.time.timestamp()) * 10**9)


def _link_to(name: bytes, folder: Node) -> Node:
    # A link with another target is another node, so the kernel never caches a stale link.
    return Node("", name, stat.S_IFLNK | 0o777, len(name), folder.mtime_ns)


def _item(reader: CatalogReader, node: Node) -> items.Item:
    found = reader.item(node.backup_id, node.path)
    return items.unpack(found[3]) if found else {}


def _completed(reader: CatalogReader, node: Node) -> Node:
    """A link's size is its target's length, as programs expect. A folder that only leads to a
    source has no time of its own, and takes the backup's."""
    if stat.S_ISDIR(node.mode) and not node.mtime_ns:
        backup = reader.timeline.backups[reader.timeline.rank(node.backup_id)]
        return node._replace(mtime_ns=_time_of(backup))
    if stat.S_ISLNK(node.mode):
        return node._replace(size=len(_item(reader, node)[b"source"]))
    return node
