"""Compiles a plan's exclusions, and the presets that ship with Haypile, for this computer."""

import os
import tomllib
from collections.abc import Iterable, Sequence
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
    def spellings(folder: Path) -> list[bytes]:
        return sorted({os.fsencode(folder), os.fsencode(folder.resolve())})

    known = tomllib.loads((RESOURCES / "presets/exclusions.toml").read_text("utf-8"))
    rules = [(Rule(pattern=pattern), pattern) for pattern in selection.patterns]
    rules += [(Rule(preset=preset), line) for preset in presets for line in known.get(preset, ())]
    variables = {
        "~": spellings(folders.home),
        "$HOME": spellings(folders.home),
        "$XDG_CACHE_HOME": spellings(folders.cache_home),
        "$XDG_DATA_HOME": spellings(folders.data_home),
    }
    return Matcher(rules, selection.excluded_paths, roots, variables)


def documents_of(selection: Selection, folders: Folders, roots: Sequence[Root]) -> Documents:
    presets = {*selection.presets, Preset.BUILD_OUTPUT, Preset.CACHES}
    return Documents(roots, matcher_for(selection, folders, roots, presets))
