"""The mount's names and attributes, which all come from the catalog."""

import contextlib
import stat
from typing import NamedTuple

from app.catalog import items
from app.catalog.database import DatabaseFile
from app.catalog.reader import CatalogReader, read
from app.domain.mount_names import LATEST, FolderNames
from app.domain.paths import prefix_of

_FOLDER = stat.S_IFDIR | 0o700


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
    """Each call is one short transaction, so new backups show and old ones go."""

    def __init__(self, catalog: DatabaseFile, series: str):
        self._catalog = catalog
        self._series = series
        self._names = FolderNames()

    def children(self, folder: Node) -> list[tuple[bytes, Node]]:
        with self._reading() as reader:
            if folder.is_top:
                return list(self._top(reader).items())
            prefix = prefix_of(folder.path)
            return [
                (name, _completed(reader, Node(folder.backup_id, prefix + name, mode, size, mtime)))
                for name, mode, size, mtime in reader.children(folder.backup_id, folder.path)
            ]

    def child(self, folder: Node, name: bytes) -> Node | None:
        with self._reading() as reader:
            if folder.is_top:
                top = self._top(reader)
                # An unlisted link, named by the backup's id, tells other processes its folder.
                links = (_link_to(*e) for e in top.items() if e[1].backup_id.encode() == name)
                return top.get(name) or next(links, None)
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

    def _top(self, reader: CatalogReader) -> dict[bytes, Node]:
        nodes = {
            self._names.of(each): Node(
                each.id, b"/", _FOLDER, 0, int(each.time.timestamp()) * 10**9
            )
            for each in reader.timeline.backups
        }
        if nodes:
            nodes[LATEST] = _link_to(*next(reversed(nodes.items())))
        return nodes

    def _reading(self) -> contextlib.AbstractContextManager[CatalogReader]:
        return read(self._catalog, self._series)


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
        return node._replace(mtime_ns=int(backup.time.timestamp()) * 10**9)
    if stat.S_ISLNK(node.mode):
        return node._replace(size=len(_item(reader, node)[b"source"]))
    return node
