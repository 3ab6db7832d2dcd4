"""Compiles a plan's exclusions, and the presets that ship with Haypile, for this computer."""

import os
import tomllib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from app.desktop.folders import Folders
from app.domain.backup import Root
from app.domain.deleted_files import Documents
from app.domain.matching import Matcher, Rule
from app.domain.plan import Preset, Selection
from resources import RESOURCES


def matcher_for(
    selection: Selection, folders: Folders, roots: Sequence[Root], presets: Iterable[Preset]
) -> Matcher:
    def spellings(folder: Path) -> tuple[bytes, ...]:
        return tuple(sorted({os.fsencode(folder), os.fsencode(folder.resolve())}))

    variables = {
        "~": spellings(folders.home),
        "$HOME": spellings(folders.home),
        "$XDG_CACHE_HOME": spellings(folders.cache_home),
        "$XDG_DATA_HOME": spellings(folders.data_home),
    }
    return _compiled(selection, tuple(roots), tuple(presets), tuple(variables.items()))


@lru_cache(maxsize=4)  # Each list in the window asks for the same few.
def _compiled(
    selection: Selection,
    roots: tuple[Root, ...],
    presets: tuple[Preset, ...],
    variables: tuple[tuple[str, tuple[bytes, ...]], ...],
) -> Matcher:
    known = tomllib.loads((RESOURCES / "presets/exclusions.toml").read_text("utf-8"))
    rules = [(Rule(pattern=pattern), pattern) for pattern in selection.patterns]
    rules += [(Rule(preset=preset), line) for preset in presets for line in known.get(preset, ())]
    return Matcher(rules, selection.excluded_paths, roots, dict(variables))


def documents_of(selection: Selection, folders: Folders, roots: Sequence[Root]) -> Documents:
    presets = {*selection.presets, Preset.BUILD_OUTPUT, Preset.CACHES}
    return Documents(roots, matcher_for(selection, folders, roots, presets))
