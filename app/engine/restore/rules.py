"""Applies the exclusions that a backup was made with to the files that are here now."""

import contextlib
import os
import re
import stat
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

from app.desktop.folders import Folders
from app.desktop.markers import MARKERS, markers_in
from app.desktop.presets import matcher_for
from app.domain.backup import Backup
from app.domain.coverage import Coverage, checksum_of
from app.domain.paths import split
from app.domain.plan import Preset
from app.engine.source.walk import borg_filter_for


class RulesThen:
    def __init__(self, backup: Backup, coverage: Coverage, folders: Folders):
        self._selection = selection = coverage.selection
        self._left_out = frozenset(coverage.left_out.checksums)
        then = replace(
            folders,
            home=_path(coverage.home),
            cache_home=_path(coverage.left_out.cache_home),
            data_home=_path(coverage.left_out.data_home),
        )
        # The trash cannot be moved into itself, whether or not it was backed up.
        presets = {*selection.presets, Preset.TRASH}
        self._matcher = matcher_for(selection, then, backup.roots, presets)
        by_source = {root.source: root for root in backup.roots}
        self._borg_filter = borg_filter_for(selection, tuple(by_source[t] for t in selection.tops))

    def exclude(self, stored: bytes, path: bytes, status: os.stat_result | None) -> bool:
        """`stored` is what the backup would call `path`. The caller checks the parent folders."""
        is_folder = status is None or stat.S_ISDIR(status.st_mode)
        if (
            checksum_of(stored) in self._left_out
            or self._matcher.matching(stored, split(stored)[1], is_folder)
            or (self._borg_filter and self._borg_filter.leaves_out(stored, is_folder=False))
        ):
            return True
        if status is None or is_folder:
            return status is not None and self.mark(path, _present(path))
        largest = self._selection.max_file_size
        return largest is not None and stat.S_ISREG(status.st_mode) and status.st_size > largest

    def mark(self, folder: bytes, names: Container[bytes]) -> bool:
        """Whether one of the names is a marker file that excludes the folder."""
        return not set(self._selection.presets).isdisjoint(markers_in(folder, names))


def rules_of(backup: Backup, folders: Folders) -> RulesThen | None:
    """None if they are unknown. They come from an archive, and so may be malformed."""
    with contextlib.suppress(re.error, KeyError, ValueError, OverflowError, RecursionError):
        if coverage := Coverage.unpack(backup.coverage):
            return RulesThen(backup, coverage, folders)
    return None


def _path(raw: bytes) -> Path:
    return Path(os.fsdecode(raw))


def _present(folder: bytes) -> list[bytes]:
    return [name for name in MARKERS if os.path.lexists(folder + b"/" + name)]
