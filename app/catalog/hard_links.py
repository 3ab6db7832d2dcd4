"""Gives an archive's hard links the contents of their masters, as the catalog keeps them."""

import stat
from collections import defaultdict
from collections.abc import Sequence

from app.catalog import items
from app.catalog.spool import Batch, Entry, Spool, entry_for, is_hard_link, normalised
from app.domain.paths import prefix_of, split


def resolve_links(spool: Spool, batches: Sequence[Batch]) -> dict[bytes, dict[bytes, Entry]]:
    """The final entries of the links and their masters, by folder and name."""
    names = defaultdict(set)
    for batch in batches:
        for folder, name in map(split, batch.linked):
            names[folder].add(name)
    resolver = _Resolver()
    for batch in batches if names else ():
        linked = sorted(
            (place, prefix_of(folder) + name, packed)
            for folder in batch.rows
            if folder in names
            for name, packed, _, _, place in spool.entries([batch.rows[folder]])
            if name in names[folder]
        )
        for _, path, packed in linked:
            resolver.add(path, items.unpack(packed))
    return resolver.entries


class _Resolver:
    """Takes the items in the archive's order, since a path may come twice."""

    def __init__(self) -> None:
        self.entries: dict[bytes, dict[bytes, Entry]] = {}
        self._masters: dict[bytes, bytes] = {}
        self._links: dict[bytes, bytes] = {}

    def add(self, path: bytes, item: items.Item) -> None:
        if is_hard_link(item):
            self._resolve(path, item)
        folder, name = split(path)
        entry = self.entries.setdefault(folder, {})[name] = entry_for(name, item)
        if not stat.S_ISDIR(item[b"mode"]) and item.get(b"hardlink_master", b"source" not in item):
            self._masters[path] = entry[1]
        else:
            self._masters.pop(path, None)

    def _resolve(self, path: bytes, item: items.Item) -> None:
        """A tar file may spell the master's name differently, or name another link."""
        source = normalised(item[b"source"])
        self._links[path] = source = self._links.get(source, source)
        if source not in self._masters:
            item[b"chunks_healthy"] = ()  # Marks the link as damaged: its master is missing.
            return
        master = items.unpack(self._masters[source])
        if b"hardlink_master" not in master:  # Nor does it mark the master.
            self.add(source, master | {b"hardlink_master": True})
        item[b"source"] = master[b"path"]
        item |= {
            key: master[key] for key in (b"chunks", b"chunks_healthy", b"size") if key in master
        }
