"""Writes an archive again without some paths. Its name, its times and all else stay."""

import json
import stat
from collections.abc import Sequence
from typing import Any

from borg.archive import CacheChunkBuffer, Statistics

from app.catalog import items
from app.domain import codec
from app.domain.archive import Comment
from app.domain.erase import is_erased
from app.engine.erase.archives import ItemReader, PathsToErase, master_of, path_of
from app.engine.index import load_archive
from app.engine.repository.session import Session

_CONTENTS = (b"chunks", b"chunks_healthy", b"size")


class Rewrite:
    """Nothing changes until the caller commits. Items that stay keep their references."""

    def __init__(self, session: Session, name: str, paths: Sequence[bytes]):
        self._session, self._name, self._paths = session, name, paths
        self._archive = load_archive(session, name)
        self._change = Statistics()
        self._uncounted = Statistics()
        self._orphans: dict[bytes, items.Item] = {}
        """Erased masters of hard links, whose contents another name may yet need."""
        self._heirs: dict[bytes, bytes] = {}

    def run(self, reading: ItemReader | None) -> None:
        """Without a `reading`, no item goes, and only the comment may change."""
        session, metadata = self._session, self._archive.metadata
        comment = _without(self._archive.comment, self._paths)
        if not reading and comment == self._archive.comment:
            return
        obsolete = [self._archive.id]
        if reading:
            obsolete += metadata.items
            metadata.items = self._filtered(reading)
        metadata.comment = comment
        self._correct_figures(metadata)
        data = session.key.pack_and_authenticate_metadata(metadata.as_dict(), context=b"archive")
        archive_id = session.key.id_hash(data)
        session.cache.add_chunk(archive_id, data, self._uncounted, wait=False)
        session.manifest.archives[self._name] = (archive_id, metadata.time)
        for chunk_id in obsolete:
            self._release(chunk_id, self._uncounted)
        while session.repository.async_response(wait=True) is not None:
            pass

    def _filtered(self, reading: ItemReader) -> list[bytes]:
        erased = PathsToErase(self._paths)
        stream = CacheChunkBuffer(self._session.cache, self._session.key, self._uncounted)
        for item in reading.items(self._archive):
            if erased.has(path_of(item)):
                self._drop(item)
                continue
            if master := master_of(item):
                self._relink(item, master)
            stream.buffer.write(items.pack(item))
            if stream.is_full():
                stream.flush()
        stream.flush(flush=True)
        for item in self._orphans.values():
            self._release_contents(item)
        return list(stream.chunks)

    def _drop(self, item: items.Item) -> None:
        if b"part" in item:
            self._change.nfiles_parts -= 1
        elif stat.S_ISREG(item[b"mode"]):
            self._change.nfiles -= 1
        if item.get(b"hardlink_master") and b"part" not in item:
            if earlier := self._orphans.get(item[b"path"]):
                self._release_contents(earlier)
            self._orphans[item[b"path"]] = item
        else:
            self._release_contents(item)

    def _relink(self, item: items.Item, master: bytes) -> None:
        """A link without its master restores as nothing, so the first that stays takes over."""
        if orphan := self._orphans.pop(master, None):
            del item[b"source"]
            item |= {key: orphan[key] for key in _CONTENTS if key in orphan}
            item[b"hardlink_master"] = True
            self._heirs[master] = item[b"path"]
        elif master in self._heirs:
            item[b"source"] = self._heirs[master]

    def _release_contents(self, item: items.Item) -> None:
        for chunk in item.get(b"chunks", ()):
            self._release(chunk[0], self._change, b"part" in item)

    def _release(self, chunk_id: bytes, figures: Any, part: bool = False) -> None:
        self._session.cache.chunk_decref(chunk_id, figures, wait=False, part=part)
        self._session.repository.async_response(wait=False)

    def _correct_figures(self, metadata: Any) -> None:
        """`borg info` shows them."""
        for key in ("size", "csize", "nfiles", "size_parts", "csize_parts", "nfiles_parts"):
            change = getattr(self._change, f"o{key}" if key.startswith("size") else key)
            if key in metadata:
                setattr(metadata, key, max(0, getattr(metadata, key) + change))


def _without(text: str, paths: Sequence[bytes]) -> str:
    """The settings stay as they were, since a new computer recovers the plan from them."""
    comment = Comment.from_text(text)
    if comment is None:
        return text
    roots = [root for root in comment.roots if not is_erased(root.path, paths)]
    changes = {"roots": codec.encode(roots)} if len(roots) < len(comment.roots) else {}
    for key in ("gaps", "mounts", "absent", "inconsistent", "unsettled"):
        listed = getattr(comment, key)
        if len(rest := [path for path in listed if not is_erased(path, paths)]) < len(listed):
            changes[key] = codec.encode(rest)
    return json.dumps(json.loads(text) | changes) if changes else text
