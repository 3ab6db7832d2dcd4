"""Writes an archive again without some paths. Its name, its times and all else stay."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from app.catalog import items
from app.domain import codec
from app.domain.archive import Comment
from app.domain.coverage import checksum_of
from app.domain.erase import is_erased
from app.engine.erase.archives import PathsToErase, master_of, path_of
from app.engine.erase.search import Matches
from app.engine.repository.archive_editor import ArchiveEditor
from app.engine.repository.archives import Record
from app.engine.repository.base import Repository
from app.engine.repository.item_streams import ItemStreams, Progress

_CONTENTS = (b"chunks", b"chunks_healthy", b"size")


class Rewrite:
    """Nothing changes until the caller commits."""

    def __init__(self, repository: Repository, name: str, record: Record, paths: Sequence[bytes]):
        self._repository, self._name, self._record = repository, name, record
        self._paths, self._erased = paths, PathsToErase(paths)
        self._orphans: dict[bytes, items.Item] = {}
        """Erased masters of hard links, whose contents a remaining link may still need."""
        self._new_masters: dict[bytes, bytes] = {}

    @cached_property
    def _editor(self) -> ArchiveEditor:
        return ArchiveEditor(self._repository, self._name)

    def of_comment(self) -> bool:
        """For an archive that has none of the paths. Returns whether anything changed."""
        comment = _without(self._record.comment, self._paths, loses_items=False)
        if has_changed := comment != self._record.comment:
            self._editor.set_comment(comment)
            self._editor.save()
        return has_changed

    def of_items(
        self, streams: ItemStreams[Matches | None], progress: Progress, compress: bool
    ) -> None:
        parts = streams.rewritten(self._record.item_chunks, bool, self._remaining, progress)
        self._editor.set_items(parts, compress)
        for item in self._orphans.values():
            self._editor.release(item)
        self._editor.set_comment(_without(self._record.comment, self._paths, loses_items=True))
        self._editor.save()

    def _remaining(self, found: list[items.Item]) -> bytes:
        packed = []
        for item in found:
            if self._erased.has(path_of(item)):
                self._drop(item)
                continue
            if master := master_of(item):
                self._relink(item, master)
            packed.append(items.pack(item))
        return b"".join(packed)

    def _drop(self, item: items.Item) -> None:
        self._editor.remove(item)
        if item.get(b"hardlink_master") and b"part" not in item:
            if earlier := self._orphans.get(item[b"path"]):
                self._editor.release(earlier)
            self._orphans[item[b"path"]] = item
        else:
            self._editor.release(item)

    def _relink(self, item: items.Item, master: bytes) -> None:
        """The first remaining link becomes the master, or the links would restore as nothing."""
        if orphan := self._orphans.pop(master, None):
            del item[b"source"]
            item |= {key: orphan[key] for key in _CONTENTS if key in orphan}
            item[b"hardlink_master"] = True
            self._new_masters[master] = item[b"path"]
        elif master in self._new_masters:
            item[b"source"] = self._new_masters[master]


def _without(text: str, paths: Sequence[bytes], loses_items: bool) -> str:
    """Removes the paths from a comment, but not from its settings: recovery needs those."""
    comment = Comment.from_text(text)
    if comment is None:
        return text
    roots = [root for root in comment.roots if not is_erased(root.path, paths)]
    changes = {"roots": codec.encode(roots)} if len(roots) < len(comment.roots) else {}
    for key in ("gaps", "mounts", "absent", "inconsistent", "unsettled"):
        listed = getattr(comment, key)
        if len(rest := [path for path in listed if not is_erased(path, paths)]) < len(listed):
            changes[key] = codec.encode(rest)
    if comment.left_out and (changes or loses_items):  # Or they would pass for added since.
        checksums = tuple(sorted({*comment.left_out.checksums, *map(checksum_of, paths)}))
        changes["left_out"] = codec.encode(replace(comment.left_out, checksums=checksums))
    return json.dumps(json.loads(text) | changes) if changes else text
