"""Walks the picked parts of the catalog, making each folder and ordering each file."""

import os
import stat
from collections.abc import Callable

from app.borg.tasks import Restore
from app.catalog.reader import Reader
from app.engine.restore.files import FileOrders
from app.engine.restore.folders import FolderMaker, Made
from app.engine.restore.ledger import Ledger
from app.engine.restore.temporary import remove_leftovers
from app.model.paths import is_within, parents, prefix_of, rebased, split
from app.model.restore import Placement
from app.model.run import NoteKind
from app.rules.placement import chosen_folder


class TreeWalk:
    def __init__(
        self,
        task: Restore,
        catalog: Reader,
        folders: FolderMaker,
        files: FileOrders,
        ledger: Ledger,
        tick: Callable[[], None],
    ):
        self._task = task
        self._catalog = catalog
        self._folders = folders
        self._files = files
        self._ledger = ledger
        self._tick = tick
        self._protected = {*task.protected, *map(os.path.realpath, task.protected)}
        self._parents: dict[bytes, Made | None] = {}

    def run(self) -> None:
        # All parents first, so that none can be a symbolic link that this restore makes.
        starts = [(each, self._make_parent(each)) for each in self._task.placements]
        for placement, parent in starts:
            if parent:
                self._restore_pick(placement, parent)

    def _make_parent(self, placement: Placement) -> Made | None:
        timeline = self._catalog.timeline
        backup = timeline.backups[timeline.rank(placement.backup_id)]
        chosen = placement.base or chosen_folder(placement.target, self._task.target, backup)
        base = next(path for path in (chosen, *parents(chosen)) if os.path.isdir(path))
        real_base = os.path.realpath(base)
        target = rebased(placement.target, base, real_base)
        if any(is_within(target, protected) for protected in self._protected):
            self._ledger.note(NoteKind.PROTECTED, target)
            self._ledger.note(NoteKind.NOT_RESTORED, target)  # It was asked for by name.
            return None
        if real_base not in self._ledger.bases:
            self._ledger.bases.add(real_base)
            remove_leftovers(real_base)
        stored_as = dict(zip(parents(placement.target), parents(placement.path), strict=False))
        made: Made | None = Made(real_base, self._task.existing)
        for path in reversed([p for p in parents(placement.target) if len(p) > len(base)]):
            if made and path not in self._parents:
                # A parent that exists was not picked, and keeps today's attributes.
                is_lost = not (self._task.target or os.path.isdir(path))
                stored = self._catalog.item(backup.id, stored_as[path]) if is_lost else None
                packed = stored[3] if stored else None
                self._parents[path] = self._folders.make(made, split(path)[1], packed)
            made = made and self._parents[path]
        if made:
            self._ledger.bases.add(made.path)
        return made

    def _restore_pick(self, placement: Placement, parent: Made) -> None:
        found = self._catalog.item(placement.backup_id, placement.path)
        if found is None:
            self._ledger.note(NoteKind.NOT_IN_BACKUP, placement.path)
            return
        _, mode, size, packed = found
        name = split(placement.target)[1]
        if not stat.S_ISDIR(mode):
            target = prefix_of(parent.path) + name
            self._files.ask(placement.backup_id, packed, size, target, parent, True)
        elif made := self._folders.make(parent, name, packed):
            self._ledger.paths.append(made.path)
            self._restore_folder(placement.backup_id, placement.path, made)

    def _restore_folder(self, backup_id: str, top: bytes, into: Made) -> None:
        pending = [(top, into)]
        while pending:
            path, folder = pending.pop()
            prefix = prefix_of(folder.path)
            subfolders = []
            for name, mode, size, packed in self._catalog.items(backup_id, path):
                target = prefix + name
                if target in self._protected:
                    self._ledger.note(NoteKind.PROTECTED, target)
                elif not stat.S_ISDIR(mode):
                    self._files.ask(backup_id, packed, size, target, folder, False)
                elif made := self._folders.make(folder, name, packed):
                    subfolders.append((prefix_of(path) + name, made))
            pending += reversed(subfolders)
            self._tick()
