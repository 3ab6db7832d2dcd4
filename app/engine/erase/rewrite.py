"""Writes an archive again without some paths. Its name, its times and all else stay."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from app.catalog import items
from app.domain import codec
from app.domain.archive import Comment
from app.domain.coverage import checksum_of
from app.domain.erase import is_erased
from app.engine.erase.archives import ItemReader, PathsToErase, master_of, path_of
from app.engine.repository.archive_editor import ArchiveEditor
from app.engine.repository.base import Repository

_CONTENTS = (b"chunks", b"chunks_healthy", b"size")


class Rewrite:
    """Nothing changes until the caller commits."""

    def __init__(self, repository: Repository, name: str, paths: Sequence[bytes]):
        self._name, self._paths = name, paths
        self._comment = repository.record(repository.archive(name)).comment
        self._editor = ArchiveEditor(repository, name)
        self._orphans: dict[bytes, items.Item] = {}
        """Erased masters of hard links, whose contents a remaining link may still need."""
        self._new_masters: dict[bytes, bytes] = {}

    def run(self, reader: ItemReader | None, compress: bool) -> bool:
        """Returns whether anything changed. Without a `reader`, only the comment is rewritten."""
        comment = _without(self._comment, self._paths, loses_items=reader is not None)
        if not reader and comment == self._comment:
            return False
        if reader:
            self._editor.set_items(self._remaining(reader), compress)
            for item in self._orphans.values():
                self._editor.release(item)
        self._editor.set_comment(comment)
        self._editor.save()
        return True

    def _remaining(self, reader: ItemReader) -> Iterator[items.Item]:
        erased = PathsToErase(self._paths)
        for item in reader.items(self._name):
            if erased.has(path_of(item)):
                self._drop(item)
                continue
            if master := master_of(item):
                self._relink(item, master)
            yield item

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
