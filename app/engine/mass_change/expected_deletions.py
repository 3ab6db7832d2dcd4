"""Recognises harmless losses of files: new exclusions, build output, caches and Git."""

import functools
import os
import re
from collections.abc import Callable

from app.catalog.losses import LostVersion
from app.catalog.reader import CatalogReader
from app.desktop.mount_table import MountTable
from app.desktop.presets import documents_of, matcher_for
from app.domain.paths import parents, prefix_of, split
from app.domain.plan import Preset
from app.engine.mass_change.stored_contents import StoredContents
from app.jobs.tasks import CountLosses

_MARKERS = {Preset.NOBACKUP: b".nobackup", Preset.CACHEDIR_TAG: b"CACHEDIR.TAG"}
_GIT_HEAD = re.compile(rb"ref: refs/\S+\n|[0-9a-f]{40,64}\n")
_GIT_LINK = re.compile(rb"gitdir: (.+)\n")
_FOLDERS_REMEMBERED = 4096


class ExpectedDeletions:
    def __init__(self, task: CountLosses, catalog: CatalogReader, contents: StoredContents):
        self._old, self._new = task.old, task.new
        self._catalog, self._contents = catalog, contents
        self._selection = selection = task.scope.selection
        self._matcher = matcher_for(
            selection, task.scope.folders, task.new.roots, selection.presets
        )
        self._documents = documents_of(selection, task.scope.folders, task.new.roots)
        self._sources = {root.path for root in task.new.roots}
        self._gaps = set(task.new.gaps)
        self._left_out: set[bytes] = set()
        if selection.one_file_system:
            self._left_out |= MountTable().entries.keys()
        self._markers = [name for preset, name in _MARKERS.items() if preset in selection.presets]
        remember = functools.lru_cache(_FOLDERS_REMEMBERED)
        self._is_left_out = remember(self._folder_is_left_out)
        self._is_newly_excluded = remember(self._folder_is_newly_excluded)
        self._is_git = remember(self._folder_is_git)
        self._was_switched = remember(self._folder_was_switched)
        self._lies_in = remember(_lies_in)

    def covers(self, loss: LostVersion) -> bool:
        path, max_size = prefix_of(loss.folder) + loss.name, self._selection.max_file_size
        is_gone = loss.successor != loss.name
        return (
            path in self._gaps
            or (self._is_left_out(loss.folder) and path not in self._sources)
            or (path not in self._sources and self._documents.is_disposable(path))
            or (b"cache" in loss.folder.lower() and self._documents.is_hidden(path))
            or (is_gone and max_size is not None and loss.size > max_size)
            or self._lies_in(loss.folder, self._is_git)
            or (is_gone and self._lies_in(loss.folder, self._was_switched))
        )

    def _folder_is_left_out(self, folder: bytes) -> bool:
        """The old backup held the folder, so any setting that leaves it out now is new."""
        for path in (folder, *parents(folder)):
            if path in self._gaps:
                return True
            if path in self._sources:
                return False
            if self._is_newly_excluded(path):
                return True
        return True

    def _folder_is_newly_excluded(self, folder: bytes) -> bool:
        return (
            (folder in self._left_out and not self._catalog.item(self._new.id, folder))
            or bool(self._matcher.matching(folder, split(folder)[1], True))
            or self._had_a_marker(folder)
        )

    def _had_a_marker(self, folder: bytes) -> bool:
        """If the marker was backed up, it is old, and the user has newly chosen to honour it."""
        return any(
            self._catalog.item(self._old.id, prefix_of(folder) + name)
            and not self._catalog.item(self._new.id, folder)
            for name in self._markers
        )

    def _folder_is_git(self, folder: bytes) -> bool:
        """Git removes loose objects when it packs them."""
        return folder.endswith(b".git") and self._is_intact(folder + b"/HEAD")

    def _folder_was_switched(self, folder: bytes) -> bool:
        """Whether the folder is a Git work tree that is on another branch now."""
        if not (head := self._head_of(folder)):
            return False
        before = self._contents.first_chunk(self._old, head)
        after = self._contents.first_chunk(self._new, head)
        return bool(before and after and before[0] != after[0] and self._is_intact(head))

    def _head_of(self, folder: bytes) -> bytes | None:
        git = prefix_of(folder) + b".git"
        if not self._catalog.item(self._new.id, git):
            return None
        if link := _GIT_LINK.fullmatch(self._contents.beginning(self._new, git)):
            git = os.path.normpath(os.path.join(folder, link[1]))
        return git + b"/HEAD"

    def _is_intact(self, head: bytes) -> bool:
        return _GIT_HEAD.fullmatch(self._contents.beginning(self._new, head)) is not None


def _lies_in(folder: bytes, is_such: Callable[[bytes], bool]) -> bool:
    return any(map(is_such, (folder, *parents(folder))))
