"""Measures what a selection takes in, and what each of its exclusions leaves out."""

import os
import stat
from collections import Counter
from dataclasses import replace

from app.desktop.markers import markers_in
from app.desktop.presets import matcher_for
from app.domain.matching import Rule
from app.domain.paths import is_within, parents, prefix_of, split
from app.domain.plan import Preset
from app.domain.survey import Amount, PathKind, Survey
from app.engine.runtime.parent import ParentConnection
from app.engine.source.unreadable import DENIED, is_denied
from app.engine.source.walk import SourceFolder, Walk, is_elsewhere
from app.jobs.tasks import MeasureSources

_TOTAL, _TOO_LARGE, _OTHER_FILE_SYSTEM = "total", "too large", "other file system"

Cause = Rule | str


def measure(task: MeasureSources, parent: ParentConnection) -> Survey:
    """Walks without exclusions, and credits each file to every one that covers it.

    Borg's rules stay in force, since they only have a meaning together.
    """
    everything = replace(
        task.scope.selection,
        excluded_paths=(),
        patterns=(),
        presets=(),
        max_file_size=None,
        one_file_system=False,
    )
    walk = Walk(replace(task.scope, selection=everything))
    tally = _Tally(task, walk)
    for folder in walk:
        parent.raise_if_stopped()
        tally.add(folder)
    return tally.survey()


class _Tally:
    def __init__(self, task: MeasureSources, walk: Walk):
        self._selection = task.scope.selection
        self._walk = walk
        self._presets = tuple(Preset) if task.all_presets else self._selection.presets
        self._matcher = matcher_for(self._selection, task.scope.folders, walk.roots, self._presets)
        self._sources = walk.named
        self._parents: list[SourceFolder] = []
        self._causes_by_depth: list[frozenset[Cause]] = []
        self._left_out: set[bytes] = set()
        self._entries: Counter[object] = Counter()
        self._sizes: Counter[object] = Counter()

    def add(self, folder: SourceFolder) -> None:
        inherited = self._enter(folder)
        prefix = prefix_of(folder.path)
        max_size = self._selection.max_file_size
        entries: Counter[tuple[frozenset[Cause], bytes]] = Counter()
        sizes: Counter[tuple[frozenset[Cause], bytes]] = Counter()
        for name, status in folder.files:
            path = prefix + name
            size = status.st_size if stat.S_ISREG(status.st_mode) else 0
            if path in self._sources:
                group = (frozenset[Cause](), path)
            else:
                own: list[Cause] = [*self._matcher.matching(path, name, False)]
                own += [_TOO_LARGE] if max_size is not None and size > max_size else []
                group = (inherited.union(own) if own else inherited, folder.path)
            if not self._excludes(group[0]) and is_denied(folder, name, status):
                self._walk.fail(path, DENIED)
                continue
            entries[group] += 1
            sizes[group] += size
        for group, count in entries.items():
            causes, where = group
            keys: list[object] = [*causes]
            if not self._excludes(causes):
                keys += [_TOTAL, *(r.source for r in self._walk.roots if is_within(where, r.path))]
            for key in keys:
                self._entries[key] += count
                self._sizes[key] += sizes[group]

    def survey(self) -> Survey:
        def amount(key: object) -> Amount:
            return Amount(self._entries[key], self._sizes[key])

        def is_wanted(path: bytes) -> bool:
            folder, name = split(path)
            own = frozenset[Cause](self._matcher.matching(path, name, True))
            return path in self._sources or not (folder in self._left_out or self._excludes(own))

        # The walk did not enter these, yet an exclusion that names one has its effect.
        for note in self._walk.notes:
            self._entries.update(self._matcher.matching(note.path, split(note.path)[1], True))
        selection = self._selection
        return Survey(
            total=amount(_TOTAL),
            sources={source: amount(selection.top_of(source)) for source in selection.sources},
            excluded_paths={path: amount(Rule(path=path)) for path in selection.excluded_paths},
            patterns={pattern: amount(Rule(pattern=pattern)) for pattern in selection.patterns},
            presets={preset: amount(Rule(preset=preset)) for preset in self._presets},
            too_large=amount(_TOO_LARGE),
            other_file_systems=amount(_OTHER_FILE_SYSTEM),
            notes=tuple(note for note in self._walk.notes if is_wanted(note.path)),
            excluded_kinds={path: self._kind_of(path) for path in selection.excluded_paths},
        )

    def _kind_of(self, path: bytes) -> PathKind:
        if not self._walk.table.holding(path).is_local:  # A look could hang.
            return PathKind.FOLDER
        try:
            return PathKind.FOLDER if stat.S_ISDIR(os.lstat(path).st_mode) else PathKind.FILE
        except PermissionError:
            return PathKind.FILE
        except OSError:
            return PathKind.ABSENT

    def _enter(self, folder: SourceFolder) -> frozenset[Cause]:
        del self._causes_by_depth[folder.depth :], self._parents[folder.depth :]
        causes: frozenset[Cause] = frozenset()
        # An implied folder below a root is on the way to a wildcard's match.
        is_inside = folder.status or any(r.path in parents(folder.path) for r in self._walk.roots)
        if is_inside and folder.path not in self._sources:
            own: list[Cause] = [*self._matcher.matching(folder.path, split(folder.path)[1], True)]
            own += [Rule(preset=preset) for preset in markers_in(folder.path, folder.names)]
            if folder.status and is_elsewhere(folder.status, self._parents[-1]):
                own.append(_OTHER_FILE_SYSTEM)
            self._entries.update(own)
            causes = self._causes_by_depth[-1].union(own)
        self._causes_by_depth.append(causes)
        self._parents.append(folder)
        if self._excludes(causes):
            self._left_out.add(folder.path)
        return causes

    def _excludes(self, causes: frozenset[Cause]) -> bool:
        return any(self._is_on(cause) for cause in causes)

    def _is_on(self, cause: Cause) -> bool:
        if isinstance(cause, Rule):
            return cause.preset is None or cause.preset in self._selection.presets
        return cause == _TOO_LARGE or self._selection.one_file_system
