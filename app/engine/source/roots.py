"""Finds a plan's sources on today's disk, and compiles its exclusions for them."""

import contextlib
import os
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from app.borg.tasks import Scope
from app.desktop.mount_table import MountTable
from app.model.backup import Root
from app.model.paths import is_within
from app.model.plan import Preset
from app.rules.matching import Matcher, Rule

_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"


def resolve(scope: Scope) -> tuple[Root, ...]:
    return tuple(Root(source, os.path.realpath(source)) for source in scope.selection.sources)


def matcher_for(scope: Scope, roots: tuple[Root, ...], presets: Iterable[Preset]) -> Matcher:
    def spellings(folder: Path) -> list[bytes]:
        return sorted({os.fsencode(folder), os.fsencode(folder.resolve())})

    known = tomllib.loads((files("resources") / "presets/exclusions.toml").read_text("utf-8"))
    rules = [(Rule(pattern=pattern), pattern) for pattern in scope.selection.patterns]
    rules += [(Rule(preset=preset), line) for preset in presets for line in known.get(preset, ())]
    variables = {
        "~": spellings(scope.folders.home),
        "$HOME": spellings(scope.folders.home),
        "$XDG_CACHE_HOME": spellings(scope.folders.cache_home),
        "$XDG_DATA_HOME": spellings(scope.folders.data_home),
    }
    return Matcher(rules, scope.selection.excluded_paths, roots, variables)


def markers_in(folder: bytes, names: list[bytes]) -> list[Preset]:
    """The presets whose marker file lies in a folder."""
    found = [Preset.NOBACKUP] if b".nobackup" in names else []
    if b"CACHEDIR.TAG" in names:
        with contextlib.suppress(OSError):
            tag = os.open(folder + b"/CACHEDIR.TAG", os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                if os.pread(tag, len(_CACHE_SIGNATURE), 0) == _CACHE_SIGNATURE:
                    found.append(Preset.CACHEDIR_TAG)
            finally:
                os.close(tag)
    return found


def own_folders(scope: Scope) -> set[tuple[int, int]]:
    """Device and inode of what changes with every backup, and must never be in one."""
    found = set()
    # A share may hang and has no stable inodes, so a repository there is known by its path.
    table = MountTable()
    on_disks = [folder for folder in scope.repositories if table.holding(folder).is_local]
    for folder in (*on_disks, *scope.folders.live_state):
        with contextlib.suppress(OSError):
            status = os.stat(folder)
            found.add((status.st_dev, status.st_ino))
    return found


def mounts_now(scope: Scope, roots: tuple[Root, ...], table: MountTable) -> tuple[bytes, ...]:
    """The mounts to expect next time: today's, and absent ones whose folder still waits."""
    mounts = {mount for root in roots for mount in table.relied_on_by(root.path)}
    for mount in scope.source_mounts:
        holds_a_source = any(is_within(root.path, mount) for root in roots)
        if holds_a_source or is_empty_folder(mount):
            mounts.add(mount)
    return tuple(sorted(mounts))


def is_empty_folder(path: bytes) -> bool:
    try:
        with os.scandir(path) as entries:
            return next(entries, None) is None
    except OSError:
        return False
